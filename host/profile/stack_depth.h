/* For each task of a firmware: how deep its stack went, and by which calls. */
#ifndef BAREPERF_PROFILE_STACK_DEPTH_H
#define BAREPERF_PROFILE_STACK_DEPTH_H

#include "profile/sources.h"
#include "unwind/frame_sizes.h"

struct depth_frame {
    uint64_t address;
    uint64_t bytes;              /* or UNKNOWN_FRAME_SIZE */
    const char *function, *file; /* NULL if unknown */
    uint32_t line;
    bool was_interrupted; /* it did not call the frame before it */
};

struct task_depth {
    /* The key: a kernel may give a new task the id of one that has ended. */
    const char *task;
    uint64_t size; /* 0 if unknown */
    uint32_t tid, source;

    bool was_sampled, has_mark;
    uint64_t deepest, mark; /* bytes in use: at a sample, and by the kernel's high-water mark */
    /* Of the deepest sample. Inlined calls are part of their function's frame. */
    VEC(struct depth_frame) frames; /* from the leaf outwards */
    uint64_t bytes_in_no_frame;
    bool is_whole;
};

/* The most that either way of measuring has found. */
static inline uint64_t task_depth_most(const struct task_depth *depth)
{
    return MAX(depth->deepest, depth->mark);
}

struct stack_depths {
    TABLE(struct task_depth) tasks; /* the fullest stack first */
    struct names names;
};

/* The sources must outlive the result. After a failure too, call stack_depths_free(). */
struct error *stack_depths_find(struct stack_depths *depths, const source_list *sources);
void stack_depths_free(struct stack_depths *depths);

#endif
