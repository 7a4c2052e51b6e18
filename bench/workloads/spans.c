/*
 * Prints the CPU time in ns of a span's begin and end: the mean, and that of the slowest burst.
 * Then the mean for two readings of the clock, which no recorded span can go below.
 * With an argument it never pauses between bursts, and the recorder may fall behind.
 */
#include <bareperf.h>

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    BURSTS = 200,
    PAIRS = 10000,
    PAUSE_US = 10000,
};

static double read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double mark_spans(void)
{
    double start = read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < PAIRS; i++) {
        bareperf_span_begin("handle request");
        bareperf_span_end("handle request");
    }
    return (read_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAIRS;
}

static double read_clocks(void)
{
    double start = read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < 2 * PAIRS; i++)
        read_ns(CLOCK_MONOTONIC);
    return (read_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAIRS;
}

int main(int argc, char **argv)
{
    (void)argv;
    double total = 0, slowest = 0, clocks = 0;
    for (int i = 0; i < BURSTS; i++) {
        double ns = mark_spans();
        total += ns;
        slowest = ns > slowest ? ns : slowest;
        if (argc == 1)
            usleep(PAUSE_US);
    }
    for (int i = 0; i < BURSTS; i++)
        clocks += read_clocks();
    printf("%f %f %f\n", total / BURSTS, slowest, clocks / BURSTS);
    return 0;
}
