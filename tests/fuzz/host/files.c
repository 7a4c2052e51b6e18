/* Inputs are mapped files, where ASan would miss a read past the end unless it is told. */
#include "targets.h"

#include <sys/mman.h>
#include <unistd.h>

#if defined(__has_feature) && __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

/* The linker's --wrap puts these in the place of mmap() and munmap(). */
void *real_map(void *, size_t, int, int, int, off_t) __asm__("__real_mmap");
void *guarded_map(void *, size_t, int, int, int, off_t) __asm__("__wrap_mmap");
int real_unmap(void *, size_t) __asm__("__real_munmap");
int guarded_unmap(void *, size_t) __asm__("__wrap_munmap");

static size_t slack_after(size_t size)
{
    return -size % (size_t)getpagesize();
}

void *guarded_map(void *place, size_t size, int protection, int flags, int file, off_t offset)
{
    char *start = real_map(place, size, protection, flags, file, offset);
    if (start != MAP_FAILED && file >= 0)
        ASAN_POISON_MEMORY_REGION(start + size, slack_after(size));
    return start;
}

int guarded_unmap(void *start, size_t size)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)start + size - size % 8, size % 8 + slack_after(size));
    return real_unmap(start, size);
}

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    FUZZ_REQUIRE(pwrite(file, data, size, 0) == (ssize_t)size && ftruncate(file, (off_t)size) == 0);
    return path;
}
