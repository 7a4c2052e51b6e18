/*
 * The callers or the callees of a row, expanded one level at a time.
 *
 * Every call of a recursive function starts a path, which ends where it meets the function again.
 * A branch counts a sample once, however often the stack holds its path. So the branches of such a
 * row may add up to more than their parent.
 */
#ifndef BAREPERF_PROFILE_CALL_TREE_H
#define BAREPERF_PROFILE_CALL_TREE_H

#include "profile/query.h"

enum tree_kind {
    TREE_CALLEES,      /* what the row calls; the root holds its inclusive total */
    TREE_CALLERS,      /* what calls the row, for its inclusive total */
    TREE_SELF_CALLERS, /* what calls the row, for its own samples */
};

/* One place where a path occurs. */
struct branch_member {
    uint32_t node;      /* where it has got to */
    uint32_t innermost; /* the node whose samples it stands for */
    uint32_t place;     /* of that node */
};

struct branch {
    enum tree_kind kind;
    const struct row *row;
    const struct frame *frame; /* NULL for a row that is no one function */
    const char *label;         /* with its object, if a branch beside it has the same name */
    bool is_recursion;         /* the row again, so the path ends here */
    struct total total;
    VEC(struct branch_member) members;
};

typedef VEC(struct branch) branch_list;

struct branch branch_of_row(const struct row_table *table, const struct row *row,
                            enum tree_kind kind);
bool branch_has_more(const struct row_table *table, const struct branch *branch);
/* The next level, the heaviest first, without branches whose period is under `least_period`. */
branch_list branch_expand(const struct row_table *table, const struct branch *branch,
                          uint64_t least_period);
void branch_free(struct branch *branch);
void branch_list_free(branch_list *branches);

struct tree_level {
    branch_list branches;
    size_t next;
    uint64_t parent_period;
};

/* A whole tree, depth first, with no recursion however deep the stacks are. */
struct tree_walk {
    const struct row_table *table;
    uint64_t least_period;
    VEC(struct tree_level) levels;
};

struct tree_step {
    const struct frame *frame;
    const char *label;
    struct total total;
    uint32_t node;         /* if it stands for only one; else NO_ID */
    size_t depth;          /* 1 next to the row */
    bool is_last, is_only; /* among the branches shown beside it */
    bool is_all_of_parent;
    bool is_recursion;
};

void tree_walk_begin(struct tree_walk *walk, const struct row_table *table, const struct row *row,
                     enum tree_kind kind, uint64_t least_period);
/* Call it until it returns false, which frees the walk. */
bool tree_walk_next(struct tree_walk *walk, struct tree_step *step);
/* Leaves out what lies under the last step. Returns whether there was anything. */
bool tree_walk_skip(struct tree_walk *walk);

#endif
