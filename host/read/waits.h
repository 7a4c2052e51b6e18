/* What a recorder and a report both say about waits, so that the two agree. */
#ifndef BAREPERF_READ_WAITS_H
#define BAREPERF_READ_WAITS_H

#include "base/notice.h"

#include <stdint.h>

/* Says nothing of a share that changes no conclusion. */
static inline void waits_warn_of_missing_stacks(uint64_t stackless_ns, uint64_t waited_ns)
{
    if (stackless_ns > waited_ns / 20)
        notice_warning("%.1f%% of the waiting time has no stack, since those waits were too short "
                       "or out of reach; 'bareperf doctor' says how to sample every task switch",
                       100 * (double)stackless_ns / (double)waited_ns);
}

#endif
