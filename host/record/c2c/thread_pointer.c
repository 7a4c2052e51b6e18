#include "record/c2c/thread_pointer.h"

#include "base/memory.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SEARCHED_WORDS = 128
};

/*
 * The kernel knows each thread's list of robust mutexes, whose head glibc keeps a little way into
 * the block that the thread pointer leads to. The block's first and third words point to the block.
 */
uint64_t thread_pointer_of(uint32_t tid)
{
    uintptr_t head = 0;
    size_t head_size;
    uintptr_t words[SEARCHED_WORDS];
    if (syscall(SYS_get_robust_list, tid, &head, &head_size) != 0 || head < sizeof words)
        return 0;
    uintptr_t start = head - sizeof words;
    struct iovec here = {words, sizeof words}, there = {(void *)start, sizeof words};
    if (process_vm_readv((pid_t)tid, &here, 1, &there, 1, 0) != sizeof words)
        return 0;
    for (size_t i = 0; i + 2 < COUNT_OF(words); i++) {
        uintptr_t address = start + i * sizeof *words;
        if (words[i] == address && words[i + 2] == address)
            return address;
    }
    return 0;
}
