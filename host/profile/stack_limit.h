/* Keeps only the inner end of each stack, as perf's --max-stack does. */
#ifndef BAREPERF_PROFILE_STACK_LIMIT_H
#define BAREPERF_PROFILE_STACK_LIMIT_H

#include "profile/profile.h"

/* Inlined calls stay with their function, and do not count. The profile's quality is unchanged. */
void profile_limit_stacks(struct profile *profile, uint64_t most_frames);

#endif
