/* What a fuzz target is. docs/limits.md says how to run them. */
#ifndef BAREPERF_TESTS_FUZZ_H
#define BAREPERF_TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct fuzz_target {
    const char *name;
    /* Returns whether the parser made sense of the bytes, as it must of every generated seed. */
    bool (*run)(const uint8_t *data, size_t size);
};

/* Each program has its own list, which ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

/* Exits if there is no such target. */
const struct fuzz_target *fuzz_target_named(const char *name);

/* A promise that holds for any input. */
#define FUZZ_REQUIRE(condition)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);        \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#endif
