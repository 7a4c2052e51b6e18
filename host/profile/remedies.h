/* What can mend broken stacks, going by how they were taken and why they were cut. */
#ifndef BAREPERF_PROFILE_REMEDIES_H
#define BAREPERF_PROFILE_REMEDIES_H

#include "profile/profile.h"

/* For each of the main causes. Writes nothing for a missing table, which has its own. */
void remedy_broken_stacks(struct out *advice, const struct profile *profile);
void remedy_missing_table(struct out *advice, const struct source *source);
/* For code that lies outside what a slice takes for code. */
void remedy_code_range(struct out *advice, const struct source *source);

/* remedies_linux.c: for the stacks of `source`, which no target took. */
void remedy_linux_stacks(struct out *advice, const struct profile *profile,
                         const struct source *source);

#endif
