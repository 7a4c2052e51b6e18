/* How much of a task's stack was in use, for sink.stack_use. */
#ifndef BAREPERF_READ_STACK_USE_H
#define BAREPERF_READ_STACK_USE_H

#include "read/sample.h"

struct stack_use {
    uint32_t pid, tid; /* whose stack it is, even where a handler was running on it */
    uint64_t time;
    uint64_t size; /* 0 if unknown */
    uint64_t used; /* from the stack's top */

    /* The sample that found it so. With NULL, `used` is the kernel's high-water mark. */
    const struct sample *sample;
    /* Frame pointers of that sample's frames, as rising offsets from its stack pointer. */
    const uint64_t *frame_pointers;
    uint32_t frame_pointer_count;
};

#endif
