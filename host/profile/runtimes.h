/* Language runtimes in a recording, and what makes each show the functions of its language. */
#ifndef BAREPERF_PROFILE_RUNTIMES_H
#define BAREPERF_PROFILE_RUNTIMES_H

#include "profile/profile.h"

/* Each writes advice for the runtime, in its version, that made a JIT object's code. */
void runtime_advise_jit_map(struct out *advice, const struct source *source, uint32_t object);
void runtime_advise_jit_frames(struct out *advice, const struct source *source, uint32_t object);

/* Warns if most samples show an interpreter, and not the program that it runs. */
void runtimes_warn_of_interpreter(const struct profile *profile);

#endif
