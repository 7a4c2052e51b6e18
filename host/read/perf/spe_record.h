/* The records that Arm's Statistical Profiling Extension writes to a trace buffer. */
#ifndef BAREPERF_READ_PERF_SPE_RECORD_H
#define BAREPERF_READ_PERF_SPE_RECORD_H

#include "base/cursor.h"
#include "base/id_map.h"

/* One sampled load or store. Absent members are 0, and an absent `tid` is NO_ID. */
struct spe_record {
    uint64_t ip, address, physical_address;
    uint64_t ticks;       /* of the generic timer */
    uint64_t latency;     /* in cycles */
    uint64_t data_source; /* as in a sample of perf_event_open */
    uint32_t tid;
    bool is_kernel;
};

/*
 * Moves to the next load or store, past other operations and the damaged records that it counts;
 * false at the end. `midr` identifies the core, since each design has its own codes for the source
 * of data.
 */
bool spe_next_record(struct cursor *trace, uint64_t midr, struct spe_record *record,
                     uint64_t *damaged);

#endif
