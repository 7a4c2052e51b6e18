#include "read/perf/compressed.h"

#include "base/decompress.h"

#include <zstd.h>

enum {
    STEP = 128 * 1024
};

struct error *perf_inflater_add(struct perf_inflater *inflater, const struct perf_record *record)
{
    if (!inflater->stream) {
        TRY(spool_open(&inflater->spool));
        inflater->stream = ZSTD_createDStream();
        if (!inflater->stream)
            return error_new("cannot start zstd");
    }
    struct cursor data = record->body;
    if (record->type == PERF_TOOL_COMPRESSED2) {
        uint64_t size = cursor_u64(&data); /* padding follows the data */
        data = cursor_part(&data, size);
    }
    if (data.overran && !inflater->fault)
        inflater->fault = "its size is wrong";

    ZSTD_inBuffer source = {data.data, data.size, 0};
    inflater->consumed += data.size;
    for (bool is_drained = false; !is_drained && !inflater->fault && !inflater->spool.failure;) {
        ZSTD_outBuffer target = {out_room(&inflater->spool, STEP), STEP, 0};
        size_t result = ZSTD_decompressStream(inflater->stream, &target, &source);
        if (ZSTD_isError(result))
            inflater->fault = ZSTD_getErrorName(result);
        inflater->spool.size += target.pos;
        inflater->produced += target.pos;
        TRY(decompress_check_limit(inflater->consumed, inflater->produced));
        is_drained = source.pos == source.size && target.pos < target.size;
    }
    return NULL;
}

struct error *perf_inflater_finish(struct perf_inflater *inflater, struct bytes *records)
{
    *records = (struct bytes){0};
    ZSTD_freeDStream(inflater->stream);
    inflater->stream = NULL;
    inflater->fault = NULL;
    return inflater->spool.has_file ? spool_to_input(&inflater->spool, records) : NULL;
}
