/* Reads the records that heap_format.h describes. */
#ifndef BAREPERF_READ_PERF_HEAP_RECORDS_H
#define BAREPERF_READ_PERF_HEAP_RECORDS_H

#include "read/perf/format.h"
#include "read/recording.h"

struct heap_call {
    uint64_t address;
    uint32_t caller;
};

typedef VEC(struct heap_call) heap_call_tree;

/* What one recorder wrote. */
struct perf_heap_run {
    heap_call_tree calls;
    const uint8_t *first_changes; /* the body of that record */
    bool is_complete;
};

/* All zeros is a file with none. */
struct perf_heap {
    VEC(struct perf_heap_run) runs;
    struct id_map run_of_id;
};

/* For the first pass, which gives it each PERF_TOOL_EVENT_UPDATE. */
void perf_heap_note(struct perf_heap *heap, struct recording *recording, struct cursor body);
/* Yields the changes that a record holds, if it is of that kind. `section` may be NO_ID. */
void perf_heap_read(const struct perf_heap *heap, const struct recording *recording,
                    const struct perf_record *record, uint32_t section, struct sink *sink);
void perf_heap_free(struct perf_heap *heap);

#endif
