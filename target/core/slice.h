/* Stacks as slices: the words that the host's unwinder can need, and their encoding. */
#ifndef BAREPERF_CORE_SLICE_H
#define BAREPERF_CORE_SLICE_H

#include "core/writer.h"

/* A new stack in the writer, and how it differs from the last. */
struct bareperf_backtrace {
    uint32_t depth;
    uint32_t unchanged; /* outer entries */
    uint32_t flags;     /* BAREPERF_STACK_* */
};

/* A slice's flags, beyond those of a walk. */
#define BAREPERF_STACK_FP 0x4U    /* the frame pointer points into a stack */
#define BAREPERF_STACK_OUTER 0x8U /* the task's stack under a handler is included */

void bareperf_take_slice(struct bareperf_writer *writer, const struct bareperf_regs *regs,
                         struct bareperf_backtrace *backtrace);

/* Encodes writer->stack[index]. */
uint8_t *bareperf_put_slice_entry(struct bareperf_writer *writer, uint8_t *out, uint32_t index);

#endif
