/* Follows the running task, for the filters and for each task's counts. */
#ifndef BAREPERF_CORE_TASKS_H
#define BAREPERF_CORE_TASKS_H

#include "core/state.h"

#if BAREPERF_TASKS

/* Before the first core starts. */
void bareperf_tasks_begin(void);

/* On each core, while its event sources are stopped. */
void bareperf_tasks_start(struct bareperf_cpu *cpu);

#else

#define bareperf_tasks_begin() ((void)0)
#define bareperf_tasks_start(cpu) ((cpu)->selected = true)

#endif

#if BAREPERF_TASKS && BAREPERF_TASK_COUNTS
void bareperf_tasks_stop(struct bareperf_cpu *cpu);
#else
#define bareperf_tasks_stop(cpu) ((void)(cpu))
#endif

#endif
