/* A stream that is cut or damaged loses only the chunks hit, says so, and invents no sample. */
#include "unit.h"

#include "base/notice.h"
#include "read/stream/chunk.h"
#include "read/stream/live.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CHUNKS = 8,
    CPUS = 2,
    MOST_SAMPLES = 6, /* in a chunk */
    MOST_DEPTH = 3,
    LINE_BYTES = 54,
};

struct known_sample {
    uint64_t chain[1 + MOST_DEPTH];
    uint32_t length, tid, chunk;
};

/* A sample's time is its index. */
struct stream {
    struct out bytes;
    struct known_sample samples[CHUNKS * MOST_SAMPLES];
    uint32_t sample_count;
    size_t starts[CHUNKS + 1];
};

struct reading {
    struct sink sink;
    const struct stream *stream;
    bool is_delivered[CHUNKS * MOST_SAMPLES];
    uint32_t count;
    uint64_t lost;
    bool has_said_so;
};

static unsigned notices;

static void count_notice(enum notice_kind kind, const char *text)
{
    (void)text;
    notices += kind != NOTICE_STATUS;
}

/* Always in three bytes, which suits a chain's entries too. */
static void put_varint(struct out *out, uint64_t value)
{
    out_char(out, (char)(value | 0x80));
    out_char(out, (char)(value >> 7 | 0x80));
    out_char(out, (char)(value >> 14));
}

static void put_signed(struct out *out, int64_t value)
{
    put_varint(out, value < 0 ? (uint64_t)(-2 * value - 1) : (uint64_t)(2 * value));
}

static void put_samples(struct stream *stream, struct out *out, uint32_t chunk, uint64_t *seed)
{
    int64_t code = 0;
    uint32_t depth = 0;
    for (uint64_t i = 0, count = 1 + random_below(seed, MOST_SAMPLES); i < count; i++) {
        struct known_sample *sample = &stream->samples[stream->sample_count++];
        sample->length = 1 + (uint32_t)random_below(seed, MOST_DEPTH + 1);
        sample->tid = (uint32_t)random_below(seed, 4);
        sample->chunk = chunk;
        out_char(out, BAREPERF_TAG_USE_TASK);
        out_char(out, (char)sample->tid);
        out_char(out, (char)(BAREPERF_TAG_SAMPLE + 16 * depth + sample->length - 1));
        put_signed(out, i == 1);
        depth = sample->length - 1;
        for (uint32_t at = sample->length; at--;) {
            sample->chain[at] = 4 * random_below(seed, 50000);
            put_signed(out, (int64_t)sample->chain[at] - code);
            code = (int64_t)sample->chain[at];
        }
    }
}

/* Metadata is in each core's first chunk and its last, as a target sends it. */
static void make_stream(struct stream *stream, uint64_t seed)
{
    static const char metadata[] = "\x29\x09\x02\x02\x80\x94\xeb\xdc\x03\x01\x00"
                                   "\x2a\x07\x00\x00\x00\x64\x01\x00\x00";
    uint32_t stored[CPUS] = {0};
    *stream = (struct stream){0};
    for (uint32_t chunk = 0; chunk < CHUNKS; chunk++) {
        uint32_t first = stream->sample_count;
        bool starts = chunk < CPUS;
        bool stops = chunk >= CHUNKS - CPUS;
        struct out records = {0};
        const char context[] = {BAREPERF_TAG_CONTEXT, 8, starts, 0x72, 0, 4, 1, 0, (char)first, 0};
        out_bytes(&records, context, sizeof context);
        if (starts || stops)
            out_bytes(&records, metadata, sizeof metadata - 1);
        put_samples(stream, &records, chunk, &seed);
        if (stops)
            out_bytes(&records, (const char[]){BAREPERF_TAG_STOP, 0}, 2);
        struct bareperf_chunk_header header = {
            .marker_and_version = BAREPERF_CHUNK_MARKER | BAREPERF_STREAM_VERSION << 24,
            .length = (uint16_t)(CHUNK_HEADER_SIZE + records.size),
            .cpu = (uint8_t)(chunk % CPUS),
            .sequence = chunk / CPUS,
            .stored = stored[chunk % CPUS],
        };
        chunk_write(&stream->bytes, &header, (const uint8_t *)records.data);
        stored[chunk % CPUS] += stream->sample_count - first;
        stream->starts[chunk + 1] = stream->bytes.size;
        out_abandon(&records);
    }
}

static void check_sample(struct sink *sink, const struct sample *sample)
{
    struct reading *reading = (struct reading *)sink;
    assert_in_range(sample->time, 0, reading->stream->sample_count - 1);
    const struct known_sample *known = &reading->stream->samples[sample->time];
    assert_false(reading->is_delivered[sample->time]);
    assert_int_equal(sample->cpu, known->chunk % CPUS);
    assert_int_equal(sample->tid, known->tid);
    assert_int_equal(sample->chain_length, known->length);
    assert_memory_equal(sample->chain, known->chain, known->length * sizeof *known->chain);
    reading->is_delivered[sample->time] = true;
    reading->count++;
}

/* A refusal counts as saying so. */
static struct reading read_with(void (*take)(struct sink *, const struct sample *),
                                const struct stream *stream, const void *bytes, size_t size)
{
    struct reading reading = {.sink.sample = take, .stream = stream};
    int file = memfd_create("stream", 0);
    assert_int_equal(write_whole(file, bytes, size), 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    notices = 0;
    struct recording *recording;
    struct error *error = recording_open(path, &recording);
    reading.has_said_so = error || notices;
    for (size_t slice = 0; !error && slice < recording->slice_count; slice++)
        assert_ok(recording_read_slice(recording, slice, &reading.sink));
    reading.lost = error ? 0 : recording->lost;
    recording_close(recording);
    error_free(error);
    close(file);
    return reading;
}

/* Exactly the chunks that overlap the bytes from `first` up to `end` must be missing. */
static struct reading expect_hit(const struct stream *stream, const void *bytes, size_t size,
                                 size_t first, size_t end)
{
    struct reading reading = read_with(check_sample, stream, bytes, size);
    for (uint32_t i = 0; i < stream->sample_count; i++) {
        const size_t *start = &stream->starts[stream->samples[i].chunk];
        bool is_hit = first < end && start[0] < end && first < start[1];
        assert_int_equal(reading.is_delivered[i], !is_hit);
    }
    assert_int_equal(reading.has_said_so, first < end);
    return reading;
}

static void a_whole_stream_gives_every_sample_and_no_notice(void **state)
{
    const struct stream *stream = *state;
    struct reading reading = expect_hit(stream, stream->bytes.data, stream->bytes.size, 0, 0);
    assert_int_equal(reading.lost, 0);
}

static void a_cut_at_any_byte_costs_only_what_follows(void **state)
{
    const struct stream *stream = *state;
    for (size_t size = 0; size < stream->bytes.size; size++)
        expect_hit(stream, stream->bytes.data, size, size, stream->bytes.size);
}

static void a_join_at_any_byte_costs_only_what_came_before(void **state)
{
    const struct stream *stream = *state;
    for (size_t at = 1; at < stream->bytes.size; at++)
        expect_hit(stream, stream->bytes.data + at, stream->bytes.size - at, 0, at);
}

static void a_change_of_any_byte_costs_one_chunk_whose_samples_count_as_lost(void **state)
{
    struct stream *stream = *state;
    uint64_t seed = 1;
    for (size_t at = 0; at < stream->bytes.size; at++) {
        char sound = stream->bytes.data[at];
        stream->bytes.data[at] = (char)(sound ^ (1 + random_below(&seed, 255)));
        struct reading reading =
            expect_hit(stream, stream->bytes.data, stream->bytes.size, at, at + 1);
        stream->bytes.data[at] = sound;
        /* Only a later chunk of its core tells how many samples a chunk held. */
        if (at >= stream->starts[CPUS] && at < stream->starts[CHUNKS - CPUS])
            assert_int_equal(reading.count + reading.lost, stream->sample_count);
    }
}

static void dropped_bytes_cost_only_their_chunks(void **state)
{
    const struct stream *stream = *state;
    uint64_t seed = 2;
    for (size_t at = 0; at < stream->bytes.size; at++) {
        size_t end = at + 1 + random_below(&seed, 100);
        end = MIN(end, stream->bytes.size);
        const char *bytes = stream->bytes.data;
        /* Otherwise the same bytes are left as by another gap, which may hit fewer chunks. */
        if ((end < stream->bytes.size && bytes[at] == bytes[end]) ||
            (at && bytes[at - 1] == bytes[end - 1]))
            continue;
        struct out rest = {0};
        out_bytes(&rest, bytes, at);
        out_bytes(&rest, bytes + end, stream->bytes.size - end);
        expect_hit(stream, rest.data, rest.size, at, end);
        out_abandon(&rest);
    }
}

static void put_line(struct out *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    out_text(text, BAREPERF_LINE_PREFIX);
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            out_char(text, at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    out_text(text, "\r\n");
}

static void a_change_in_a_text_line_costs_at_most_the_chunks_of_that_line(void **state)
{
    const struct stream *stream = *state;
    struct out text = {0};
    size_t line_ends[32];
    size_t lines = 0;
    for (size_t at = 0; at < stream->bytes.size; at += LINE_BYTES) {
        out_text(&text, "log\n");
        put_line(&text, (uint8_t *)stream->bytes.data + at,
                 MIN(stream->bytes.size - at, LINE_BYTES));
        line_ends[lines++] = text.size;
    }
    uint64_t seed = 3;
    for (size_t at = 0, line = 0; at < text.size; at++) {
        line += at == line_ends[line];
        char sound = text.data[at];
        text.data[at] = (char)(sound ^ (1 + random_below(&seed, 255)));
        struct reading reading = read_with(check_sample, stream, text.data, text.size);
        text.data[at] = sound;
        for (uint32_t i = 0; i < stream->sample_count; i++) {
            const size_t *start = &stream->starts[stream->samples[i].chunk];
            bool is_touched = start[0] < (line + 1) * LINE_BYTES && line * LINE_BYTES < start[1];
            assert_true(reading.is_delivered[i] || (is_touched && reading.has_said_so));
        }
    }
    out_abandon(&text);
}

static void a_live_stream_gives_the_same_samples_for_every_read_size(void **state)
{
    const struct stream *stream = *state;
    const uint8_t *bytes = (const uint8_t *)stream->bytes.data;
    for (size_t step = 1; step < 200; step++) {
        struct reading reading = {.sink.sample = check_sample, .stream = stream};
        struct live_stream *live = live_stream_new("link");
        for (size_t at = 0; at < stream->bytes.size; at += step) {
            struct bytes piece = {bytes + at, MIN(step, stream->bytes.size - at)};
            live_stream_feed(live, piece, &reading.sink);
        }
        assert_int_equal(reading.count, stream->sample_count);
        assert_int_equal(live_stream_totals(live).samples, stream->sample_count);
        assert_true(live_stream_totals(live).has_stopped);
        live_stream_free(live);
    }
}

static void count_sample(struct sink *sink, const struct sample *sample)
{
    assert_true(sample->chain_length <= MAX_CHAIN_LENGTH);
    ((struct reading *)sink)->count++;
}

/* A RAM dump has no checksums, so the decoder meets any bytes at all. */
static void nonsense_under_a_right_checksum_spares_the_other_chunks(void **state)
{
    const struct stream *stream = *state;
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        uint32_t victim = (uint32_t)random_below(&seed, CHUNKS);
        struct out bytes = {0};
        struct cursor series = cursor_over(stream->bytes.data, stream->bytes.size, false);
        struct chunk chunk;
        for (uint32_t i = 0; chunk_take(&series, &chunk); i++) {
            uint8_t records[BAREPERF_CHUNK_MAX];
            memcpy(records, chunk.records.data, chunk.records.size);
            for (int changes = 0; i == victim && changes < 3; changes++)
                records[random_below(&seed, chunk.records.size)] =
                    (uint8_t)random_below(&seed, 256);
            chunk_write(&bytes, &chunk.header, records);
        }
        uint32_t spared = 0;
        for (uint32_t i = 0; i < stream->sample_count; i++)
            spared += stream->samples[i].chunk != victim;
        assert_true(read_with(count_sample, stream, bytes.data, bytes.size).count >= spared);
        out_abandon(&bytes);
    }
}

static int set_up(void **state)
{
    notice_set_handler(count_notice);
    *state = mem_new(struct stream);
    make_stream(*state, 20240);
    return 0;
}

static int tear_down(void **state)
{
    struct stream *stream = *state;
    out_abandon(&stream->bytes);
    free(stream);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_stream_gives_every_sample_and_no_notice),
        cmocka_unit_test(a_cut_at_any_byte_costs_only_what_follows),
        cmocka_unit_test(a_join_at_any_byte_costs_only_what_came_before),
        cmocka_unit_test(a_change_of_any_byte_costs_one_chunk_whose_samples_count_as_lost),
        cmocka_unit_test(dropped_bytes_cost_only_their_chunks),
        cmocka_unit_test(a_change_in_a_text_line_costs_at_most_the_chunks_of_that_line),
        cmocka_unit_test(a_live_stream_gives_the_same_samples_for_every_read_size),
        cmocka_unit_test(nonsense_under_a_right_checksum_spares_the_other_chunks),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
