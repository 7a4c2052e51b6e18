/* Which samples an analysis keeps. All zeros keeps every one; so does an empty list. */
#ifndef BAREPERF_PROFILE_FILTER_H
#define BAREPERF_PROFILE_FILTER_H

#include "base/vec.h"

struct filter {
    text_list tasks;
    id_list pids, tids, cpus, sections;
    text_list objects, functions; /* where the sample itself fell, as in perf */
    text_list through;            /* functions anywhere in the stack */
    bool has_time;
    uint64_t first_time, last_time; /* ns, both included */

    text_list spans; /* with a limit alone, any */
    bool has_span_limit;
    uint64_t span_limit; /* ns: only instances that took longer */
    /* What those come to, from span_windows_new(); NULL without them. */
    const struct span_windows *windows;
};

struct context;
struct interval;
struct profile;

bool filter_admits_context(const struct filter *filter, const struct context *context);
/* Cuts an interval down to the filter's time. False if none of it is left. */
bool filter_clip(const struct filter *filter, struct interval *interval);
/* A flag for each of the profile's stacks, to free(); NULL if all are admitted. */
bool *filter_admitted_stacks(const struct filter *filter, const struct profile *profile);
/* Removes from a profile what is not admitted. Times are left to whoever reads the samples. */
void filter_apply(const struct filter *filter, struct profile *profile);
void filter_free(struct filter *filter);

#endif
