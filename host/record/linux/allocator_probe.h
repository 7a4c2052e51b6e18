/*
 * The event mem-alloc: uprobes on malloc and its kin, joined in one tracepoint. The uprobe PMU
 * would need no tracefs, but with it a measured program can no longer fork.
 */
#ifndef BAREPERF_RECORD_LINUX_ALLOCATOR_PROBE_H
#define BAREPERF_RECORD_LINUX_ALLOCATOR_PROBE_H

#include "record/linux/event.h"
#include "record/linux/scope.h"

/* Whether this user may place probes, given the path of tracefs. */
struct error *allocator_probe_check(const char *root);
/* Finds the scope's allocators, and sets the event's tracepoint. Does nothing a second time. */
struct error *allocator_probe_place(struct linux_event *event, const struct scope *scope);
/* Once the event is closed. */
void allocator_probe_remove(const struct linux_event *event);

#endif
