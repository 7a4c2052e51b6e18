/*
 * Whether threads use some memory at the same time, or in turns. Being busy proves nothing: a
 * private line can hold every sample, and one that threads hand over now and then costs nothing.
 */
#ifndef BAREPERF_C2C_CLOCK_SIMULTANEITY_H
#define BAREPERF_C2C_CLOCK_SIMULTANEITY_H

#include "c2c/clock/timeline.h"

/* All that one tick shows of one line. */
struct visit {
    uint64_t line;
    uint64_t bytes;        /* a bit for each 64th of the line */
    uint64_t stalled_code; /* the address of the instruction that waited, or 0 */
    uint32_t tick;
    uint8_t kind; /* enum access_kind */
};

enum simultaneity {
    NEVER_MET, /* or too seldom to do harm */
    UNDECIDED, /* too few of the samples were taken together */
    TAKEN_IN_TURNS,
    SIMULTANEOUS,
};

/* Working memory, for one test at a time. */
struct simultaneity_test {
    const struct timeline *timeline;
    uint8_t *kind_by_tick;
    uint32_t *visits_by_thread;
};

struct simultaneity_test simultaneity_test_new(const struct timeline *timeline);
void simultaneity_test_free(struct simultaneity_test *test);

/* The visits may be of one line or of many, in any order. */
enum simultaneity simultaneity_of(struct simultaneity_test *test, const struct visit *visits,
                                  size_t count, struct coincidence *coincidence);

#endif
