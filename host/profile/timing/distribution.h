/* A set of durations, in bounded memory. All zeros is an empty one. */
#ifndef BAREPERF_PROFILE_TIMING_DISTRIBUTION_H
#define BAREPERF_PROFILE_TIMING_DISTRIBUTION_H

#include "base/vec.h"

enum {
    /* Up to this many, ranks are exact. Beyond, they are within one part in 256. */
    MOST_EXACT_DURATIONS = 1 << 16,
    HISTOGRAM_BINS = 12,
};

struct duration_bucket {
    uint64_t count, total;
};

struct distribution {
    uint64_t count, total, min, max;
    VEC(uint64_t) values;            /* while they are few */
    struct duration_bucket *buckets; /* after that */
};

/* Both ends are included. */
struct histogram_bin {
    uint64_t from, to, count;
};

void distribution_add(struct distribution *set, uint64_t duration);
/* Empties `other`. */
void distribution_merge(struct distribution *set, struct distribution *other);
/* Call this after the last change, and before the questions below. They need a count above 0. */
void distribution_finish(struct distribution *set);
void distribution_free(struct distribution *set);

/* The least duration has rank 1. A rank outside the set gives its nearer end. */
uint64_t distribution_at_rank(const struct distribution *set, int64_t rank);
/* The duration whose rank is count * percent / 100, rounded up. */
uint64_t distribution_percentile(const struct distribution *set, unsigned percent);
uint64_t distribution_count_above(const struct distribution *set, uint64_t duration);
/* Bins from the least to the greatest, each wider by one factor. Returns how many there are. */
size_t distribution_histogram(const struct distribution *set,
                              struct histogram_bin bins[HISTOGRAM_BINS]);

#endif
