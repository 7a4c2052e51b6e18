/* Every sample, in order of time, in the layout of `perf script`. */
#ifndef BAREPERF_VIEW_SCRIPT_H
#define BAREPERF_VIEW_SCRIPT_H

#include "profile/profile.h"

enum script_field {
    SCRIPT_COMM = 1 << 0,
    SCRIPT_PID = 1 << 1,
    SCRIPT_TID = 1 << 2,
    SCRIPT_CPU = 1 << 3,
    SCRIPT_TIME = 1 << 4,
    SCRIPT_PERIOD = 1 << 5,
    SCRIPT_EVENT = 1 << 6,
    SCRIPT_TRACE = 1 << 7,
    SCRIPT_IP = 1 << 8, /* the address, without which the rest are not shown */
    SCRIPT_SYMBOL = 1 << 9,
    SCRIPT_OFFSET = 1 << 10,
    SCRIPT_OBJECT = 1 << 11,
    SCRIPT_LINE = 1 << 12,
    SCRIPT_USUAL_FIELDS = (SCRIPT_LINE - 1) & ~SCRIPT_PID,
};

struct script_style {
    uint32_t event;  /* NO_ID for all */
    unsigned fields; /* enum script_field; one that a sample lacks is left out */
    bool shows_nanoseconds, hides_stacks;
    bool shows_header, shows_only_header;
};

/* The profile keeps its samples, with offsets. Lines are shown if it has them. */
void script_write(struct out *out, const struct profile *profile, const struct script_style *style);

#endif
