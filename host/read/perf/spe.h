/* The Arm SPE traces in a perf.data, read as samples of one more event, "memory". */
#ifndef BAREPERF_READ_PERF_SPE_H
#define BAREPERF_READ_PERF_SPE_H

#include "base/vec.h"
#include "read/perf/layout.h"

struct spe_trace {
    struct bytes bytes;
    uint32_t cpu, tid; /* either may be NO_ID */
};

/* From this time on, the thread runs on the CPU. */
struct spe_turn {
    uint64_t time;
    uint32_t cpu, tid;
};

/* All zeros is a file without SPE. */
struct perf_spe {
    bool is_present;
    uint64_t midr;
    struct {
        uint64_t shift, factor, zero, wrap_start, wrap_mask;
    } clock; /* from the timer's ticks to the records' time; `factor` is 0 if unknown */
    VEC(struct spe_trace) traces; /* each is a slice */
    VEC(struct spe_turn) turns;
    struct id_map pid_of_tid;
};

/* Takes what it needs from any record but a sample. `layout` may be NULL. */
void perf_spe_note(struct perf_spe *spe, const struct perf_layout *layout,
                   const struct perf_record *record, struct cursor attachment);
/* After the last record. */
void perf_spe_finish(struct perf_spe *spe);
void perf_spe_read(const struct perf_spe *spe, size_t index, uint32_t event, struct sink *sink);
void perf_spe_free(struct perf_spe *spe);

#endif
