/* The records of `perf record -z`: pieces of one zstd stream, cut without regard to its content. */
#ifndef BAREPERF_READ_PERF_COMPRESSED_H
#define BAREPERF_READ_PERF_COMPRESSED_H

#include "base/input.h"
#include "read/perf/format.h"

/* All zeros to start. */
struct perf_inflater {
    struct ZSTD_DCtx_s *stream;
    struct out spool;
    uint64_t consumed, produced;
    const char *fault; /* once it is set, later records are ignored */
};

struct error *perf_inflater_add(struct perf_inflater *inflater, const struct perf_record *record);
/*
 * Ends the stream. `records` gets what was decompressed, for input_close(); it may be empty.
 * Another stream may follow, and counts toward the same limit.
 */
struct error *perf_inflater_finish(struct perf_inflater *inflater, struct bytes *records);

#endif
