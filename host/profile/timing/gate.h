/* Limits on a row's durations, for a build that is to fail when one is passed. */
#ifndef BAREPERF_PROFILE_TIMING_GATE_H
#define BAREPERF_PROFILE_TIMING_GATE_H

#include "profile/timing/timing.h"

struct gate {
    const char *name;
    enum episode_kind kind; /* TABLE_COUNT for a span, a handler or a wake-up, whichever it names */
    unsigned percentile;    /* 100 for the maximum */
    uint64_t limit;
};

/* One row that a gate names. */
struct gate_result {
    const struct gate *gate;
    const struct timing_row *row;
    uint64_t value;
};

typedef VEC(struct gate_result) gate_result_list;

/* The words by which a gate may choose a table, by enum episode_kind. */
extern const char *const gate_kind_names[TABLE_COUNT];

/* Adds its rows. Fails if it names none, or rows of two kinds: it then could pass unchecked. */
struct error *gate_measure(const struct gate *gate, const struct timing *timing,
                           gate_result_list *results);

#endif
