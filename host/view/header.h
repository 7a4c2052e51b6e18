/* Where and how the recordings were made, as comments with the labels of perf's --header. */
#ifndef BAREPERF_VIEW_HEADER_H
#define BAREPERF_VIEW_HEADER_H

#include "profile/profile.h"

/* What a recording does not say is left out. */
void header_write(struct out *out, const struct profile *profile);

#endif
