/* What the parts of the timeline know about each task. */
#ifndef BAREPERF_RECORD_TIMELINE_TASKS_H
#define BAREPERF_RECORD_TIMELINE_TASKS_H

#include "base/table.h"
#include "record/timeline/entries.h"
#include "record/timeline/wait_cause.h"

enum {
    TASK_NAME_SIZE = 16
};

struct timeline_task {
    uint32_t tid, pid; /* the pid is NO_ID until it is known */
    bool is_measured, is_running;
    uint32_t told_priority; /* 0 if none has been */
    uint64_t block_time;    /* of the wait that it is in, or 0 */
    uint64_t ready_time;    /* since when it has wanted a CPU, or 0 */

    /* What was seen of its wait from outside. That stands only if the wait lasted until then. */
    struct wait_cause cause;
    uint64_t cause_time, holder_time; /* when it was seen; 0 if it was not, or has been told */
    uint32_t holder;
    bool is_listed; /* as unsettled, by the stage */

    /* Without tracepoints. */
    uint64_t priority_due, priority_interval;

    /* With them. */
    bool was_woken_early; /* on its way to a wait, by `early_waker` */
    uint32_t early_waker;
    char told_name[TASK_NAME_SIZE]; /* if it is not measured */
};

struct timeline_tasks {
    TABLE(struct timeline_task) table;
    bool measures_all;
};

/* The result lasts until the next call. */
static inline struct timeline_task *timeline_task(struct timeline_tasks *tasks, uint32_t tid)
{
    struct timeline_task fresh = {.tid = tid, .pid = NO_ID, .is_measured = tasks->measures_all};
    uint32_t index = table_intern(&tasks->table, &fresh, sizeof tid);
    return &tasks->table.items[index];
}

static inline struct task_id task_id_of(const struct timeline_task *task)
{
    return (struct task_id){task->pid, task->tid};
}

/* `priority` is the kernel's own number. */
static inline void task_tell_priority(struct timeline_task *task, struct entries *entries,
                                      uint64_t time, int32_t priority)
{
    /* One more than the entry's operand, so that SCHED_DEADLINE differs from "not told". */
    uint32_t told = (uint32_t)(priority + 2);
    if (task->told_priority != told)
        entries_add(entries, task_id_of(task), TIMELINE_PRIORITY, time, told - 1, 0);
    task->told_priority = told;
}

#endif
