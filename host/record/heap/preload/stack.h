/*
 * Walks the calling thread's stack by its call-frame information. The unwinders of libgcc and
 * libunwind would do, but they take locks, open files or export symbols, and are many times slower.
 */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_STACK_H
#define BAREPERF_RECORD_HEAP_PRELOAD_STACK_H

#include "record/heap/preload/rules.h"

struct walk_registers {
    uintptr_t pc, sp, fp;
};

/* `pc` is made to look like a return address, which is one past the place that it stands for. */
static inline __attribute__((always_inline)) struct walk_registers stack_here(void)
{
    struct walk_registers here;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                     : "=a"(here.pc), "=c"(here.sp), "=d"(here.fp));
#else
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, . + 4"
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
#endif
    return here;
}

/* Room for one thread's walk, since the program's stack may have little to spare. */
struct workspace {
    size_t depth;
    uint64_t frames[HEAP_MOST_FRAMES];
    struct heap_code code;
};

/*
 * Puts the return addresses outside this library in the workspace, and says whether they reach the
 * root. The recorder has been told of the code that each is in. Wrong information cuts the stack,
 * but never faults.
 */
bool stack_walk(struct walk_registers registers, struct code_cache *cache,
                struct workspace *workspace, uint32_t heap);

#endif
