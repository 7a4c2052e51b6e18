/* For an access inside a lock or the like, the place in the program's own code that called it. */
#ifndef BAREPERF_C2C_CALLERS_H
#define BAREPERF_C2C_CALLERS_H

#include "c2c/sites.h"

/* Sets the `caller` of those samples, where their stacks reach so far. */
struct error *callers_find(struct site_table *sites, samples_by_line *samples);

#endif
