/* usage: churn forks|renames. It does that at a steady rate, and spins between, until it is killed.
 */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FORKS_PER_SECOND 1000
#define RENAMES_PER_SECOND 20000

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int forks = argc > 1 && strcmp(argv[1], "forks") == 0;
    double start = now();
    for (unsigned turn = 0;; turn++) {
        while ((now() - start) * (forks ? FORKS_PER_SECOND : RENAMES_PER_SECOND) < turn)
            continue;
        char name[16];
        (void)snprintf(name, sizeof name, "task-%u", turn);
        if (!forks)
            prctl(PR_SET_NAME, name);
        else if (fork() == 0)
            _exit(0);
        else
            wait(NULL);
    }
}
