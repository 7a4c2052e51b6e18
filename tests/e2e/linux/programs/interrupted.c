/* usage: interrupted MODE. Works in short spells, with something between that takes no time. */
#include "split.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    WANTED_CLOCKS = CLOCKS_PER_SEC * 8 / 10
};

static volatile long spell_rounds = 1000000;

static void *spell(void *unused)
{
    call_60(spell_rounds);
    return unused;
}

static void ignore(int number)
{
    (void)number;
}

static void work_in_handler(int number)
{
    (void)number;
    call_30(spell_rounds);
}

static void in_thread(void *(*job)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, job, NULL);
    pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    const char *mode = words[count - 1];
    signal(SIGUSR1, strcmp(mode, "handlers") == 0 ? work_in_handler : ignore);
    while (clock() < WANTED_CLOCKS) {
        if (strcmp(mode, "threads") == 0) {
            in_thread(spell);
            continue;
        }
        spell(NULL);
        if (strcmp(mode, "sleeps") == 0)
            usleep(500);
        else
            raise(SIGUSR1);
    }
    return 0;
}
