/* Applies the records that change maps and tasks to a history. */
#ifndef BAREPERF_READ_PERF_SIDEBAND_H
#define BAREPERF_READ_PERF_SIDEBAND_H

#include "read/history.h"
#include "read/perf/format.h"

/* The build ids that a file lists by path. All zeros is an empty list. */
struct perf_build_ids {
    struct names paths;
    VEC(struct build_id) by_path_id;
    bool has_digests;
};

/*
 * The path, to free(), under which that list holds an object's digest, in little-endian order.
 * Under the file's own path, perf would take it for a build id and refuse the file.
 */
char *perf_digest_key(const struct object *object);

/*
 * Takes one entry of the build-id feature, or a record of the pipe form: they are laid out alike.
 */
void perf_build_ids_add(struct perf_build_ids *ids, const struct perf_record *entry);
void perf_build_ids_free(struct perf_build_ids *ids);

enum {
    PERF_IDLE_TID = 0
};

static inline bool perf_is_sideband(uint32_t type)
{
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

/* What holds before any record: the idle task's name, and the kernel. `ids` may be NULL. */
void perf_sideband_begin(struct history *history, struct perf_build_ids *ids);
/* Ignores other records. False if the record is too short. */
bool perf_sideband_apply(struct history *history, struct perf_build_ids *ids,
                         const struct perf_record *record, uint64_t time);

#endif
