#include "read/stream/reader.h"

#include "base/input.h"
#include "base/notice.h"
#include "read/stream/courier.h"
#include "read/stream/deframer.h"
#include "read/stream/flow.h"
#include "read/stream/heap_calls.h"
#include "read/stream/publish.h"
#include "read/stream/rings.h"
#include "read/stream/warnings.h"
#include "read/text/lines.h"

enum {
    /* A sample takes a tenth of the bytes that it does in perf.data. */
    STREAM_SLICE_BYTES = SLICE_BYTES / 8,
    PROBE_STEP = 64 * 1024,
    EVIDENT_BYTES = 1 << 20,
};

struct slice {
    size_t offset;
    struct stream_position position;
};

/* Once it is open, the recording's input holds whole chunks and nothing else. */
struct stream_file {
    struct deframer deframer; /* first, so that its callback can find the rest */
    struct stream_index index;
    struct flow flow;
    VEC(struct slice) slices;
    struct out spool;
    size_t size;
};

static void ignore_chunk(struct deframer *deframer, const struct chunk *chunk)
{
    (void)deframer;
    (void)chunk;
}

static bool has_chunks(struct bytes input)
{
    if (!input_contains(input, "\xf5"
                               "BP") &&
        !input_contains(input, BAREPERF_LINE_PREFIX))
        return false;
    struct deframer probe = {.found = ignore_chunk};
    for (size_t at = 0; at < input.size && !probe.whole; at += PROBE_STEP)
        deframer_feed(&probe, (struct bytes){input.data + at, MIN(input.size - at, PROBE_STEP)});
    deframer_finish(&probe);
    return probe.whole || probe.other_version;
}

struct measurer {
    struct deframer deframer;
    size_t size;
};

static void measure_chunk(struct deframer *deframer, const struct chunk *chunk)
{
    ((struct measurer *)deframer)->size += chunk->bytes.size;
}

bool stream_is_evident(struct bytes input)
{
    if (input.size <= EVIDENT_BYTES)
        return false;
    struct measurer measurer = {.deframer.found = measure_chunk};
    deframer_feed(&measurer.deframer, (struct bytes){input.data, EVIDENT_BYTES});
    deframer_finish(&measurer.deframer);
    /* Text framing is under three quarters chunks, and a log may stamp each line. */
    return measurer.size > EVIDENT_BYTES / 2;
}

/* Firmware holds the marker too, among its constants. */
static bool recognises_ruins(struct bytes input)
{
    return !input_is_elf(input) && (input_contains(input, "\xf5"
                                                          "BP\1") ||
                                    input_contains(input, BAREPERF_LINE_PREFIX));
}

static bool recognises(struct bytes input)
{
    if (has_chunks(input) || recognises_ruins(input))
        return true;
    byte_list printed = {0};
    console_decode_log(input, &printed);
    bool is_stream = has_chunks(bytes_of(&printed));
    vec_free(&printed);
    return is_stream;
}

static bool recognises_dump(struct bytes input)
{
    return rings_find(input).size != 0;
}

static void add_chunk(struct deframer *deframer, const struct chunk *chunk)
{
    struct stream_file *file = (struct stream_file *)deframer;
    if (!file->slices.count || file->size - vec_last(&file->slices)->offset >= STREAM_SLICE_BYTES)
        vec_push(&file->slices,
                 (struct slice){file->size, stream_position_copy(&file->index.walker.position)});
    stream_index_add(&file->index, chunk, deframer->damaged);
    flow_add_chunk(&file->flow, &file->index);
    file->index.recording->has_timeline |= file->index.walker.core->context.flags &
                                           (BAREPERF_CONTEXT_TIMELINE | BAREPERF_CONTEXT_MARKS);
    out_bytes(&file->spool, chunk->bytes.data, chunk->bytes.size);
    file->size += chunk->bytes.size;
}

static struct error *index_chunks(struct recording *recording, struct bytes bytes, uint64_t damaged)
{
    struct stream_file *file = mem_new(struct stream_file);
    recording->reader_state = file;
    file->deframer.found = add_chunk;
    file->index.recording = recording;
    TRY(spool_open(&file->spool));
    for (size_t at = 0; at < bytes.size; at += SLICE_BYTES) {
        size_t size = MIN(bytes.size - at, SLICE_BYTES);
        deframer_feed(&file->deframer, (struct bytes){bytes.data + at, size});
        if (bytes.data == recording->input.data)
            input_release(bytes, at, size);
    }
    deframer_finish(&file->deframer);
    input_close(&recording->input);
    TRY(spool_to_input(&file->spool, &recording->input));

    uint32_t version = file->deframer.other_version;
    if (version && !file->slices.count)
        return error_new("this stream is of version %u, and this bareperf reads versions up to %u",
                         version, BAREPERF_STREAM_LANES_VERSION);
    if (!file->slices.count)
        return error_new("this looks like a bareperf stream, but no chunk of it is whole; a link "
                         "or terminal that changes bytes needs text framing");
    if (version)
        notice_warning("%s: chunks of version %u are left out", recording->name, version);
    stream_index_finish(&file->index);
    stream_publish(&file->index);
    recording->loss_cause = flow_loss_cause(&file->flow);
    heap_order_build(&file->index, recording->input);
    stream_warn(&file->index, damaged + file->deframer.damaged);
    recording->slice_count = file->slices.count;
    return NULL;
}

static struct error *open_stream(struct recording *recording)
{
    if (has_chunks(recording->input))
        return index_chunks(recording, recording->input, 0);
    byte_list printed = {0};
    console_decode_log(recording->input, &printed);
    struct error *error = index_chunks(recording, bytes_of(&printed), 0);
    vec_free(&printed);
    return error;
}

static struct error *open_dump(struct recording *recording)
{
    struct out chunks = {0};
    uint64_t missing = rings_write_chunks(rings_find(recording->input), &chunks);
    struct error *error =
        chunks.size
            ? index_chunks(recording, (struct bytes){(uint8_t *)chunks.data, chunks.size}, missing)
            : error_new("this RAM dump has the header of a buffer, but none of its chunks");
    out_abandon(&chunks);
    return error;
}

static struct error *read_slice(const struct recording *recording, size_t number, struct sink *sink)
{
    const struct stream_file *file = recording->reader_state;
    const struct slice *slice = &file->slices.items[number];
    bool is_last = number + 1 == file->slices.count;
    size_t size = (is_last ? file->size : slice[1].offset) - slice->offset;
    struct courier *courier = courier_new(&file->index, &slice->position);
    courier_deliver(courier, (struct bytes){recording->input.data + slice->offset, size}, is_last,
                    sink);
    courier_free(courier);
    /* A fault also maps the pages around it, which an earlier slice had let go. */
    size_t behind = MIN(slice->offset, SLICE_BYTES);
    input_release(recording->input, slice->offset - behind, behind + size);
    return NULL;
}

static void close_file(void *reader_state)
{
    struct stream_file *file = reader_state;
    vec_each(slice, &file->slices)
        stream_position_free(&slice->position);
    vec_free(&file->slices);
    heap_order_free(file->index.heap_order);
    stream_index_free(&file->index);
    free(file);
}

const struct reader stream_reader = {
    "bareperf stream", recognises, open_stream, read_slice, courier_describe, close_file,
};

const struct reader dump_reader = {
    "RAM dump", recognises_dump, open_dump, read_slice, courier_describe, close_file,
};
