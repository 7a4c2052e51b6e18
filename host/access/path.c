#include "access/path.h"

/* The source of the only jump that leads to a node, or NO_ID. */
static uint32_t sole_jump(const struct flow_graph *graph, uint32_t node)
{
    uint32_t jump = graph->nodes.items[node].last_jump;
    bool is_sole = jump != NO_ID && graph->jumps.items[jump].earlier_jump == NO_ID;
    return is_sole ? graph->jumps.items[jump].source : NO_ID;
}

/* Whether the only jump to a node is the one that enters its loop, past the body, at the test. */
static bool is_test_of_loop(const struct flow_graph *graph, uint32_t node)
{
    uint32_t entry = sole_jump(graph, node);
    if (entry == NO_ID || entry > node || flow_graph_decode(graph, entry).flow != FLOW_JUMP)
        return false;
    uint32_t body = entry + 1;
    while (body < node && graph->nodes.items[body].last_jump == NO_ID)
        body++;
    uint32_t repeat = body < node ? sole_jump(graph, body) : NO_ID;
    return repeat != NO_ID && repeat >= node;
}

/*
 * The only instruction that can run before this one, or NO_ID. Entering a loop is left out, being
 * rare wherever many samples fall.
 */
static uint32_t sole_source(const struct flow_graph *graph, uint32_t index)
{
    const struct flow_node *node = &graph->nodes.items[index];
    if (!node->follows_previous)
        return sole_jump(graph, index);
    bool is_sole = node->last_jump == NO_ID || is_test_of_loop(graph, index);
    return is_sole && index > 0 ? index - 1 : NO_ID;
}

/* Appends what leads to `node`, the latest first. Returns the new count. */
static size_t walk_back(const struct flow_graph *graph, uint32_t node, struct instruction *steps,
                        size_t count, size_t limit)
{
    while (count < limit && (node = sole_source(graph, node)) != NO_ID) {
        steps[count] = flow_graph_decode(graph, node);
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
    uint32_t source = sole_jump(graph, head);
    if (source == NO_ID || source < head)
        return 0;
    steps[0] = flow_graph_decode(graph, source);
    return walk_back(graph, source, steps, 1, 3);
}

static size_t walk_onward(const struct flow_graph *graph, uint32_t node, struct instruction *steps)
{
    size_t count = 0;
    while (count < MAX_PATH_SIDE && node < graph->nodes.count) {
        const struct instruction *step = &steps[count];
        steps[count++] = flow_graph_decode(graph, node);
        if (step->flow != FLOW_ONWARD && step->flow != FLOW_JUMP)
            break;
        node = step->flow == FLOW_JUMP ? flow_graph_node(graph, step->target) : node + 1;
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

static bool walks_list(const struct flow_graph *graph, const struct path *path)
{
    if (path->stalled >= path->next)
        return false;
    const struct instruction *load = &path->steps[path->stalled];
    if (load->access != ACCESS_READ || load->moved == NO_REGISTER ||
        load->moved != load->operand.base || load->operand.index != NO_REGISTER)
        return false;
    for (const struct instruction *later = load + 1; later < path->steps + path->next; later++) {
        if (later->clobbers & register_bit(load->moved))
            return false;
    }
    instruction_list setters = {0};
    flow_graph_find_setters(graph, load->address, load->moved, &setters);
    bool feeds_itself = false;
    vec_each(setter, &setters)
        feeds_itself |= setter->address == load->address;
    vec_free(&setters);
    return feeds_itself;
}

struct path path_through(const struct flow_graph *graph, uint64_t address, struct arena *arena)
{
    uint32_t node = flow_graph_node(graph, address);
    if (node == NO_ID)
        return (struct path){.stalled = NO_STEP};
    struct instruction earlier[MAX_PATH_SIDE], steps[MAX_PATH_LENGTH] = {0};
    size_t next = walk_back(graph, node, earlier, 0, MAX_PATH_SIDE);
    if (!next)
        next = walk_round_loop(graph, node, earlier);
    for (size_t i = 0; i < next; i++)
        steps[i] = earlier[next - 1 - i];
    size_t count = next + walk_onward(graph, node, steps + next);

    struct instruction *kept = arena_alloc(arena, count * sizeof *kept);
    memcpy(kept, steps, count * sizeof *kept);
    struct path path = {kept, (uint8_t)count, (uint8_t)next, find_stalled(graph->arch, steps, next),
                        false};
    path.walks_list = walks_list(graph, &path);
    return path;
}
