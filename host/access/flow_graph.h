/* One function's instructions, and how control reaches each. Addresses are as linked. */
#ifndef BAREPERF_ACCESS_FLOW_GRAPH_H
#define BAREPERF_ACCESS_FLOW_GRAPH_H

#include "access/instruction.h"
#include "base/vec.h"

struct flow_node {
    uint32_t offset;
    uint32_t last_jump;    /* of those that lead here; or NO_ID */
    bool follows_previous; /* or, for the first node, a caller */
};

struct flow_jump {
    uint64_t target;
    uint32_t source;       /* a node */
    uint32_t earlier_jump; /* to the same target; or NO_ID */
};

/* `code` stays the caller's. */
struct flow_graph {
    enum arch arch;
    struct bytes code;
    uint64_t start;
    VEC(struct flow_node) nodes;
    VEC(struct flow_jump) jumps;
};

typedef VEC(struct instruction) instruction_list;

void flow_graph_build(struct flow_graph *graph, enum arch arch, struct bytes code, uint64_t start);
void flow_graph_free(struct flow_graph *graph);

/* NO_ID if no instruction starts there. */
uint32_t flow_graph_node(const struct flow_graph *graph, uint64_t address);
struct instruction flow_graph_decode(const struct flow_graph *graph, uint32_t node);

/*
 * Appends the instructions that may have been the last to set a register, on the way to `address`.
 * False if the value may also come from elsewhere: a caller, a callee, or too far away. The others
 * are appended all the same.
 */
bool flow_graph_find_setters(const struct flow_graph *graph, uint64_t address, unsigned number,
                             instruction_list *setters);

#endif
