/* Two recordings' spans, side by side. */
#ifndef BAREPERF_PROFILE_TIMING_SPAN_DIFF_H
#define BAREPERF_PROFILE_TIMING_SPAN_DIFF_H

#include "profile/timing/timing.h"

enum span_verdict {
    SPAN_SLOWER,
    SPAN_FASTER,
    SPAN_NEW,
    SPAN_GONE,
    SPAN_TOO_FEW, /* instances, for any rise to count */
    SPAN_NOISE,
};

/* Of one percentile. */
struct span_change {
    uint64_t before, after;
    double percent;
    enum span_verdict verdict;
};

struct span_diff_row {
    const char *name;
    const struct distribution *before, *after; /* NULL on the side that lacks the span */
    struct span_change median, tail;           /* the tail is the 99th percentile */
    enum span_verdict verdict;                 /* the graver of theirs */
};

struct span_diff {
    struct timing sides[2];
    VEC(struct span_diff_row) rows; /* by verdict, then by change */
};

/* Reads one side's spans. Start from all zeros, and end with span_diff_free(). */
struct error *span_diff_read(struct span_diff *diff, size_t side, const source_list *sources,
                             const struct filter *filter);
/* After both sides. */
void span_diff_compare(struct span_diff *diff);
/* Fails if a span is slower beyond noise, and by more than `limit` percent. */
struct error *span_diff_check(const struct span_diff *diff, double limit);
void span_diff_free(struct span_diff *diff);

#endif
