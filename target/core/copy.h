/* Copying out of the buffer, with no C library. */
#ifndef BAREPERF_CORE_COPY_H
#define BAREPERF_CORE_COPY_H

#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) bareperf_word;

static inline void bareperf_copy(uint8_t *dest, const uint8_t *source, uint32_t size)
{
    uint32_t done = 0;

    if ((((uintptr_t)dest | (uintptr_t)source) & 3) == 0) {
        for (; done < (size & ~3U); done += 4) {
            *(bareperf_word *)(dest + done) = *(const bareperf_word *)(source + done);
        }
    }
    for (; done < size; done++) {
        dest[done] = source[done];
    }
}

#endif
