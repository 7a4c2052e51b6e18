/* The bytes of stack that each frame of a firmware's sample takes, by call-frame information. */
#ifndef BAREPERF_UNWIND_FRAME_SIZES_H
#define BAREPERF_UNWIND_FRAME_SIZES_H

#include "read/stack_use.h"
#include "symbol/symbolizer.h"

#define UNKNOWN_FRAME_SIZE UINT64_MAX

struct frame_measurer;

NEVER_NULL struct frame_measurer *frame_measurer_new(const struct recording *recording,
                                                     struct symbolizer *symbolizer);
void frame_measurer_free(struct frame_measurer *measurer);

/*
 * For a use whose sample has a complete chain. Gives a size for each step of chain_next(), which
 * lasts until the next call. The known ones sum to no more than use->used.
 */
const uint64_t *frame_measurer_sizes(struct frame_measurer *measurer, const struct stack_use *use);

#endif
