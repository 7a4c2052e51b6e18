/* One event's kept samples, thread by thread. */
#ifndef BAREPERF_PROFILE_THREADS_H
#define BAREPERF_PROFILE_THREADS_H

#include "profile/profile.h"

struct sampled_thread {
    const struct context *context; /* that of its last sample, for its last name */
    struct total total;
    id_list samples; /* indexes in profile.samples, by time */
};

typedef VEC(struct sampled_thread) sampled_thread_list;

/* The heaviest first. A task that runs on several CPUs at once, as idle does, is one for each. */
sampled_thread_list threads_of_event(const struct profile *profile, uint32_t event);
void sampled_threads_free(sampled_thread_list *threads);

/* Such as "worker (tid 12)" or "idle (CPU 1)", to free(). */
char *thread_name(const struct context *context);

#endif
