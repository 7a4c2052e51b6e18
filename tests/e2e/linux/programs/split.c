/*
 * Spends 60, 30 and 10% of its CPU time in three leaf functions, each with a caller of its own.
 *
 * usage: split MILLISECONDS [thread | fork | deep KILOBYTES]
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "split.h"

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
