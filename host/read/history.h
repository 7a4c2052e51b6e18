/*
 * Tasks and address spaces as they change over time. With these apart from the samples, samples can
 * be read in any order, on any core.
 *
 * Add changes in order of time. A look-up takes logarithmic time, and is safe from many threads
 * while nothing changes.
 */
#ifndef BAREPERF_READ_HISTORY_H
#define BAREPERF_READ_HISTORY_H

#include "base/names.h"
#include "base/table.h"
#include "read/address_space.h"
#include "read/object.h"
#include "read/sample.h"

/* Owns the maps of MODE_KERNEL. */
#define KERNEL_PID NO_ID

struct task {
    const char *name; /* NULL if it never had one */
    enum task_kind kind;
};

/* All that has had one id, as a task and as a process. */
struct id_history {
    uint32_t id;
    uint32_t tasks, spaces; /* lists in history.task_versions and history.space_versions */
    uint32_t pid;           /* of its newest task, or NO_ID */
    uint64_t ended;         /* when that task did, or UINT64_MAX */
};

/* All zeros is an empty history. */
struct history {
    TABLE(struct object) objects;
    struct names object_names; /* their paths and anchors */
    struct names names;
    /* Changes whenever an earlier answer may have: live users then drop what they cached. */
    uint64_t generation;

    VEC(struct id_history) ids;
    struct id_map index_of_id;
    version_pool task_versions, space_versions;
    struct names task_names;
    struct address_spaces spaces;
    struct id_map overlay_of_object; /* to a space */
    size_t size_after_expiry;
};

/* The id of the object so described. Strings are copied. */
uint32_t history_add_object(struct history *history, const struct object *object);
/* `offset` is that of `start` in the object: see enum object_kind. */
void history_map(struct history *history, uint64_t time, uint32_t pid, struct mapping mapping);
/*
 * From `time` on, the mapping takes the place of the object `under` wherever that is mapped,
 * however often it is mapped again. Not for a history that expires.
 */
void history_lay_over(struct history *history, uint32_t under, uint64_t time,
                      struct mapping mapping);
/* The name is copied. Interrupts have no history, since they are known by their numbers. */
void history_describe_task(struct history *history, uint64_t time, uint32_t tid, struct task task);
/* Leaves its kind as it was, or TASK_THREAD. */
void history_name_task(struct history *history, uint64_t time, uint32_t tid, const char *name);
/* A new task takes its parent's name, and a new process a copy of its parent's maps. */
void history_fork(struct history *history, uint64_t time, uint32_t pid, uint32_t tid,
                  uint32_t parent_pid, uint32_t parent_tid);
/* The task is alive, and keeps the maps of this process from expiring. */
void history_join(struct history *history, uint32_t pid, uint32_t tid);
/* The process starts again with no maps. */
void history_exec(struct history *history, uint64_t time, uint32_t pid);
/* Changes no answer, but lets the task expire, and its process once all of its tasks have. */
void history_exit(struct history *history, uint64_t time, uint32_t tid);
/* One OBJECT_FIRMWARE over all kernel addresses. Returns its id. `build_id` may be NULL. */
uint32_t history_map_firmware(struct history *history, uint64_t time,
                              const struct build_id *build_id);
/*
 * Lets go of what only times before `time` need. Call it freely: it acts, and returns true, only
 * when the history has doubled. Then the ids of spaces change, and the tasks' names and mappings
 * that look-ups gave are freed. Objects and their ids stay.
 */
bool history_expire(struct history *history, uint64_t time);
/*
 * Expires at once, and also drops the objects that nothing maps any more. The others get new ids,
 * and as their `first_pid` a process that is alive.
 */
void history_drop_unused_objects(struct history *history, uint64_t time);
/* How many records it holds, objects apart. */
size_t history_size(const struct history *history);
void history_free(struct history *history);

/* Each look-up narrows `valid` to a span of time over which its answer holds. */

/* Before a task's first description, that description. */
struct task history_task(const struct history *history, uint32_t tid, uint64_t time,
                         struct time_span *valid);
/* The id of the process's address space, or NO_ID. */
uint32_t history_space(const struct history *history, uint32_t pid, uint64_t time,
                       struct time_span *valid);
/* NULL if nothing is mapped there. `space` may be NO_ID. */
const struct mapping *history_mapping(const struct history *history, uint32_t space,
                                      uint64_t address, uint64_t time, struct time_span *valid);
/* history_space() and history_mapping() in one, for callers that cache nothing. */
const struct mapping *history_locate(const struct history *history, enum cpu_mode mode,
                                     uint32_t pid, uint64_t address, uint64_t time);

static inline const char *history_task_name(const struct history *history, uint32_t tid,
                                            uint64_t time, struct time_span *valid)
{
    return history_task(history, tid, time, valid).name;
}

#endif
