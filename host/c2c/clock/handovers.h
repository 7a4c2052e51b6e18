/*
 * A line that has few visits is judged by a wide window, in which a job that is handed on looks
 * like a meeting. A narrow window tells them apart, but one line has too few pairs for it. So the
 * lines at which one instruction waits, as it does at each job's data, are looked at together.
 */
#ifndef BAREPERF_C2C_CLOCK_HANDOVERS_H
#define BAREPERF_C2C_CLOCK_HANDOVERS_H

#include "c2c/clock/simultaneity.h"

/* What a narrower window shows of one line. */
struct close_look {
    uint64_t code; /* the instruction that most often waited there */
    struct pair_count pairs;
};

/* All zeros is an empty one. */
struct handovers {
    TABLE(struct close_look) sums; /* by code */
};

/* Adds a line that has been judged by `coincidence`, and returns its own part. */
struct close_look handovers_add(struct handovers *handovers, const struct visit *visits,
                                size_t count, const struct coincidence *coincidence);
/* Once all lines are added: whether the line's pairs are better explained by handovers. */
bool handovers_explain(struct handovers *handovers, struct close_look line);
void handovers_free(struct handovers *handovers);

#endif
