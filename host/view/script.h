/* Every sample, in order of time, in the layout of `perf script`. */
#ifndef BAREPERF_VIEW_SCRIPT_H
#define BAREPERF_VIEW_SCRIPT_H

#include "profile/profile.h"

struct script_style {
    uint32_t event; /* NO_ID for all */
    bool shows_pid, shows_nanoseconds;
};

/* The profile keeps its samples, with offsets. Lines are shown if it has them. */
void script_write(struct out *out, const struct profile *profile, const struct script_style *style);

#endif
