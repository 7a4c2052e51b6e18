/* Runs FUZZ_TARGET on files, with any compiler, and prints which of them it made sense of. */
#include "fuzz.h"

#include <sys/stat.h>

int main(int count, char **paths)
{
    const struct fuzz_target *target = fuzz_target_named(getenv("FUZZ_TARGET"));
    for (int i = 1; i < count; i++) {
        struct stat status;
        FILE *file = fopen(paths[i], "rb");
        FUZZ_REQUIRE(file && fstat(fileno(file), &status) == 0);
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size ? size : 1);
        FUZZ_REQUIRE(data && fread(data, 1, size, file) == size && fclose(file) == 0);
        (void)printf("%s: ", paths[i]);
        (void)fflush(stdout);
        (void)printf("%s\n", target->run(data, size) ? "accepted" : "refused");
        free(data);
    }
    return 0;
}
