/* Whether two recordings were made alike, so that what differs in them is the program. */
#ifndef BAREPERF_PROFILE_LIKENESS_H
#define BAREPERF_PROFILE_LIKENESS_H

#include "profile/diff.h"

/* Warns of each way in which they were not. */
void likeness_warn(const struct diff_side *before, const struct diff_side *after);

#endif
