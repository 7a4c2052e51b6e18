/* Opens one event for every task and CPU of a scope. */
#ifndef BAREPERF_RECORD_LINUX_DESCRIPTORS_H
#define BAREPERF_RECORD_LINUX_DESCRIPTORS_H

#include "record/linux/event.h"
#include "record/linux/scope.h"

struct descriptor {
    int file;
    uint32_t tid, cpu; /* NO_ID: any */
    uint32_t part;
};

typedef VEC(struct descriptor) descriptor_list;

/* How often to open everything again because the scope gained threads meanwhile. */
enum {
    MAX_ATTACH_ATTEMPTS = 4
};

/*
 * Opens the event, stopped unless it `opens_running`, in the group of `leader` unless that is NULL.
 * Without privilege, it drops the kernel's part if something true is left, and sets omits_kernel.
 * After a failure nothing is open, and the error says why without naming the event. A scope with a
 * selection is opened a task at a time, into one list: see attach.h.
 */
struct error *descriptors_open(descriptor_list *descriptors, struct linux_event *event,
                               const struct scope *scope, bool is_per_cpu,
                               const descriptor_list *leader);
void descriptors_close(descriptor_list *descriptors);
void descriptors_close_task(descriptor_list *descriptors, uint32_t tid);
void descriptors_enable(const descriptor_list *descriptors, bool is_enabled);

/* Says why perf_event_open gave the errno `failure`, and what to do about it. */
NEVER_NULL struct error *event_open_failure(const struct linux_event *event, uint32_t tid,
                                            int failure);
/* Whether the event is about scheduling, and the kernel's own count of it is out of reach. */
bool event_needs_switch_records(const struct linux_event *event);

#endif
