/* The tracepoint formats that perf copies into a recording. */
#ifndef BAREPERF_READ_PERF_TRACEPOINTS_H
#define BAREPERF_READ_PERF_TRACEPOINTS_H

#include "base/names.h"
#include "base/out.h"
#include "read/sample.h"

struct perf_tracepoints;

/* Copies what it keeps. Damaged data gives the formats before the damage. */
NEVER_NULL struct perf_tracepoints *perf_tracepoints_new(struct bytes tracing_data);
void perf_tracepoints_free(struct perf_tracepoints *tracepoints);

/* "subsystem:name", or NULL. */
const char *perf_tracepoints_name(const struct perf_tracepoints *tracepoints, uint64_t id,
                                  struct names *names);
/* The sample's fields, as the kernel would print them. Safe from many threads. */
void perf_tracepoints_describe(struct perf_tracepoints *tracepoints, uint64_t id,
                               struct bytes payload, struct out *text);

#endif
