/* The instructions that certainly ran just before a sampled address, and that run just after it. */
#ifndef BAREPERF_C2C_CODE_PATH_H
#define BAREPERF_C2C_CODE_PATH_H

#include "base/arena.h"
#include "base/vec.h"
#include "c2c/code/instruction.h"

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
};

/* An instruction, and how control reaches it. */
struct flow_node {
    uint32_t offset;
    uint32_t last_source; /* the index of the last instruction that jumps here */
    uint32_t source_count;
    bool follows_previous;
};

/* One function. `code` stays the caller's. */
struct flow_graph {
    enum arch arch;
    struct bytes code;
    uint64_t start; /* as linked */
    VEC(struct flow_node) nodes;
};

void flow_graph_build(struct flow_graph *graph, enum arch arch, struct bytes code, uint64_t start);
void flow_graph_free(struct flow_graph *graph);

/* Empty if no instruction starts at `address`. */
struct path flow_graph_path(const struct flow_graph *graph, uint64_t address, struct arena *arena);

#endif
