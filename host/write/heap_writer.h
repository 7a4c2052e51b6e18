/* Packs a heap's changes into the records that read/perf/heap_format.h describes. */
#ifndef BAREPERF_WRITE_HEAP_WRITER_H
#define BAREPERF_WRITE_HEAP_WRITER_H

#include "read/heap/ledger.h"
#include "write/records.h"

/* Who made a change. Only an allocation and a failure need a stack. */
struct heap_site {
    uint32_t pid, tid;
    const uint64_t *frames; /* return addresses, from the leaf */
    size_t depth;
    bool is_cut;
};

struct heap_writer;

/* `event_id` is that of any event of the file. `interval` is 0 if nothing is estimated. */
NEVER_NULL struct heap_writer *heap_writer_new(uint64_t event_id, uint64_t interval,
                                               struct record_sink *next);
void heap_writer_add(struct heap_writer *writer, const struct heap_change *change,
                     const struct heap_site *site);
/* Sends what it holds. The first call sends a record even if that is empty. */
void heap_writer_flush(struct heap_writer *writer);
/* Flushes, and says that nothing is missing at the end. */
void heap_writer_finish(struct heap_writer *writer);
void heap_writer_free(struct heap_writer *writer);

#endif
