/* Packs records into perf's zstd records. */
#ifndef BAREPERF_RECORD_RUN_COMPRESSOR_H
#define BAREPERF_RECORD_RUN_COMPRESSOR_H

#include "write/records.h"

struct compressor {
    struct record_sink sink;
    struct record_sink *next;
    struct ZSTD_CCtx_s *stream;
    struct out plain, packed;
    bool has_failed;
};

void compressor_begin(struct compressor *compressor, unsigned level, struct record_sink *next);
/* Passes on all that it holds. Returns false if anything has been lost. */
bool compressor_flush(struct compressor *compressor);
void compressor_free(struct compressor *compressor);

#endif
