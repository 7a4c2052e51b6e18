/* What this process may measure, and why not more. */
#ifndef BAREPERF_RECORD_LINUX_ACCESS_H
#define BAREPERF_RECORD_LINUX_ACCESS_H

#include "base/error.h"

#include <linux/perf_event.h>

enum access_level {
    ACCESS_OWN_TASKS, /* in user mode */
    ACCESS_KERNEL,    /* the same tasks, in kernel mode too */
    ACCESS_ALL_CPUS,
};

/* The system call, with close-on-exec. */
int perf_event_open(struct perf_event_attr *attr, int tid, int cpu, int group);
int perf_event_open_in_cgroup(struct perf_event_attr *attr, int folder, int cpu, int group);
/* An event that counts nothing, and that needs no more than ACCESS_OWN_TASKS. */
struct perf_event_attr dummy_attr(void);
/* Whether the kernel opens the event for this thread. */
bool access_accepts(struct perf_event_attr attr);

/* Tries it. A refusal names what stands in the way, and the smallest fix. */
struct error *access_check(enum access_level level);
/* Whether the CPU's counters can be used, given ACCESS_OWN_TASKS. */
bool access_has_pmu(void);
/* kernel.NAME, or `otherwise`. */
int64_t access_sysctl(const char *name, int64_t otherwise);

#endif
