/* What it takes to get the library into a program, and what can stand in the way. */
#ifndef BAREPERF_RECORD_HEAP_LAUNCH_H
#define BAREPERF_RECORD_HEAP_LAUNCH_H

#include "base/error.h"

/* "LD_PRELOAD=...", with what the variable already holds, to free(). */
struct error *heap_preload_setting(char **setting);

struct heap_obstacle {
    const char *reason; /* follows the program's name in a sentence; NULL if there is none */
    bool is_total;      /* nothing at all of its heap can be recorded */
};

/* A script, or a file that cannot be read, has none that is known. */
struct heap_obstacle heap_obstacle_of(const char *path);

#endif
