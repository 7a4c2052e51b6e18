/* Whether a cost differs between two recordings by more than sampling can explain. */
#ifndef BAREPERF_PROFILE_CHANGE_H
#define BAREPERF_PROFILE_CHANGE_H

#include "profile/profile.h"

struct comparison {
    struct total before,
        after;         /* of the whole recordings, which both have samples unless they are heaps */
    bool is_absolute;  /* compares periods, rather than shares of each whole */
    double deviations; /* how many standard deviations noise may reach */
    const struct event *heap_before, *heap_after; /* both NULL, unless it compares heaps */
};

/* What absolute changes are a part of: the earlier whole, or if that heap is empty, the later. */
static inline uint64_t comparison_base(const struct comparison *comparison)
{
    return comparison->before.period ? comparison->before.period : comparison->after.period;
}

/* In percent: points of share, or if absolute, of the earlier whole. */
struct change {
    struct total before, after;
    double delta;
    double noise; /* a delta up to this size proves nothing */
};

/* Sets the bar so that noise passes it in any of `cost_count` costs once in a hundred times. */
struct comparison comparison_of(struct total before, struct total after, bool is_absolute,
                                size_t cost_count);
struct change comparison_judge(const struct comparison *comparison, struct total before,
                               struct total after);

static inline bool change_is_real(const struct change *change)
{
    return change->delta > change->noise || -change->delta > change->noise;
}

#endif
