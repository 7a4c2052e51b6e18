/* Work with a known split, for the programs in this folder. */
#ifndef BAREPERF_TESTS_WORK_H
#define BAREPERF_TESTS_WORK_H

#define DEFINE_LEAF(name)                                                                          \
    static __attribute__((noinline)) void name(unsigned long count)                                \
    {                                                                                              \
        for (unsigned long value = __LINE__; count; count--)                                       \
            __asm__ volatile("" : "+r"(value) : "r"(value /= 3));                                  \
    }

DEFINE_LEAF(hot)
DEFINE_LEAF(warm)
DEFINE_LEAF(cool)

#include <time.h>

/* Spends about that much of this thread's CPU time, 60/30/10. */
static __attribute__((noinline)) void work(long milliseconds)
{
    clock_t end = 0;
    for (unsigned long round = 0;; round++) {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        long spent = now.tv_sec * 1000 + now.tv_nsec / 1000000;
        end = round ? end : spent + milliseconds;
        if (spent >= end)
            return;
        unsigned long unit = 10000 + round * 7919 % 10000;
        hot(6 * unit);
        warm(3 * unit);
        cool(unit);
    }
}

#endif
