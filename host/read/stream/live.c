#include "read/stream/live.h"

#include "read/stream/courier.h"
#include "read/stream/deframer.h"
#include "read/stream/publish.h"
#include "read/stream/reader.h"

/* Metadata that has not come after this much never will. */
enum {
    MOST_WAITING_BYTES = 16 * BAREPERF_METADATA_INTERVAL * BAREPERF_CHUNK_MAX
};

struct live_stream {
    struct deframer deframer; /* first, so that its callback can find the rest */
    struct stream_index index;
    struct courier *courier;
    byte_list waiting; /* chunks whose run has not been described yet */
    struct sink *sink;
    struct chunk_observer *observer;
    uint64_t bytes;
};

static void add_chunk(struct deframer *deframer, const struct chunk *chunk)
{
    struct live_stream *stream = (struct live_stream *)deframer;
    stream_index_add(&stream->index, chunk, deframer->damaged);
    if (stream->observer)
        stream->observer->seen(stream->observer, &stream->index);
    vec_append(&stream->waiting, chunk->bytes.data, chunk->bytes.size);
    if (!stream_index_is_described(&stream->index) && stream->waiting.count < MOST_WAITING_BYTES)
        return;
    stream_publish(&stream->index);
    if (stream->sink)
        courier_deliver(stream->courier,
                        (struct bytes){stream->waiting.items, stream->waiting.count}, false,
                        stream->sink);
    stream->waiting.count = 0;
}

struct live_stream *live_stream_new(const char *name)
{
    struct recording *recording = mem_new(struct recording);
    recording->name = names_add(&recording->history.names, name);
    recording->reader = &stream_reader;
    struct live_stream *stream = mem_new(struct live_stream);
    stream->deframer.found = add_chunk;
    stream->index.recording = recording;
    stream->courier = courier_new(&stream->index, &stream->index.walker.position);
    return stream;
}

void live_stream_free(struct live_stream *stream)
{
    if (!stream)
        return;
    stream->sink = NULL;
    stream->observer = NULL;
    deframer_finish(&stream->deframer);
    courier_free(stream->courier);
    vec_free(&stream->waiting);
    stream_index_free(&stream->index);
    recording_close(stream->index.recording);
    free(stream);
}

void live_stream_observe(struct live_stream *stream, struct chunk_observer *observer)
{
    stream->observer = observer;
}

void live_stream_feed(struct live_stream *stream, struct bytes bytes, struct sink *sink)
{
    stream->sink = sink;
    stream->bytes += bytes.size;
    deframer_feed(&stream->deframer, bytes);
}

struct recording *live_stream_recording(struct live_stream *stream)
{
    return stream->index.recording;
}

struct live_totals live_stream_totals(const struct live_stream *stream)
{
    const struct stream_index *index = &stream->index;
    struct live_totals totals = {
        .bytes = stream->bytes,
        .chunks = stream->deframer.whole,
        .damaged = MAX(stream->deframer.damaged, index->tally.missing_chunks),
        .samples = index->tally.samples,
        .lost = stream_tally_lost(&index->tally),
        .reboots = index->walker.position.boot,
        .lacks_description = index->runs.count && vec_last(&index->runs)->samples &&
                             !stream_index_is_described(index),
        .has_stopped = index->runs.count != 0,
    };
    for (size_t cpu = 0; cpu < index->walker.position.cores.count; cpu++)
        totals.has_stopped &= !index->cores[cpu].is_running;
    return totals;
}
