/* For ports to kernels whose own linker scripts do not mark the build id. */
#ifndef BAREPERF_BUILD_NOTE_H
#define BAREPERF_BUILD_NOTE_H

#include <stddef.h>
#include <stdint.h>

extern const char __bareperf_note_start[] __attribute__((weak));
extern const char __bareperf_note_end[] __attribute__((weak));

static inline const void *bareperf_optional_build_note(void)
{
    uintptr_t size = (uintptr_t)__bareperf_note_end - (uintptr_t)__bareperf_note_start;

    return size != 0 ? __bareperf_note_start : NULL;
}

#endif
