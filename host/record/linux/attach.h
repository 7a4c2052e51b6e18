/*
 * Opens events on running processes that may be making children, so that each task has them once.
 *
 * A new task inherits the events that its parent had at some moment of the fork, and the kernel
 * does not say which. So each task's events are opened between two markers, which are inherited
 * too and write a record whenever their task runs. A new task with the later marker has every
 * event, and one with neither has none and gets its own. If one has only the earlier marker, its
 * ancestor's events are closed, which takes the inherited copies away, and opened again.
 *
 * Starting the events later would race with forks too: a child that copies a stopped event just
 * then keeps it stopped, and may hand it back to its parent. So they run from their opening.
 * Sampling starts when they are connected to a ring, and counting at a first reading.
 */
#ifndef BAREPERF_RECORD_LINUX_ATTACH_H
#define BAREPERF_RECORD_LINUX_ATTACH_H

#include "record/linux/rings.h"

struct attacher {
    /* Opens the events, running, for a scope that has one task. */
    struct error *(*open)(void *context, const struct scope *scope);
    void (*close)(void *context, uint32_t tid);
    void *context;
    struct rings *rings; /* unused ones for every CPU, to borrow; or NULL */
};

/* For a scope with a selection. Tasks that this user may not measure are left out, with a warning.
 */
struct error *attach_to_selection(struct scope *scope, const struct attacher *attacher);

#endif
