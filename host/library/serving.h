/* What the served device, whose callers are other processes, needs beyond los_perf.h. */
#ifndef BAREPERF_LIBRARY_SERVING_H
#define BAREPERF_LIBRARY_SERVING_H

#include <stddef.h>
#include <stdint.h>

#define SCOPE_THIS_PROCESS 0U
#define SCOPE_WHOLE_SYSTEM UINT32_MAX

/*
 * What later configurations measure if they have no filter: one of the above, or a process and its
 * later children.
 */
void library_set_default_scope(uint32_t scope);

size_t library_unread_size(void);

#endif
