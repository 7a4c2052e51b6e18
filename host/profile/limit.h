/* Whether a cost rose by more than a limit. Idle time is no cost. */
#ifndef BAREPERF_PROFILE_LIMIT_H
#define BAREPERF_PROFILE_LIMIT_H

#include "profile/diff.h"

/* An error that names what rose above `limit`, in percent of the total. Warns of what may have. */
struct error *limit_check(struct diff_side before, struct diff_side after,
                          struct diff_options options, double limit);

#endif
