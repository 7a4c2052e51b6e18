/* The courier's part that delivers the records about the heap and about stacks. */
#ifndef BAREPERF_READ_STREAM_MEMORY_RECORDS_H
#define BAREPERF_READ_STREAM_MEMORY_RECORDS_H

#include "read/stream/heap_calls.h"

/* Set `index` and `walker`, and leave the rest zero. */
struct memory_records {
    const struct stream_index *index;
    const struct walker *walker;
    struct heap_call call;
    struct cursor stack_use; /* the body of one that awaits its sample, or empty */
};

/* For every record that is no sample. */
void memory_deliver_record(struct memory_records *memory, struct sink *sink);
/* For every sample and fault. True if it was an allocation, which the ledger has taken. */
bool memory_deliver_sample(struct memory_records *memory, const struct sample *sample,
                           struct sink *sink);

#endif
