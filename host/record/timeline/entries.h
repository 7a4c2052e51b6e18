/* Gathers the timeline's entries into records: see read/perf/timeline_format.h. */
#ifndef BAREPERF_RECORD_TIMELINE_ENTRIES_H
#define BAREPERF_RECORD_TIMELINE_ENTRIES_H

#include "base/names.h"
#include "read/perf/format.h"
#include "read/perf/timeline_format.h"
#include "write/records.h"

struct task_id {
    uint32_t pid, tid;
};

/* Set the first two, and leave the rest zeros. */
struct entries {
    struct record_sink *next;
    uint64_t event_id; /* any event's, since perf refuses an update without one */

    struct names names;
    size_t name_bytes;
    struct out body, record;
    struct task_id task;
    uint64_t time;
};

/* The operand for a name. It holds only for the next entry. */
uint64_t entries_name(struct entries *entries, const char *name, size_t length);
void entries_add(struct entries *entries, struct task_id task, enum timeline_tag tag, uint64_t time,
                 uint64_t a, uint64_t b);
/* Sends what has been added. */
void entries_flush(struct entries *entries);
/* Sends a record of another kind, at once. */
void entries_send_update(struct entries *entries, enum perf_update kind, const void *bytes,
                         size_t size);
void entries_free(struct entries *entries);

#endif
