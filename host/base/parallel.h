/* Spreads independent jobs over the cores. */
#ifndef BAREPERF_BASE_PARALLEL_H
#define BAREPERF_BASE_PARALLEL_H

#include "base/error.h"

/* The cores that this process may use, or BAREPERF_THREADS. */
unsigned parallel_worker_count(void);

/*
 * Runs job(context, index, worker) for each index below `count`, starting them in order. `worker`
 * is below parallel_worker_count(), and no two running jobs share one. After a failure no job
 * starts, and the error of the lowest index is returned.
 */
typedef struct error *parallel_job(void *context, size_t index, unsigned worker);
struct error *parallel_for(size_t count, parallel_job *job, void *context);

#endif
