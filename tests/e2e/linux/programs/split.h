/* work() spends `wanted_ms` of CPU time: 60, 30 and 10% in three leaves, each with its caller. */
#ifndef BAREPERF_TESTS_SPLIT_H
#define BAREPERF_TESTS_SPLIT_H

#include <time.h>

#define KEPT __attribute__((noinline))

static volatile unsigned sink;
static long wanted_ms;

/* Alike in cost, but not so alike that the compiler merges them. */
#define WORK(name, factor)                                                                         \
    KEPT static unsigned leaf_##name(unsigned state, long rounds)                                  \
    {                                                                                              \
        while (rounds--)                                                                           \
            state = state * (factor) + 1;                                                          \
        return state;                                                                              \
    }                                                                                              \
    KEPT static void call_##name(long rounds)                                                      \
    {                                                                                              \
        sink = leaf_##name(sink, rounds);                                                          \
    }

WORK(60, 1664525U)
WORK(30, 22695477U)
WORK(10, 1103515245U)

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEPT static void *work(void *unused)
{
    /* The rounds vary, so that no period of sampling keeps step with them. */
    for (long start = cpu_ms(), turn = 0; cpu_ms() - start < wanted_ms; turn++) {
        long rounds = 600000 + turn * 137003 % 400000;
        call_60(6 * rounds);
        call_30(3 * rounds);
        call_10(rounds);
    }
    return unused;
}

#endif
