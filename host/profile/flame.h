/* Stacks merged by function into one tree, as a flame graph draws them. */
#ifndef BAREPERF_PROFILE_FLAME_H
#define BAREPERF_PROFILE_FLAME_H

#include "profile/profile.h"

enum flame_kind {
    FLAME_USER,
    FLAME_KERNEL, /* of Linux; firmware counts as FLAME_USER */
    FLAME_TASK,
    FLAME_UNNAMED,
};

/* The names are the flame's own, so one tree can hold several profiles. */
struct flame_function {
    const char *name, *object;
    enum flame_kind kind;
    bool needs_object; /* since another object has a function of its name */
};

struct flame_node {
    uint32_t parent; /* NO_ID at a root; else below the node's own id */
    uint32_t function;
    uint32_t is_inlined;
    uint32_t depth;
};

/* All zeros is an empty tree, whose roots will be the tasks' names. */
struct flame {
    TABLE(struct flame_function) functions;
    TABLE(struct flame_node) nodes;
    struct names names;
};

/*
 * Adds a profile's stacks. Returns the node of each of its tallies, to free(). With `labels` from
 * functions_match(), the tree has those alone: no tasks, objects or marks of inlining.
 */
uint32_t *flame_add(struct flame *flame, const struct profile *profile, const char *const *labels);
/* Each node's inclusive total for one event, to free(). Call it after the last flame_add(). */
struct total *flame_totals(const struct flame *flame, const struct profile *profile,
                           const uint32_t *node_of_tally, uint32_t event);
/* The nodes depth first, with siblings by name, to free(). */
uint32_t *flame_order(const struct flame *flame);
void flame_free(struct flame *flame);

#endif
