/*
 * Does one thing a known number of times.
 *
 * usage: known sleep|malloc|futex|getppid|touch|fork|waits|crash COUNT
 */
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static void *volatile kept;
static volatile long sink;

static void sleep_once(void)
{
    usleep(1000);
}

KEPT static void allocate(void)
{
    kept = malloc(24);
    free(kept);
}

/* A wake is no wait, and must not count as one. */
static void wait_on_futex(void)
{
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 1000});
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

static void ask_for_parent(void)
{
    getppid();
}

static void touch_page(void)
{
    *(volatile char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void fork_once(void)
{
    if (fork() == 0)
        _exit(0);
    wait(NULL);
}

KEPT static void wait_long(void)
{
    sink += usleep(300000);
}

KEPT static void wait_short(void)
{
    sink += usleep(100000);
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Prints how long each wait really took. */
static void wait_twice(void)
{
    long long start = now_ns();
    wait_long();
    long long between = now_ns();
    wait_short();
    printf("%lld %lld\n", between - start, now_ns() - between);
}

KEPT static void crash(void)
{
    while (clock() < CLOCKS_PER_SEC / 10) {
        for (int i = 0; i < 1000000; i++)
            sink++;
    }
    raise(SIGSEGV);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } deeds[] = {{"sleep", sleep_once},       {"malloc", allocate},  {"futex", wait_on_futex},
                 {"getppid", ask_for_parent}, {"touch", touch_page}, {"fork", fork_once},
                 {"waits", wait_twice},       {"crash", crash}};
    for (size_t i = 0; count == 3 && i < sizeof deeds / sizeof *deeds; i++) {
        if (strcmp(words[1], deeds[i].name) != 0)
            continue;
        for (long left = strtol(words[2], NULL, 10); left > 0; left--)
            deeds[i].run();
        return 0;
    }
    return 2;
}
