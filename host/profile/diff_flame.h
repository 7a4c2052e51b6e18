/* The stacks of a diff's two recordings as one tree, whose changes agree with the diff's rows. */
#ifndef BAREPERF_PROFILE_DIFF_FLAME_H
#define BAREPERF_PROFILE_DIFF_FLAME_H

#include "profile/diff.h"
#include "profile/flame.h"

struct diff_flame {
    struct flame flame;
    struct total *before, *after; /* of each node, inclusive */
    /* Of each node, in the cost that the rows compare, which is own or inclusive. */
    struct change *changes;
    /* Of each function, or NULL where it has no such cost. */
    const struct diff_row **rows;
};

/* The diff must be by symbol alone, with all tasks and no scale. Its profiles must have stacks. */
void diff_flame_build(struct diff_flame *self, const struct diff *diff);
/* The node's change, if its function's row is beyond noise and moved the same way. Else 0. */
double diff_flame_real_delta(const struct diff_flame *self, uint32_t node);
void diff_flame_free(struct diff_flame *self);

#endif
