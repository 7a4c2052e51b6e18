/* Spends its time inside the C library, and in functions that the library calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noinline))

static KEPT int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static KEPT int sorts(void)
{
    int numbers[500];
    for (int i = 0; i < 500; i++)
        numbers[i] = i * 7919 % 1009;
    qsort(numbers, 500, sizeof *numbers, compare);
    return numbers[1];
}

static KEPT int prints(void)
{
    char text[64];
    int total = 0;
    for (int i = 0; i < 200; i++) {
        snprintf(text, sizeof text, "%d %s %x", i * 7, "and", i);
        total += (int)strtol(text, NULL, 10);
    }
    return total;
}

static void *in_thread(void *unused)
{
    while (clock() < CLOCKS_PER_SEC / 2 && prints()) {
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    while (clock() < CLOCKS_PER_SEC / 2 && sorts() >= 0) {
    }
    return pthread_join(thread, NULL);
}
