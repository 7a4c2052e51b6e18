/* Where the files in which a JIT compiler lists its code are looked for. */
#ifndef BAREPERF_SYMBOL_JIT_SEARCH_H
#define BAREPERF_SYMBOL_JIT_SEARCH_H

#include "symbol/symbolizer.h"

enum {
    MAX_JIT_MAP_BYTES = 1 << 30
};

/* A descriptor of the object's perf map, or -1. */
int search_jit_map(const struct recording *recording, const struct symbol_options *options,
                   const struct object *object);
/* Likewise of a jitdump file. */
int search_jit_dump(const struct recording *recording, const struct symbol_options *options,
                    const struct object *object);
/* Opens a regular file, but not through a link, which a container may aim at one of our files. */
int open_jit_map(const char *path);

#endif
