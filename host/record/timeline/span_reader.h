/* Takes spans from the rings of recorded threads, and makes entries of them. */
#ifndef BAREPERF_RECORD_TIMELINE_SPAN_READER_H
#define BAREPERF_RECORD_TIMELINE_SPAN_READER_H

#include "record/timeline/shared_memory.h"
#include "record/timeline/tasks.h"

struct span_source {
    struct shared_memory memory;
    uint32_t tail, told_dropped;
    uint32_t tid; /* of the writer; NO_ID if it could not be found, and 0 if it is not measured */
    uint64_t last_time;
    uint64_t clock_lead; /* of its time namespace, modulo 2^64 */
};

/* Set the first two, leave the rest zeros, and open the listener. */
struct span_reader {
    struct timeline_tasks *tasks;
    struct entries *entries;

    struct shared_memory_listener listener;
    VEC(struct span_source) sources;
    uint64_t next_census;
    uint64_t kept, lost; /* begins and ends */
    uint64_t refused_rings;
};

/* Takes what threads wrote before `time`, by when each must be known to be measured or not. */
void span_reader_drain(struct span_reader *reader, uint64_t time);
/* Drains for the last time, tells the threads to stop, and frees all but the counts. */
void span_reader_close(struct span_reader *reader, uint64_t time);

#endif
