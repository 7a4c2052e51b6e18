/*
 * A whole profile by task, call tree and slot of time, small enough for a view to carry away and
 * query by itself. In a large one, time is coarser; no sample is left out.
 */
#ifndef BAREPERF_PROFILE_OVERVIEW_H
#define BAREPERF_PROFILE_OVERVIEW_H

#include "profile/flame.h"

struct ranked_task {
    const struct context *context; /* one of the task's */
    uint64_t samples, run_time;
    bool needs_tid; /* since another task has its name */
};

/* One run, or several of one task that lie close together. */
struct stretch {
    uint64_t start, end;
    uint64_t pauses; /* the time between its runs */
    uint32_t task;
};

/* The samples of one context and stack in one slot. */
struct slot_entry {
    uint64_t slot;
    uint32_t context;
    uint32_t node_place; /* an index in overview.node_order */
    struct total total;
};

struct overview {
    const struct profile *profile;
    struct time_span time; /* of the samples and runs */
    uint64_t slot_ns;
    VEC(struct ranked_task) tasks; /* those with samples or runs, the busiest first */
    uint32_t *task_of_context;
    VEC(struct stretch) stretches; /* by start */
    struct flame flame;
    uint32_t *node_order; /* flame_order() */
    uint32_t *node_place_of_tally;
};

/* The profile needs keeps_samples and keeps_timeline. */
void overview_build(struct overview *overview, const struct profile *profile);
/* In order of slot. There may be millions, so they are not stored. */
void overview_each_entry(const struct overview *overview,
                         void (*take)(void *owner, const struct slot_entry *entry), void *owner);
void overview_free(struct overview *overview);

#endif
