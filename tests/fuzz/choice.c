#include "fuzz.h"

#include <string.h>

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++) {
        if (name && strcmp(target->name, name) == 0)
            return target;
    }
    (void)fprintf(stderr, "choose a target:");
    for (const struct fuzz_target *target = fuzz_targets; target->name; target++)
        (void)fprintf(stderr, " %s", target->name);
    (void)fprintf(stderr, "\n");
    exit(2);
}
