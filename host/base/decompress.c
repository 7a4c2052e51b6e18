#include "base/decompress.h"

#include "base/notice.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    STEP = 128 * 1024,
    FREE_ALLOWANCE = 256 << 20,
    MAX_RATIO = 1000,
    MAX_LAYERS = 4
};

static const char ENDS_EARLY[] = "it ends early";

struct inflation {
    struct bytes input;
    struct out spool;
    size_t consumed;
    uint64_t produced;
    const char *fault;
};

struct error *decompress_check_limit(uint64_t consumed, uint64_t produced)
{
    if (produced <= FREE_ALLOWANCE || produced / MAX_RATIO <= consumed)
        return NULL;
    return error_new("compressed data grows more than %d times, past the limit for a recording",
                     MAX_RATIO);
}

static struct error *keep_output(struct inflation *job, size_t size)
{
    job->spool.size += size;
    job->produced += size;
    return decompress_check_limit(job->consumed, job->produced);
}

static struct error *inflate_gzip(struct inflation *job)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK)
        return error_new("cannot start zlib");
    struct error *error = NULL;
    while (!error && !job->fault && !job->spool.failure) {
        stream.next_in = job->input.data + job->consumed;
        stream.avail_in = (uInt)MIN(job->input.size - job->consumed, STEP);
        stream.next_out = (Bytef *)out_room(&job->spool, STEP);
        stream.avail_out = STEP;
        int status = inflate(&stream, Z_NO_FLUSH);
        job->consumed = (size_t)(stream.next_in - job->input.data);
        error = keep_output(job, STEP - stream.avail_out);
        if (status == Z_STREAM_END && job->consumed == job->input.size)
            break;
        if (status == Z_STREAM_END)
            inflateReset(&stream); /* another member follows */
        else if (status != Z_OK)
            job->fault = stream.msg ? stream.msg : ENDS_EARLY;
    }
    inflateEnd(&stream);
    return error;
}

static struct error *inflate_zstd(struct inflation *job)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream)
        return error_new("cannot start zstd");
    ZSTD_inBuffer source = {job->input.data, job->input.size, 0};
    struct error *error = NULL;
    while (!error && !job->fault && !job->spool.failure) {
        ZSTD_outBuffer target = {out_room(&job->spool, STEP), STEP, 0};
        size_t wanted = ZSTD_decompressStream(stream, &target, &source);
        job->consumed = source.pos;
        error = keep_output(job, target.pos);
        if (ZSTD_isError(wanted))
            job->fault = ZSTD_getErrorName(wanted);
        else if (source.pos == source.size && wanted == 0)
            break;
        else if (source.pos == source.size && target.pos < target.size)
            job->fault = ENDS_EARLY;
    }
    ZSTD_freeDStream(stream);
    return error;
}

static struct error *unwrap(const char *name, struct bytes *input, bool is_gzip)
{
    struct inflation job = {.input = *input};
    TRY(spool_open(&job.spool));
    struct error *error = is_gzip ? inflate_gzip(&job) : inflate_zstd(&job);
    if (!error && job.fault && !job.produced)
        error = error_new("cannot decompress: %s", job.fault);
    if (error) {
        out_abandon(&job.spool);
        return error;
    }
    if (job.fault)
        notice_warning("%s: decompression stopped at byte %zu (%s); the rest is missing", name,
                       job.consumed, job.fault);
    input_close(input);
    return spool_to_input(&job.spool, input);
}

struct error *decompress_input(const char *name, struct bytes *input)
{
    for (int layer = 0; layer <= MAX_LAYERS; layer++) {
        struct cursor start = cursor_over(input->data, input->size, false);
        uint32_t magic = cursor_u32(&start);
        bool is_gzip = (magic & 0xffffff) == 0x088b1f;
        if (!is_gzip && magic != ZSTD_MAGICNUMBER &&
            (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
            return NULL;
        TRY(unwrap(name, input, is_gzip));
    }
    return error_new("compressed more than %d times over", MAX_LAYERS);
}
