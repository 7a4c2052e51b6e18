/* The instructions that certainly ran just before a sampled address, and that run just after it. */
#ifndef BAREPERF_ACCESS_PATH_H
#define BAREPERF_ACCESS_PATH_H

#include "access/flow_graph.h"
#include "base/arena.h"

enum {
    MAX_PATH_SIDE = 12,
    MAX_PATH_LENGTH = 2 * MAX_PATH_SIDE,
    NO_STEP = UINT8_MAX,
};

struct path {
    const struct instruction *steps;
    uint8_t count;
    uint8_t next;    /* the step at the sampled address, which has not run */
    uint8_t stalled; /* the access that a timer interrupt there was waiting for, or NO_STEP */
    bool walks_list; /* that access loads its own next base, which the sample still holds */
};

/* Empty if no instruction starts at `address`. */
struct path path_through(const struct flow_graph *graph, uint64_t address, struct arena *arena);

#endif
