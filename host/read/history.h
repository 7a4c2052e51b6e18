/*
 * Task names and address spaces as they change over time. With these apart from the samples,
 * samples can be read in any order, on any core.
 *
 * Add changes in order of time. Look-ups are safe from many threads while nothing is added.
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

struct version {
    uint64_t since;
    uint32_t value;
    uint32_t older; /* index, or NO_ID */
};

/* All zeros is an empty history. */
struct history {
    TABLE(struct object) objects;
    struct names names;
    /* Changes whenever an earlier answer may have: live users then drop what they cached. */
    uint64_t generation;

    struct id_map name_by_tid, space_by_pid; /* to the newest version */
    VEC(struct version) versions;
    VEC(struct address_space) spaces;
};

/* The id of the object so described. Strings are copied. */
uint32_t history_add_object(struct history *history, const struct object *object);
/* `offset` is that of `start` in the object: see enum object_kind. */
void history_map(struct history *history, uint64_t time, uint32_t pid, struct mapping mapping);
void history_name_task(struct history *history, uint64_t time, uint32_t tid, const char *name);
/* A new task takes its parent's name, and a new process a copy of its parent's maps. */
void history_fork(struct history *history, uint64_t time, uint32_t pid, uint32_t tid,
                  uint32_t parent_pid, uint32_t parent_tid);
/* The process starts again with no maps. */
void history_exec(struct history *history, uint64_t time, uint32_t pid);
/* One OBJECT_FIRMWARE over all kernel addresses. Returns its id. `build_id` may be NULL. */
uint32_t history_map_firmware(struct history *history, uint64_t time,
                              const struct build_id *build_id);
void history_free(struct history *history);

/* Each look-up narrows `valid` to a span of time over which its answer holds. */

/* NULL if the task never had a name. Before its first name, that name. */
const char *history_task_name(const struct history *history, uint32_t tid, uint64_t time,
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

#endif
