/* Cuts a function's name to fit, keeping the part that tells it from its neighbours. */
#ifndef BAREPERF_VIEW_SHORT_NAME_H
#define BAREPERF_VIEW_SHORT_NAME_H

#include "base/out.h"

/*
 * out_inert() in at most `width` columns. A name that is too long loses what stands in its
 * brackets, then its namespaces and classes from the left, and only then its end.
 */
void out_short_name(struct out *out, const char *name, size_t width);

#endif
