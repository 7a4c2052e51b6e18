/* The steps of timing_build(). */
#ifndef BAREPERF_PROFILE_TIMING_STEPS_H
#define BAREPERF_PROFILE_TIMING_STEPS_H

#include "profile/timing/timing.h"
#include "profile/timing/tracker.h"

typedef VEC(struct worst_case *) case_list;

/* tables.c: sums the episodes into sorted rows, and finds the worst. A timeline for each source. */
struct error *tables_fill(struct timing *timing, const source_list *sources,
                          struct source_timeline *timelines, const struct timing_options *options);
void worst_case_free(struct worst_case *worst);
void timing_row_free(struct timing_row *row);

/* explain.c: fills in the parts and the inversion of each case that is from this source. */
struct error *explain_cases(struct timing *timing, struct source_timeline *timeline,
                            const case_list *cases);

/* stacks.c: builds timing.sampled, and fills in the samples of the cases' parts. */
struct error *stacks_attach(struct timing *timing, const source_list *sources,
                            struct source_timeline *timelines, const case_list *cases,
                            const struct timing_options *options);

#endif
