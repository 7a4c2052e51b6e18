/* Spends a set amount of CPU time in each kind of frame that an unwinder meets on Linux. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))
#ifndef DEEP_BYTES
#define DEEP_BYTES 20000
#endif

static volatile unsigned sink;
static long phase_ns;

APART static void leaf(void)
{
    for (unsigned i = 0; i < 20000; i++)
        sink += i;
}

static long cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

APART static void repeat(void (*work)(void))
{
    for (long end = cpu_time() + phase_ns; cpu_time() < end;)
        work();
}

APART static void calls_leaf(void)
{
    leaf();
    sink++;
}

APART static void recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        recurse(depth - 1);
    else
        leaf();
    sink++;
}

APART static void recursion(void)
{
    recurse(4);
    sink++;
}

/* GCC describes this frame with DWARF expressions. */
APART static void realigned(void)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *variable = __builtin_alloca(sink % 64 + 1);
    aligned[0] = variable[0] = 1;
    leaf();
    sink += (unsigned)(aligned[0] + variable[0]);
}

APART static void too_deep(void)
{
    volatile char room[DEEP_BYTES];
    /* The kernel's copy of a stack ends at the first page that was never touched. */
    for (size_t i = 0; i < sizeof room; i += 1000)
        room[i] = 1;
    leaf();
    sink += (unsigned)room[0];
}

APART static void reads_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    sink++;
}

static void on_signal(int number)
{
    repeat(calls_leaf); // NOLINT(bugprone-signal-handler): it is raised, so nothing is interrupted
    sink += (unsigned)number;
}

APART static void raises(void)
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink++;
}

static void *in_thread(void *unused)
{
    repeat(calls_leaf);
    return unused;
}

/* The argument is the milliseconds of each phase. */
int main(int count, char **words)
{
    phase_ns = (count > 1 ? strtol(words[1], NULL, 10) : 30) * 1000000;
    repeat(calls_leaf);
    repeat(recursion);
    repeat(realigned);
    repeat(too_deep);
    repeat(reads_clock);
    raises();
    pthread_t thread;
    return pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}
