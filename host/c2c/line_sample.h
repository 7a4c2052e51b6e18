/* What either method of finding lines hands on: their samples, from which the rest follows. */
#ifndef BAREPERF_C2C_LINE_SAMPLE_H
#define BAREPERF_C2C_LINE_SAMPLE_H

#include "access/sighting.h"
#include "c2c/report.h"

/* One access. A clock sample may show several. */
struct line_sample {
    uint64_t time, code_address, data_address, physical_address;
    uint64_t identity; /* sample_identity(), if the recording has stacks */
    struct caller caller;
    int32_t base_distance; /* see struct line_access; or NO_DISTANCE */
    uint32_t latency;
    counter_set counters;
    uint32_t pid, tid, cpu;
    uint8_t size; /* 0 if unknown */
    uint8_t kind; /* enum access_kind */
    uint8_t mode; /* enum cpu_mode */
    uint8_t cost;
    bool takes_chain; /* the sample's call chain is counted for this access */
};

typedef VEC(struct line_sample) line_sample_list;

/* The samples of each of a report's lines, in the same order. */
typedef VEC(line_sample_list) samples_by_line;

/* Recognises a sample when the recording is read again. */
static inline uint64_t sample_identity(const struct sample *sample)
{
    uint64_t parts[] = {sample->time, sample->tid, sample->ip, sample->address};
    return hash_bytes(parts, sizeof parts);
}

#endif
