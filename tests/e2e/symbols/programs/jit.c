/* Runs one function from its own file and a copy from anonymous memory, named in a perf map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    CODE_BYTES = 128
};

__attribute__((noinline)) void compiled_ahead(void)
{
    for (volatile int i = 0; i < 100000; i++) {
    }
}

int main(void)
{
    char *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    fprintf(map, "%lx %x compiled just in time\n", (unsigned long)code, CODE_BYTES);
    fclose(map);
    memcpy(code, (const void *)compiled_ahead, CODE_BYTES);
    __builtin___clear_cache(code, code + CODE_BYTES);

    /* A recorder on a busy machine needs time to open this process's files. */
    sleep(1);
    while (clock() < CLOCKS_PER_SEC / 5) {
        compiled_ahead();
        ((void (*)(void))code)();
    }
    return 0;
}
