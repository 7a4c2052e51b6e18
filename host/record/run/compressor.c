#include "record/run/compressor.h"

#include "read/perf/format.h"

#include <zstd.h>

enum {
    /* So much fits in a record even if it does not shrink at all. */
    PIECE_BYTES = 60000
};

/* One zstd stream runs through all the records, which perf does not pad. */
static void pack_piece(struct compressor *compressor, const char *plain, size_t size)
{
    struct out *packed = &compressor->packed;
    record_begin(packed, PERF_TOOL_COMPRESSED, 0);
    size_t room = MAX_RECORD_SIZE - packed->size;
    ZSTD_inBuffer input = {plain, size, 0};
    ZSTD_outBuffer output = {out_room(packed, room), room, 0};
    compressor->has_failed |=
        ZSTD_compressStream2(compressor->stream, &output, &input, ZSTD_e_flush) != 0;
    struct perf_event_header *header = (struct perf_event_header *)packed->data;
    header->size = (uint16_t)(packed->size + output.pos);
    if (!compressor->has_failed)
        compressor->next->take(compressor->next, header);
}

bool compressor_flush(struct compressor *compressor)
{
    struct out *plain = &compressor->plain;
    for (size_t done = 0; done < plain->size && !compressor->has_failed; done += PIECE_BYTES)
        pack_piece(compressor, plain->data + done, MIN(plain->size - done, PIECE_BYTES));
    plain->size = 0;
    return !compressor->has_failed;
}

static void collect(struct record_sink *sink, const struct perf_event_header *record)
{
    struct compressor *compressor = (struct compressor *)sink;
    if (compressor->plain.size + record->size > PIECE_BYTES)
        compressor_flush(compressor);
    out_bytes(&compressor->plain, record, record->size);
}

void compressor_begin(struct compressor *compressor, unsigned level, struct record_sink *next)
{
    ZSTD_CCtx *stream = ZSTD_createCCtx();
    *compressor = (struct compressor){.sink.take = collect, .next = next, .stream = stream};
    compressor->has_failed =
        !stream ||
        ZSTD_isError(ZSTD_CCtx_setParameter(stream, ZSTD_c_compressionLevel, (int)level));
}

void compressor_free(struct compressor *compressor)
{
    ZSTD_freeCCtx(compressor->stream);
    out_abandon(&compressor->plain);
    out_abandon(&compressor->packed);
}
