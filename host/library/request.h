/* What a PerfConfigAttr means on Linux. */
#ifndef BAREPERF_LIBRARY_REQUEST_H
#define BAREPERF_LIBRARY_REQUEST_H

#include "library/monitor.h"
#include "los_perf.h"

enum {
    SHORTEST_TIMED_PERIOD_US = 100
};

/*
 * Fills in a zeroed request, but for its scope where the attr has no filter. A refusal's `number`
 * is the LOS_ERRNO_PERF_* code.
 */
struct error *request_from_attr(const PerfConfigAttr *attr, struct monitor_request *request);

#endif
