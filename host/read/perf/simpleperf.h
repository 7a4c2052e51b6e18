/*
 * What Android's simpleperf adds to perf.data. A device's files are seldom at hand, so it keeps
 * the symbols that its samples need in the recording.
 */
#ifndef BAREPERF_READ_PERF_SIMPLEPERF_H
#define BAREPERF_READ_PERF_SIMPLEPERF_H

#include "read/perf/format.h"
#include "read/recording.h"

enum simpleperf_feature {
    SIMPLEPERF_FEATURE_FILES = 128,
    SIMPLEPERF_FEATURE_META_INFO = 129,
    SIMPLEPERF_FEATURE_FILES2 = 132,
};

enum {
    SIMPLEPERF_FIRST_RECORD = 32768,
    /* In a map's protection: the symbols of this JIT code are listed by their addresses. */
    SIMPLEPERF_JIT_PROTECTION = 0x4000,
};

/* All zeros is a file that simpleperf did not write. */
struct simpleperf {
    const char *event_types; /* lines of "NAME,TYPE,CONFIG" */
    struct out joined;       /* the pieces so far of a record that was too large for one */
    struct id_map listing_of_file_id;
};

struct perf_file;

void simpleperf_read_feature(struct perf_file *file, uint64_t feature, struct cursor data);
void simpleperf_take_record(struct perf_file *file, const struct perf_record *record);
/* Writes the event's name, without modifiers, or returns false. */
bool simpleperf_write_event_name(struct out *name, const struct simpleperf *simpleperf,
                                 const struct perf_event_attr *attr);
void simpleperf_free(struct simpleperf *simpleperf);

#endif
