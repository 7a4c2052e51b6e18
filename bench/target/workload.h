/* A made-up sensor gateway, for the profiler to sample. It uses no C library, so that every
 * function has a frame record when it is built with frame pointers. */
#ifndef BENCH_TARGET_WORKLOAD_H
#define BENCH_TARGET_WORKLOAD_H

#define WORKLOAD_TASKS 3

/* Does one job of the task, which takes 10,000 to 100,000 instructions. */
void workload_run_task(unsigned task);

/* Spins for a moment under one of 256 chains of eight calls, picked at random. Consecutive samples
 * then share next to nothing, which is the worst order for compression. */
void workload_run_maze(void);

#endif
