#include "profile/call_tree.h"

#include "base/sort.h"

/* A member whose samples lie within another's adds nothing. */
static void sum_members(const struct row_table *table, struct branch *branch)
{
    bool may_nest = branch->row->recurs && branch->kind != TREE_SELF_CALLERS;
    if (may_nest)
        vec_sort_by(&branch->members, place);
    uint32_t counted_end = 0;
    vec_each(member, &branch->members) {
        const struct node *node = &table->nodes.items[member->innermost];
        if (may_nest && node->place < counted_end)
            continue;
        total_add(&branch->total, branch->kind == TREE_SELF_CALLERS ? node->self : node->total);
        counted_end = node->end;
    }
}

static void keep_outermost(const struct row_table *table, struct branch *branch)
{
    size_t kept = 0;
    uint32_t end = 0;
    vec_each(member, &branch->members) {
        if (member->place >= end) {
            end = table->nodes.items[member->node].end;
            branch->members.items[kept++] = *member;
        }
    }
    branch->members.count = kept;
}

/* A row such as a task or an object is in a stack many times without calling itself. */
static bool rows_are_code(const struct row_table *table)
{
    return sort_keys_have(&table->query.keys, KEY_SYMBOL) ||
           sort_keys_have(&table->query.keys, KEY_SRCLINE);
}

struct branch branch_of_row(const struct row_table *table, const struct row *row,
                            enum tree_kind kind)
{
    bool is_function = sort_keys_have(&table->query.keys, KEY_SYMBOL);
    struct branch branch = {.kind = kind, .row = row, .frame = is_function ? row->frame : NULL};
    for (uint32_t id = row->first_node; id != NO_ID; id = table->nodes.items[id].next_in_row) {
        const struct node *node = &table->nodes.items[id];
        if ((kind == TREE_SELF_CALLERS ? node->self : node->total).samples)
            vec_push(&branch.members, (struct branch_member){id, id, node->place});
    }
    sum_members(table, &branch);
    if (row->recurs && kind != TREE_SELF_CALLERS && !rows_are_code(table))
        keep_outermost(table, &branch);
    return branch;
}

bool branch_has_more(const struct row_table *table, const struct branch *branch)
{
    if (branch->is_recursion)
        return false;
    vec_each(member, &branch->members) {
        const struct node *node = &table->nodes.items[member->node];
        if (!branch->frame ||
            (branch->kind == TREE_CALLEES ? node->first_child : node->parent) != NO_ID)
            return true;
    }
    return false;
}

struct expansion {
    const struct row_table *table;
    const struct branch *parent;
    bool ends_at_row;
    branch_list branches;
    struct id_map by_frame;
};

static void add_member(struct expansion *expansion, uint32_t node, uint32_t innermost)
{
    const struct row_table *table = expansion->table;
    const struct branch *parent = expansion->parent;
    const struct node *nodes = table->nodes.items;
    uint32_t *index = id_map_at(&expansion->by_frame, nodes[node].frame);
    if (*index == NO_ID) {
        *index = (uint32_t)expansion->branches.count;
        bool is_row = &table->rows.items[nodes[node].row] == parent->row;
        vec_push(&expansion->branches,
                 (struct branch){.kind = parent->kind,
                                 .row = parent->row,
                                 .frame = &table->profile->frames.items[nodes[node].frame],
                                 .is_recursion = is_row && expansion->ends_at_row});
    }
    vec_push(&expansion->branches.items[*index].members,
             (struct branch_member){node, innermost, nodes[innermost].place});
}

static int heaviest_first(const void *left, const void *right)
{
    const struct branch *a = left;
    const struct branch *b = right;
    if (a->total.period != b->total.period)
        return COMPARE(b->total.period, a->total.period);
    int order = strcmp(a->frame->function, b->frame->function);
    return order ? order : COMPARE(a->frame, b->frame);
}

static void label_branches(branch_list *branches)
{
    vec_each(branch, branches) {
        const struct frame *frame = branch->frame;
        branch->label = frame->function;
        for (size_t i = 0; frame->function_in_object && i < branches->count; i++) {
            if (frames_differ_in_object_alone(frame, branches->items[i].frame))
                branch->label = frame->function_in_object;
        }
    }
}

branch_list branch_expand(const struct row_table *table, const struct branch *branch,
                          uint64_t least_period)
{
    if (branch->is_recursion)
        return (branch_list){0};
    const struct node *nodes = table->nodes.items;
    struct expansion expansion = {
        .table = table,
        .parent = branch,
        .ends_at_row = branch->frame && branch->kind != TREE_SELF_CALLERS && rows_are_code(table),
    };
    vec_each(member, &branch->members) {
        const struct node *node = &nodes[member->node];
        if (!branch->frame) {
            add_member(&expansion, member->node, member->innermost);
        } else if (branch->kind == TREE_CALLEES) {
            for (uint32_t id = node->first_child; id != NO_ID; id = nodes[id].next_sibling)
                add_member(&expansion, id, id);
        } else if (node->parent != NO_ID) {
            add_member(&expansion, node->parent, member->innermost);
        }
    }
    id_map_free(&expansion.by_frame);

    vec_each(light, &expansion.branches) {
        sum_members(table, light);
        if (light->total.period < least_period)
            branch_free(light);
    }
    vec_keep(heavy, &expansion.branches, heavy->members.count);
    vec_sort(&expansion.branches, heaviest_first);
    label_branches(&expansion.branches);
    return expansion.branches;
}

void branch_free(struct branch *branch)
{
    vec_free(&branch->members);
}

void branch_list_free(branch_list *branches)
{
    vec_each(branch, branches)
        branch_free(branch);
    vec_free(branches);
}

static void enter(struct tree_walk *walk, const struct branch *branch)
{
    struct tree_level level = {.parent_period = branch->total.period};
    if (branch->total.period >= walk->least_period)
        level.branches = branch_expand(walk->table, branch, walk->least_period);
    vec_push(&walk->levels, level);
}

void tree_walk_begin(struct tree_walk *walk, const struct row_table *table, const struct row *row,
                     enum tree_kind kind, uint64_t least_period)
{
    *walk = (struct tree_walk){.table = table, .least_period = least_period};
    struct branch root = branch_of_row(table, row, kind);
    enter(walk, &root);
    branch_free(&root);
}

bool tree_walk_next(struct tree_walk *walk, struct tree_step *step)
{
    for (; walk->levels.count; walk->levels.count--) {
        struct tree_level *level = vec_last(&walk->levels);
        if (level->next < level->branches.count) {
            const struct branch *branch = &level->branches.items[level->next++];
            *step = (struct tree_step){
                .frame = branch->frame,
                .label = branch->label,
                .total = branch->total,
                .node = branch->members.count == 1 ? branch->members.items[0].node : NO_ID,
                .depth = walk->levels.count,
                .is_last = level->next == level->branches.count,
                .is_only = level->branches.count == 1,
                .is_all_of_parent = branch->total.period == level->parent_period,
                .is_recursion = branch->is_recursion,
            };
            enter(walk, branch);
            return true;
        }
        branch_list_free(&level->branches);
    }
    vec_free(&walk->levels);
    return false;
}

bool tree_walk_skip(struct tree_walk *walk)
{
    struct tree_level *level = vec_last(&walk->levels);
    level->next = level->branches.count;
    return level->branches.count;
}
