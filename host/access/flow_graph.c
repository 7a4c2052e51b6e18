#include "access/flow_graph.h"

enum {
    LONGEST_SEARCH = 512,
    X86_64_KEPT_BY_CALLS = 0xf0c8,      /* rbx, rbp, rsp and r12 to r15 */
    AARCH64_KEPT_BY_CALLS = 0x3ff80000, /* x19 to x29 */
};

static struct instruction decode_at(const struct flow_graph *graph, size_t offset)
{
    struct bytes rest = {graph->code.data + offset, graph->code.size - offset};
    return instruction_decode(graph->arch, rest, graph->start + offset);
}

struct instruction flow_graph_decode(const struct flow_graph *graph, uint32_t node)
{
    return decode_at(graph, graph->nodes.items[node].offset);
}

uint32_t flow_graph_node(const struct flow_graph *graph, uint64_t address)
{
    uint64_t offset = address - graph->start;
    for (size_t low = 0, high = graph->nodes.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (graph->nodes.items[middle].offset == offset)
            return (uint32_t)middle;
        if (graph->nodes.items[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return NO_ID;
}

/* The no-ops after a jump or a return only align what follows, so nothing runs through them. */
void flow_graph_build(struct flow_graph *graph, enum arch arch, struct bytes code, uint64_t start)
{
    *graph = (struct flow_graph){.arch = arch, .code = code, .start = start};
    bool follows = true;
    for (size_t offset = 0; offset < code.size;) {
        struct instruction instruction = decode_at(graph, offset);
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            vec_push(&graph->jumps,
                     (struct flow_jump){instruction.target, (uint32_t)graph->nodes.count, NO_ID});
        vec_push(&graph->nodes, (struct flow_node){(uint32_t)offset, NO_ID, follows});
        follows = instruction.flow != FLOW_JUMP && instruction.flow != FLOW_END &&
                  (follows || !instruction.is_no_op);
        offset += instruction.length;
    }
    vec_each(jump, &graph->jumps) {
        uint32_t target = flow_graph_node(graph, jump->target);
        if (target == NO_ID)
            continue;
        jump->earlier_jump = graph->nodes.items[target].last_jump;
        graph->nodes.items[target].last_jump = (uint32_t)(jump - graph->jumps.items);
        /* A no-op that is jumped to does run. */
        for (uint32_t node = target;
             node + 1 < graph->nodes.count && !graph->nodes.items[node + 1].follows_previous &&
             flow_graph_decode(graph, node).is_no_op;
             node++)
            graph->nodes.items[node + 1].follows_previous = true;
    }
}

void flow_graph_free(struct flow_graph *graph)
{
    vec_free(&graph->nodes);
    vec_free(&graph->jumps);
}

/* False if the node has no known source, or a caller among them. */
static bool push_sources(const struct flow_graph *graph, uint32_t index, id_list *pending)
{
    const struct flow_node *node = &graph->nodes.items[index];
    if (index == 0 || (!node->follows_previous && node->last_jump == NO_ID))
        return false;
    if (node->follows_previous)
        vec_push(pending, index - 1);
    for (uint32_t jump = node->last_jump; jump != NO_ID;
         jump = graph->jumps.items[jump].earlier_jump)
        vec_push(pending, graph->jumps.items[jump].source);
    return true;
}

bool flow_graph_find_setters(const struct flow_graph *graph, uint64_t address, unsigned number,
                             instruction_list *setters)
{
    uint64_t kept = graph->arch == ARCH_X86_64 ? X86_64_KEPT_BY_CALLS : AARCH64_KEPT_BY_CALLS;
    id_list pending = {0};
    struct id_map seen = {0};
    uint32_t first = flow_graph_node(graph, address);
    bool is_whole = first != NO_ID && push_sources(graph, first, &pending);
    while (pending.count) {
        uint32_t node = pending.items[--pending.count];
        uint32_t *mark = id_map_at(&seen, node);
        if (*mark != NO_ID)
            continue;
        *mark = node;
        struct instruction instruction = flow_graph_decode(graph, node);
        if (instruction.flow == FLOW_CALL && !(kept & register_bit(number)))
            is_whole = false;
        else if (instruction.clobbers & register_bit(number))
            vec_push(setters, instruction);
        else
            is_whole &= seen.count < LONGEST_SEARCH && push_sources(graph, node, &pending);
    }
    vec_free(&pending);
    id_map_free(&seen);
    return is_whole;
}
