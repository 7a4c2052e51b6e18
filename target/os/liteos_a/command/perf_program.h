/* The parts of LiteOS-A's `perf` program, which is the portable command in a user process. */
#ifndef BAREPERF_PERF_PROGRAM_H
#define BAREPERF_PERF_PROGRAM_H

#include "bareperf_shell.h"

/* Opens /dev/perf, after which the library's calls act on the kernel. Returns NULL or the cause. */
const char *perf_connect(void);

extern const struct bareperf_shell_programs perf_programs;
extern const struct bareperf_shell_files perf_files;

/* Raises this process above those that it starts, so that it gets to drain the buffer. */
void perf_outrank_workload(void);
/* Asks the workload to end, if one runs. Safe in a signal handler. */
void perf_end_workload(void);

#endif
