#include "c2c/code/path.h"

struct jump {
    uint64_t target;
    uint32_t source;
};

static struct instruction decode_at(const struct flow_graph *graph, size_t offset)
{
    struct bytes rest = {graph->code.data + offset, graph->code.size - offset};
    return instruction_decode(graph->arch, rest, graph->start + offset);
}

static struct instruction decode_node(const struct flow_graph *graph, uint32_t node)
{
    return decode_at(graph, graph->nodes.items[node].offset);
}

static uint32_t node_at(const struct flow_graph *graph, uint64_t address)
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

void flow_graph_build(struct flow_graph *graph, enum arch arch, struct bytes code, uint64_t start)
{
    *graph = (struct flow_graph){.arch = arch, .code = code, .start = start};
    VEC(struct jump) jumps = {0};
    bool follows = true; /* the entry, from a caller */
    for (size_t offset = 0; offset < code.size;) {
        struct instruction instruction = decode_at(graph, offset);
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            vec_push(&jumps, (struct jump){instruction.target, (uint32_t)graph->nodes.count});
        vec_push(&graph->nodes, (struct flow_node){(uint32_t)offset, NO_ID, 0, follows});
        follows = instruction.flow != FLOW_JUMP && instruction.flow != FLOW_END;
        offset += instruction.length;
    }
    vec_each(jump, &jumps) {
        uint32_t target = node_at(graph, jump->target);
        if (target != NO_ID) {
            graph->nodes.items[target].last_source = jump->source;
            graph->nodes.items[target].source_count++;
        }
    }
    vec_free(&jumps);
}

void flow_graph_free(struct flow_graph *graph)
{
    vec_free(&graph->nodes);
}

/* The only instruction that can run before this one, or NO_ID. */
static uint32_t sole_source(const struct flow_graph *graph, uint32_t index)
{
    const struct flow_node *node = &graph->nodes.items[index];
    if (node->source_count + node->follows_previous != 1)
        return NO_ID;
    return node->follows_previous ? index - 1 : node->last_source;
}

/* Appends what leads to `node`, the latest first. Returns the new count. */
static size_t walk_back(const struct flow_graph *graph, uint32_t node, struct instruction *steps,
                        size_t count, size_t limit)
{
    while (count < limit && (node = sole_source(graph, node)) != NO_ID) {
        steps[count] = decode_node(graph, node);
        if (steps[count].flow == FLOW_CALL)
            break;
        count++;
    }
    return count;
}

/*
 * A comparison with memory retires together with its branch, so its time shows at the head of the
 * loop. The loop may just have been entered instead, which is rare wherever many samples fall.
 */
static size_t walk_round_loop(const struct flow_graph *graph, uint32_t head,
                              struct instruction *steps)
{
    const struct flow_node *node = &graph->nodes.items[head];
    if (node->source_count != 1 || node->last_source < head)
        return 0;
    steps[0] = decode_node(graph, node->last_source);
    return walk_back(graph, node->last_source, steps, 1, 3);
}

static size_t walk_onward(const struct flow_graph *graph, uint32_t node, struct instruction *steps)
{
    size_t count = 0;
    while (count < MAX_PATH_SIDE && node < graph->nodes.count) {
        const struct instruction *step = &steps[count];
        steps[count++] = decode_node(graph, node);
        if (step->flow != FLOW_ONWARD && step->flow != FLOW_JUMP)
            break;
        node = step->flow == FLOW_JUMP ? node_at(graph, step->target) : node + 1;
    }
    return count;
}

/* The interrupt is taken once the slow instruction has retired, with at most a few quick ones. */
static uint8_t find_stalled(enum arch arch, const struct instruction *steps, size_t next)
{
    size_t reach = next && steps[next - 1].flow == FLOW_BRANCH ? 3 : 1;
    for (size_t back = 1; back <= MIN(reach, next); back++) {
        if (steps[next - back].access)
            return (uint8_t)(next - back);
    }
    /* An Arm core may abandon the instruction instead, and run it again afterwards. */
    return arch == ARCH_AARCH64 && steps[next].access ? (uint8_t)next : NO_STEP;
}

struct path flow_graph_path(const struct flow_graph *graph, uint64_t address, struct arena *arena)
{
    uint32_t node = node_at(graph, address);
    if (node == NO_ID)
        return (struct path){.stalled = NO_STEP};
    struct instruction earlier[MAX_PATH_SIDE], steps[MAX_PATH_LENGTH];
    size_t next = walk_back(graph, node, earlier, 0, MAX_PATH_SIDE);
    if (!next)
        next = walk_round_loop(graph, node, earlier);
    for (size_t i = 0; i < next; i++)
        steps[i] = earlier[next - 1 - i];
    size_t count = next + walk_onward(graph, node, steps + next);

    struct instruction *kept = arena_alloc(arena, count * sizeof *kept);
    memcpy(kept, steps, count * sizeof *kept);
    return (struct path){kept, (uint8_t)count, (uint8_t)next,
                         find_stalled(graph->arch, steps, next)};
}
