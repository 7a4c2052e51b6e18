/* The moments of a perf.data: from the kernel's switches and losses, and from our own records. */
#ifndef BAREPERF_READ_PERF_TIMELINE_H
#define BAREPERF_READ_PERF_TIMELINE_H

#include "base/table.h"
#include "read/moment.h"
#include "read/perf/format.h"
#include "read/sample.h"

struct perf_file;

struct cpu_progress {
    uint32_t cpu;
    uint64_t time; /* of its latest switch or loss */
};

/* What the first pass learns. All zeros to start. */
struct perf_timeline {
    struct id_map name_of_hash; /* ids in the history's names */
    TABLE(struct cpu_progress) cpus;
    VEC(struct moment) losses;
    struct id_map loss_of_record; /* by where its body is mapped */
    const char *lacks;            /* the recorder's words for what it could not record; or NULL */
    uint64_t lost_spans, damaged_records;
};

/* The first pass calls this for each record that is no sample and changes no map or task. */
void perf_timeline_scan(struct perf_file *file, const struct perf_record *record, uint32_t section);
/* After that pass: says what the timeline lacks. */
void perf_timeline_tell(const struct perf_file *file);
void perf_timeline_free(struct perf_timeline *timeline);

/* Yields the switches and moments that the record holds, to a sink that takes either. */
void perf_timeline_yield(const struct perf_file *file, const struct perf_record *record,
                         uint32_t section, struct sink *sink);

#endif
