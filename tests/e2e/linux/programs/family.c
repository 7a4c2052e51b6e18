/*
 * A server that keeps making children. Half end at once; the others soon make a child of their own,
 * and stay. At SIGUSR1 it makes no more, and each that stayed does the same work. It then writes
 * their number to the file argv[1].
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_CHILDREN = 16,
    MOST_CHILDREN = 800,
    PAGES = 20,
};

static volatile sig_atomic_t is_told;

static void hear(int number)
{
    is_told = number;
}

static __attribute__((noinline)) void touch(volatile char *page)
{
    *page = 1;
}

static _Noreturn void work_when_told(int gate)
{
    char none;
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (read(gate, &none, 1) != 0 || memory == MAP_FAILED)
        _exit(1);
    for (size_t i = 0; i < PAGES; i++) {
        touch(memory + i * page);
        getppid();
    }
    wait(NULL);
    _exit(0);
}

int main(int count, char **words)
{
    int gate[2], workers = 0;
    signal(SIGUSR1, hear);
    signal(SIGCHLD, SIG_IGN); /* so wait() returns when all have ended */
    if (count != 2 || pipe(gate) != 0)
        return 1;
    for (int made = 0; !is_told; made++) {
        int stays = made % 2 && made < MOST_CHILDREN;
        if (fork() == 0) {
            if (!stays)
                _exit(0);
            close(gate[1]);
            usleep(3000);
            fork();
            work_when_told(gate[0]);
        }
        workers += 2 * stays;
        if (made == FIRST_CHILDREN)
            fputs("ready\n", stderr);
        usleep(300);
    }
    close(gate[1]);
    wait(NULL);
    FILE *result = fopen(words[1], "w");
    return !result || fprintf(result, "%d\n", workers) < 0 || fclose(result) != 0;
}
