/*
 * Spends 60, 30 and 10% of its CPU time in three leaf functions, each with a caller of its own.
 *
 * usage: split MILLISECONDS [thread | fork | deep KILOBYTES]
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

KEPT static void descend(long kilobytes)
{
    volatile char frame[1008];
    frame[0] = 0;
    if (kilobytes > 1)
        descend(kilobytes - 1);
    else
        work(NULL);
    sink += frame[0];
}

int main(int count, char **words)
{
    wanted_ms = strtol(words[1], NULL, 10);
    const char *mode = count > 2 ? words[2] : "";
    if (strcmp(mode, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "deep") == 0) {
        descend(strtol(words[3], NULL, 10));
    } else if (strcmp(mode, "fork") == 0 && fork() != 0) {
        wait(NULL);
    } else {
        work(NULL);
    }
    return 0;
}
