#include "profile/flame.h"

struct builder {
    struct flame *flame;
    const struct profile *profile;
    const char *const *labels;
    uint32_t *function_of_frame;
    /* A stack's node is remembered for the last root that it was seen under. */
    struct placed {
        uint32_t root_plus_two, node;
    } * placed;
    id_list pending;
};

static uint32_t add_function(struct flame *flame, struct flame_function function)
{
    function.name = names_add(&flame->names, function.name);
    function.object = names_add(&flame->names, function.object);
    return table_intern(&flame->functions, &function, offsetof(struct flame_function, kind));
}

static uint32_t add_frame(struct builder *builder, size_t id)
{
    const struct frame *frame = &builder->profile->frames.items[id];
    enum flame_kind kind = frame->is_named ? FLAME_USER : FLAME_UNNAMED;
    if (frame->is_kernel)
        kind = FLAME_KERNEL;
    if (builder->labels)
        return add_function(builder->flame,
                            (struct flame_function){builder->labels[id], "", kind, false});
    return add_function(builder->flame,
                        (struct flame_function){frame->function,
                                                builder->profile->objects.items[frame->object].name,
                                                kind, frame->function_in_object != NULL});
}

static uint32_t add_node(struct flame *flame, uint32_t parent, uint32_t function, bool is_inlined)
{
    struct flame_node node = {parent, function, is_inlined,
                              parent == NO_ID ? 0 : flame->nodes.items[parent].depth + 1};
    return table_intern(&flame->nodes, &node, offsetof(struct flame_node, depth));
}

static uint32_t add_stack(struct builder *builder, uint32_t root, uint32_t stack)
{
    const struct profile *profile = builder->profile;
    uint32_t mark = root + 2;
    for (; stack != NO_ID && builder->placed[stack].root_plus_two != mark;
         stack = profile->stacks.items[stack].parent)
        vec_push(&builder->pending, stack);
    uint32_t node = stack == NO_ID ? root : builder->placed[stack].node;
    while (builder->pending.count) {
        stack = builder->pending.items[--builder->pending.count];
        uint32_t function = builder->function_of_frame[profile->stacks.items[stack].frame];
        node = add_node(builder->flame, node, function,
                        !builder->labels && profile_leaf(profile, stack)->is_inlined);
        builder->placed[stack] = (struct placed){mark, node};
    }
    return node;
}

static uint32_t add_root(struct flame *flame, const struct context *context)
{
    return add_node(
        flame, NO_ID,
        add_function(flame, (struct flame_function){context->task, "", FLAME_TASK, false}), false);
}

uint32_t *flame_add(struct flame *flame, const struct profile *profile, const char *const *labels)
{
    struct builder builder = {
        .flame = flame,
        .profile = profile,
        .labels = labels,
        .function_of_frame = mem_array(uint32_t, profile->frames.count),
        .placed = mem_array(struct placed, profile->stacks.count),
    };
    for (size_t i = 0; i < profile->frames.count; i++)
        builder.function_of_frame[i] = add_frame(&builder, i);

    uint32_t *nodes = mem_array(uint32_t, profile->tallies.count);
    uint32_t context = NO_ID;
    uint32_t root = NO_ID;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        if (tally->context != context && !labels)
            root = add_root(flame, &profile->contexts.items[tally->context]);
        context = tally->context;
        nodes[i] = add_stack(&builder, root, tally->stack);
    }
    free(builder.function_of_frame);
    free(builder.placed);
    vec_free(&builder.pending);
    return nodes;
}

struct total *flame_totals(const struct flame *flame, const struct profile *profile,
                           const uint32_t *node_of_tally, uint32_t event)
{
    struct total *totals = mem_array(struct total, flame->nodes.count);
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        if (profile->contexts.items[tally->context].event == event)
            total_add(&totals[node_of_tally[i]], tally->total);
    }
    for (size_t node = flame->nodes.count; node-- > 0;) {
        if (flame->nodes.items[node].parent != NO_ID)
            total_add(&totals[flame->nodes.items[node].parent], totals[node]);
    }
    return totals;
}

static int compare_functions(const void *left, const void *right, void *functions)
{
    const struct flame_function *a = (struct flame_function *)functions + *(const uint32_t *)left;
    const struct flame_function *b = (struct flame_function *)functions + *(const uint32_t *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->object, b->object);
}

/* A counting sort, since nodes far outnumber functions. */
static uint32_t *nodes_by_name(const struct flame *flame)
{
    size_t function_count = flame->functions.count;
    uint32_t *functions = mem_array(uint32_t, function_count);
    for (uint32_t i = 0; i < function_count; i++)
        functions[i] = i;
    qsort_r(functions, function_count, sizeof *functions, compare_functions,
            flame->functions.items);

    uint32_t *next_place = mem_array(uint32_t, function_count);
    vec_each(node, &flame->nodes)
        next_place[node->function]++;
    for (uint32_t i = 0, start = 0; i < function_count; i++) {
        uint32_t uses = next_place[functions[i]];
        next_place[functions[i]] = start;
        start += uses;
    }
    uint32_t *nodes = mem_array(uint32_t, flame->nodes.count);
    for (uint32_t i = 0; i < flame->nodes.count; i++)
        nodes[next_place[flame->nodes.items[i].function]++] = i;
    free(functions);
    free(next_place);
    return nodes;
}

uint32_t *flame_order(const struct flame *flame)
{
    size_t count = flame->nodes.count;
    const struct flame_node *nodes = flame->nodes.items;
    struct extent {
        uint32_t descendants, used, place;
    } *extents = mem_array(struct extent, count);
    for (size_t i = count; i-- > 0;) {
        if (nodes[i].parent != NO_ID)
            extents[nodes[i].parent].descendants += extents[i].descendants + 1;
    }
    /* Each node takes the next free places among its parent's descendants. */
    uint32_t *order = nodes_by_name(flame);
    uint32_t used_by_roots = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t parent = nodes[order[i]].parent;
        uint32_t *used = parent == NO_ID ? &used_by_roots : &extents[parent].used;
        extents[order[i]].place = *used;
        *used += extents[order[i]].descendants + 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i].parent != NO_ID)
            extents[i].place += extents[nodes[i].parent].place + 1;
        order[extents[i].place] = i;
    }
    free(extents);
    return order;
}

void flame_free(struct flame *flame)
{
    table_free(&flame->functions);
    table_free(&flame->nodes);
    names_free(&flame->names);
}
