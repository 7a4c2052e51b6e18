#include "profile/query.h"

#include "base/sort.h"

/* The members of a context, or of a frame, that the keys look at. The rest are zero. */
struct context_key {
    const char *task;
    uint32_t pid, tid, cpu, section;
};

struct frame_key {
    const char *object, *function, *file;
    uint64_t line;
};

struct grouped_tally {
    uint32_t group, tally;
};

/*
 * An id that holds only while `group` is the one being built, which saves clearing between groups.
 */
struct group_id {
    uint32_t group_plus_one, id;
};

struct table_maker {
    struct row_table *table;
    TABLE(struct frame_key) keys;
    VEC(struct group_id) row_of_key;
    uint32_t *key_plus_one_of_frame;
    struct group_id *node_of_stack;
    uint32_t group;
    const struct context *context;
    id_list pending;
};

static uint32_t key_of_frame(struct table_maker *maker, uint32_t frame_id)
{
    uint32_t *known = &maker->key_plus_one_of_frame[frame_id];
    if (*known)
        return *known - 1;
    const struct profile *profile = maker->table->profile;
    const struct sort_keys *keys = &maker->table->query.keys;
    const struct frame *frame = &profile->frames.items[frame_id];
    bool by_line = sort_keys_have(keys, KEY_SRCLINE);
    struct frame_key key = {
        .object = sort_keys_have(keys, KEY_DSO) ? profile->objects.items[frame->object].path : NULL,
        .function = sort_keys_have(keys, KEY_SYMBOL) ? frame_label(maker->table, frame) : NULL,
        .file = by_line ? frame->file : NULL,
        .line = by_line ? frame->line : 0,
    };
    *known = table_intern(&maker->keys, &key, sizeof key) + 1;
    if (*known > maker->row_of_key.count)
        vec_push(&maker->row_of_key, (struct group_id){0});
    return *known - 1;
}

typedef TABLE(struct context_key) context_keys;

/* NO_ID if the query leaves the context out. */
static uint32_t group_of(context_keys *groups, const struct query *query,
                         const struct context *context)
{
    struct context_key key = {
        .task = sort_keys_have(&query->keys, KEY_COMM) ? context->task : NULL,
        .pid = sort_keys_have(&query->keys, KEY_PID) ? context->pid : 0,
        .tid = sort_keys_have(&query->keys, KEY_TID) ? context->tid : 0,
        .cpu = sort_keys_have(&query->keys, KEY_CPU) ? context->cpu : 0,
        .section = sort_keys_have(&query->keys, KEY_SECTION) ? context->section : 0,
    };
    if (query->omits_idle && context->kind == TASK_IDLE)
        return NO_ID;
    return filter_admits_context(&query->filter, context) ? table_intern(groups, &key, sizeof key)
                                                          : NO_ID;
}

/* Tallies are in order of event, so a query need not visit those of the others. */
static uint32_t first_tally_of(const struct profile *profile, uint32_t event)
{
    size_t low = 0;
    for (size_t high = profile->tallies.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (profile->contexts.items[profile->tallies.items[middle].context].event < event)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static uint32_t row_for(struct table_maker *maker, uint32_t frame_id)
{
    struct row_table *table = maker->table;
    const struct frame *frame = &table->profile->frames.items[frame_id];
    uint32_t key = key_of_frame(maker, frame_id);
    struct group_id *row = &maker->row_of_key.items[key];
    if (row->group_plus_one != maker->group + 1) {
        *row = (struct group_id){maker->group + 1, (uint32_t)table->rows.count};
        vec_push(&table->rows, (struct row){.context = maker->context,
                                            .frame = frame,
                                            .is_inlined = true,
                                            .first_node = NO_ID});
    }
    table->rows.items[row->id].is_inlined &= frame->is_inlined;
    return row->id;
}

static uint32_t node_for(struct table_maker *maker, uint32_t stack)
{
    struct row_table *table = maker->table;
    const struct stack *stacks = table->profile->stacks.items;
    maker->pending.count = 0;
    for (; stack != NO_ID && maker->node_of_stack[stack].group_plus_one != maker->group + 1;
         stack = stacks[stack].parent)
        vec_push(&maker->pending, stack);

    uint32_t parent = stack == NO_ID ? NO_ID : maker->node_of_stack[stack].id;
    while (maker->pending.count) {
        stack = maker->pending.items[--maker->pending.count];
        uint32_t id = (uint32_t)table->nodes.count;
        uint32_t row = row_for(maker, stacks[stack].frame);
        struct node node = {
            .parent = parent,
            .first_child = NO_ID,
            .next_sibling = parent == NO_ID ? NO_ID : table->nodes.items[parent].first_child,
            .frame = stacks[stack].frame,
            .row = row,
            .next_in_row = table->rows.items[row].first_node,
        };
        if (parent != NO_ID)
            table->nodes.items[parent].first_child = id;
        table->rows.items[row].first_node = id;
        vec_push(&table->nodes, node);
        maker->node_of_stack[stack] = (struct group_id){maker->group + 1, id};
        parent = id;
    }
    return parent;
}

static void add_tallies(struct table_maker *maker)
{
    struct row_table *table = maker->table;
    const struct profile *profile = table->profile;
    bool *admitted = filter_admitted_stacks(&table->query.filter, profile);
    VEC(struct grouped_tally) wanted = {0};
    context_keys groups = {0};
    uint32_t first = first_tally_of(profile, table->query.event);
    for (uint32_t i = first, group = NO_ID; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        const struct context *context = &profile->contexts.items[tally->context];
        if (context->event != table->query.event)
            break;
        if (i == first || tally->context != tally[-1].context)
            group = group_of(&groups, &table->query, context);
        if (group != NO_ID && (!admitted || admitted[tally->stack]))
            vec_push(&wanted, (struct grouped_tally){group, i});
    }
    vec_sort_by(&wanted, group);

    bool by_line = sort_keys_have(&table->query.keys, KEY_SRCLINE);
    vec_each(entry, &wanted) {
        const struct tally *tally = &profile->tallies.items[entry->tally];
        maker->group = entry->group;
        maker->context = &profile->contexts.items[tally->context];
        uint32_t leaf = node_for(maker, tally->stack);
        uint32_t owner =
            by_line ? leaf : node_for(maker, profile_real_stack(profile, tally->stack));
        total_add(&table->nodes.items[leaf].ended, tally->total);
        total_add(&table->nodes.items[owner].self, tally->total);
        total_add(&table->total, tally->total);
    }
    vec_free(&wanted);
    free(admitted);
    table_free(&groups);
}

/* Walks one root's tree, keeping for each row how many of its nodes are on the path. */
static void sum_tree(struct row_table *table, uint32_t id, uint32_t *on_path, uint32_t *next_place)
{
    struct node *nodes = table->nodes.items;
    while (id != NO_ID) {
        struct row *row = &table->rows.items[nodes[id].row];
        nodes[id].place = (*next_place)++;
        total_add(&row->self, nodes[id].self);
        if (on_path[nodes[id].row]++ == 0)
            total_add(&row->children, nodes[id].total);
        else
            row->recurs = true;
        uint32_t next = nodes[id].first_child;
        for (; next == NO_ID && id != NO_ID; id = nodes[id].parent) {
            on_path[nodes[id].row]--;
            nodes[id].end = *next_place;
            next = nodes[id].next_sibling;
        }
        id = next;
    }
}

static void sum_rows(struct row_table *table)
{
    for (size_t i = table->nodes.count; i-- > 0;) {
        struct node *node = &table->nodes.items[i];
        total_add(&node->total, node->ended);
        if (node->parent != NO_ID)
            total_add(&table->nodes.items[node->parent].total, node->total);
    }
    uint32_t *on_path = mem_array(uint32_t, table->rows.count);
    uint32_t next_place = 0;
    for (uint32_t id = 0; id < table->nodes.count; id++) {
        if (table->nodes.items[id].parent == NO_ID)
            sum_tree(table, id, on_path, &next_place);
    }
    free(on_path);
}

static int by_own_period(const void *left, const void *right, void *table)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->self.period != b->self.period ? COMPARE(b->self.period, a->self.period)
           : a->children.period != b->children.period
               ? COMPARE(b->children.period, a->children.period)
               : row_compare_keys(table, a, b);
}

static void sort_rows(struct row_table *table)
{
    if (table->rows.count > 1)
        qsort_r(table->rows.items, table->rows.count, sizeof(struct row), by_own_period, table);
    uint32_t *new_ids = mem_array(uint32_t, table->rows.count);
    for (uint32_t i = 0; i < table->rows.count; i++)
        new_ids[table->nodes.items[table->rows.items[i].first_node].row] = i;
    vec_each(node, &table->nodes)
        node->row = new_ids[node->row];
    free(new_ids);
}

void query_run(struct row_table *table, const struct profile *profile, const struct query *query)
{
    *table = (struct row_table){.profile = profile, .query = *query};
    struct table_maker maker = {.table = table};
    maker.key_plus_one_of_frame = mem_array(uint32_t, profile->frames.count);
    maker.node_of_stack = mem_array(struct group_id, profile->stacks.count);
    add_tallies(&maker);
    free(maker.key_plus_one_of_frame);
    table_free(&maker.keys);
    vec_free(&maker.row_of_key);
    free(maker.node_of_stack);
    vec_free(&maker.pending);
    sum_rows(table);
    sort_rows(table);
}

void row_table_free(struct row_table *table)
{
    vec_free(&table->rows);
    vec_free(&table->nodes);
}

struct ranked_row {
    uint64_t shortfall; /* sorts the largest first */
    uint64_t row;
};

uint32_t *row_table_by_children(const struct row_table *table)
{
    VEC(struct ranked_row) ranked = {0};
    vec_each(row, &table->rows)
        vec_push(&ranked, (struct ranked_row){~row->children.period, ranked.count});
    vec_sort_by(&ranked, shortfall);
    uint32_t *order = mem_array(uint32_t, ranked.count);
    for (size_t i = 0; i < ranked.count; i++)
        order[i] = (uint32_t)ranked.items[i].row;
    vec_free(&ranked);
    return order;
}
