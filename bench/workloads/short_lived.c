/*
 * usage: short_lived COUNT. Starts itself that many times, one after another. Each child also maps
 * memory for code, as a JIT compiler does, which gives a profiler a new object to keep track of.
 */
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        return mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        pid_t child;
        if (posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], NULL}, NULL) != 0)
            return 1;
        waitpid(child, NULL, 0);
    }
    return 0;
}
