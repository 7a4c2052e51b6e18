#include "profile/call_tree.h"

struct branch branch_of_row(const struct row_table *table, const struct row *row,
                            enum tree_kind kind)
{
    bool is_function = sort_keys_have(&table->query.keys, KEY_SYMBOL);
    struct branch branch = {.kind = kind, .frame = is_function ? row->frame : NULL};
    for (uint32_t id = row->first_node; id != NO_ID; id = table->nodes.items[id].next_in_row) {
        const struct node *node = &table->nodes.items[id];
        struct total total = kind == TREE_SELF_CALLERS ? node->self : node->total;
        if (total.samples && (kind == TREE_SELF_CALLERS || node->is_outermost)) {
            vec_push(&branch.members, (struct branch_member){id, node->frame, total});
            total_add(&branch.total, total);
        }
    }
    return branch;
}

struct expansion {
    const struct row_table *table;
    enum tree_kind kind;
    branch_list branches;
    struct id_map by_frame;
};

static void add_member(struct expansion *expansion, uint32_t node, struct total total)
{
    uint32_t frame = expansion->table->nodes.items[node].frame;
    uint32_t *index = id_map_at(&expansion->by_frame, frame);
    if (*index == NO_ID) {
        *index = (uint32_t)expansion->branches.count;
        vec_push(&expansion->branches,
                 (struct branch){.kind = expansion->kind,
                                 .frame = &expansion->table->profile->frames.items[frame]});
    }
    struct branch *branch = &expansion->branches.items[*index];
    vec_push(&branch->members, (struct branch_member){node, frame, total});
    total_add(&branch->total, total);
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
    const struct node *nodes = table->nodes.items;
    struct expansion expansion = {.table = table, .kind = branch->kind};
    vec_each(member, &branch->members) {
        const struct node *node = &nodes[member->node];
        if (!branch->frame) {
            add_member(&expansion, member->node, member->total);
        } else if (branch->kind == TREE_CALLEES) {
            for (uint32_t id = node->first_child; id != NO_ID; id = nodes[id].next_sibling)
                add_member(&expansion, id, nodes[id].total);
        } else if (node->parent != NO_ID) {
            add_member(&expansion, node->parent, member->total);
        }
    }
    id_map_free(&expansion.by_frame);

    vec_each(light, &expansion.branches) {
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
