/* Decodes the kernel's samples by a plan made once for each event. */
#ifndef BAREPERF_READ_PERF_LAYOUT_H
#define BAREPERF_READ_PERF_LAYOUT_H

#include "base/vec.h"
#include "read/perf/format.h"
#include "read/sample.h"

struct perf_layout {
    uint64_t sample_type, read_format, branch_type;
    uint64_t user_register_mask;
    uint64_t period;
    uint32_t user_register_count, interrupt_register_count;
    uint32_t fields; /* enum sample_field */
    enum arch arch;
    /* Offsets of the event's id, or -1: from a sample's start, and back from another's end. */
    int sample_id_offset, trailer_id_offset;
    uint32_t trailer_size;
};

/* `arch` is the kernel's. If it is unknown, the attribute's registers suggest it. */
struct perf_layout perf_layout_for(const struct perf_event_attr *attr, enum arch arch);

/* The event's id in a record of the kernel's, or 0. All events of a file agree on its place. */
uint64_t perf_record_id(const struct perf_layout *layout, const struct perf_record *record);

/* What a decoded sample points into, when not into its record. All zeros to start. */
struct perf_scratch {
    bool skips_stacks;      /* in: leave out chains, registers and stack memory */
    struct cursor counters; /* out: the PERF_SAMPLE_READ part */
    struct registers registers;
    VEC(uint64_t) chain, branches, joined;
};

void perf_scratch_free(struct perf_scratch *scratch);

/* Fills all of `sample` but its event. False if the record is too short for its layout. */
bool perf_decode_sample(const struct perf_layout *layout, const struct perf_record *record,
                        struct perf_scratch *scratch, struct sample *sample);

/* The sample_id_all part of a record that is not a sample. Absent ids are NO_ID, the time 0. */
struct perf_trailer {
    uint64_t time;
    uint32_t pid, tid, cpu;
};

struct perf_trailer perf_decode_trailer(const struct perf_layout *layout,
                                        const struct perf_record *record);

/* Steps through scratch.counters: call perf_counters_begin(), then _next() that many times. */
uint64_t perf_counters_begin(const struct perf_layout *layout, struct cursor *counters);
uint64_t perf_counters_next(const struct perf_layout *layout, struct cursor *counters,
                            uint64_t *id);

#endif
