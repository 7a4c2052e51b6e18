/* Two threads that each repeat a step. With -DPADDED, their data lies on separate lines. */
#ifndef BAREPERF_BENCH_WORKLOAD_H
#define BAREPERF_BENCH_WORKLOAD_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LINE alignas(128)
#ifdef PADDED
#define APART LINE
/* Padding cannot help true sharing, so there each thread gets a copy instead. */
#define OWN_IF_PADDED(thread) (thread)
#else
#define APART
#define OWN_IF_PADDED(thread) ((void)(thread), 0)
#endif

#define REPEAT(steps) for (long step = 0; step < (steps); step++)
#define BUMP(counter) atomic_fetch_add_explicit(counter, 1, memory_order_relaxed)

struct workload {
    const char *name;
    void (*run)(int thread, long steps);
    void (*prepare)(void); /* or NULL */
    bool uses_one_cpu;
    bool uses_processes;
};

/* Each program has its own list, which ends with zeros. */
extern const struct workload workloads[];

uint64_t now_ns(void);

/* Work that touches no memory, and takes about a nanosecond a round. */
static inline __attribute__((always_inline)) uint64_t churn(uint64_t value, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return value;
}

#endif
