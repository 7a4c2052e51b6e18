/* usage: churn forks|renames. It does that as fast as it can, until it is killed. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int forks = argc > 1 && strcmp(argv[1], "forks") == 0;
    for (unsigned turn = 0;; turn++) {
        char name[16];
        (void)snprintf(name, sizeof name, "task-%u", turn);
        if (!forks)
            prctl(PR_SET_NAME, name);
        else if (fork() == 0)
            _exit(0);
        else
            wait(NULL);
        for (volatile int i = 0; i < 5000; i++)
            continue;
    }
}
