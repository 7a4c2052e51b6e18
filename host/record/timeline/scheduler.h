/*
 * What only the scheduler's tracepoints tell: who woke a task and when, each change of priority,
 * and which other programs had the CPU that a measured task wanted. They fire for the whole
 * machine, and only what concerns measured tasks goes into the file.
 */
#ifndef BAREPERF_RECORD_TIMELINE_SCHEDULER_H
#define BAREPERF_RECORD_TIMELINE_SCHEDULER_H

#include "record/linux/event.h"
#include "record/timeline/tasks.h"

struct scheduler;

/* Appends its events, which must stay the last. Fails, and appends none, if this user may not. */
struct error *scheduler_new(event_list *events, struct timeline_tasks *tasks,
                            struct entries *entries, struct scheduler **result);
void scheduler_free(struct scheduler *scheduler);

/* Whether the sample of the event at this index was its own. */
bool scheduler_take_sample(struct scheduler *scheduler, uint32_t event,
                           const struct perf_event_header *record);
/* Call these for a measured task, before its state changes. */
void scheduler_take_switch(struct scheduler *scheduler, const struct record_origin *origin,
                           bool is_out);
void scheduler_take_fork(struct scheduler *scheduler, const struct fork_record *fork);

#endif
