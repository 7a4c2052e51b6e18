/* Each recording format, through the profile engine and on to the views. */
#include "targets.h"

#include "base/notice.h"
#include "c2c/report.h"
#include "read/classic/reader.h"
#include "read/perf/reader.h"
#include "read/pprof/reader.h"
#include "read/stream/chunk.h"
#include "read/stream/live.h"
#include "read/stream/reader.h"
#include "read/text/readers.h"
#include "view/latency/view.h"
#include "view/report.h"
#include "view/script.h"
#include "view/stack_depth.h"

#include <zlib.h>

enum {
    LONGEST_PIECE = 97
};

static void check_notice(enum notice_kind kind, const char *text)
{
    FUZZ_REQUIRE(kind == NOTICE_STATUS || *text);
}

/* Whatever a recording holds, a view sends a terminal no control characters. */
static void require_inert(struct out *text)
{
    const char *string = out_string(text);
    FUZZ_REQUIRE(strlen(string) == text->size && !strpbrk(string, "\033\a\b\r"));
    out_abandon(text);
}

static void write_views(const struct profile *profile)
{
    struct report_style style = {
        .keys = {{KEY_COMM, KEY_DSO, KEY_SYMBOL}, 3},
        .event = NO_ID,
        .shows_children = true,
        .shows_trees = true,
        .tree_kind = TREE_CALLEES,
        .least_branch_percent = 0.5,
        .most_rows = 3,
        .width = 100,
    };
    struct out text = {0};
    profile_warn(profile);
    report_write_text(&text, profile, &style);
    style.shows_trees = false;
    report_write_json(&text, profile, &style);
    script_write(&text, profile,
                 &(struct script_style){.event = NO_ID, .fields = SCRIPT_USUAL_FIELDS});
    require_inert(&text);
}

static void require_sums_to_agree(const struct profile *profile)
{
    uint64_t by_event = 0, by_stack = 0;
    vec_each(event, &profile->events)
        by_event += event->total.samples;
    vec_each(tally, &profile->tallies)
        by_stack += tally->total.samples;
    FUZZ_REQUIRE(by_event == by_stack);
}

static void find_contention(const struct source *source)
{
    if (c2c_method_of(source->recording) == METHOD_NONE)
        return;
    struct c2c_report report = {0};
    fuzz_succeeded(c2c_report_build(&report, source, &C2C_DEFAULT_OPTIONS));
    c2c_report_free(&report);
}

static void find_depths(const source_list *sources)
{
    struct stack_depths depths = {0};
    struct out text = {0};
    if (sources->items->recording->reader == &stream_reader &&
        fuzz_succeeded(stack_depths_find(&depths, sources))) {
        stack_depths_write_text(&text, &depths);
        stack_depths_write_json(&text, &depths);
    }
    require_inert(&text);
    stack_depths_free(&depths);
}

static void time_episodes(const source_list *sources)
{
    struct timing timing;
    struct timing_options options = {.worst_count = 2, .keeps_episodes = true};
    if (fuzz_succeeded(timing_build(&timing, sources, &options))) {
        vec_each(episode, &timing.episodes)
            FUZZ_REQUIRE(episode->start <= episode->end &&
                         episode->duration <= episode->end - episode->start);
        struct out text = {0};
        latency_write_text(&text, &timing,
                           &(struct latency_style){.most_rows = 3, .most_cases = 2, .width = 80});
        latency_write_json(&(struct json){.out = &text}, NULL, &timing);
        require_inert(&text);
    }
    timing_free(&timing);
}

static bool analyse(const source_list *sources)
{
    struct profile profile = {0};
    struct profile_options options = {
        .with_inlines = true,
        .with_offsets = true,
        .keeps_samples = true,
        .keeps_details = true,
        .keeps_timeline = true,
    };
    bool has_samples = false;
    if (fuzz_succeeded(profile_build(&profile, sources, &options))) {
        require_sums_to_agree(&profile);
        write_views(&profile);
        has_samples = profile.tallies.count > 0;
    }
    profile_free(&profile);
    find_contention(sources->items);
    find_depths(sources);
    time_episodes(sources);
    return has_samples;
}

/* Only the formats in `readers` go on, so that a corpus keeps to its subject. */
static bool read_as(const uint8_t *data, size_t size, const struct reader *const *readers)
{
    /* Under this root, the files that a recording names are never found. */
    static const struct symbol_options options = {.sysroot = "/proc/self/fdinfo"};
    notice_set_handler(check_notice);
    source_list sources = {0};
    bool has_samples = false;
    if (fuzz_succeeded(sources_add(&sources, fuzz_file(data, size), &options))) {
        while (*readers && *readers != sources.items->recording->reader)
            readers++;
        has_samples = *readers && analyse(&sources);
    }
    sources_close(&sources);
    return has_samples;
}

#define READ_AS(data, size, ...)                                                                   \
    read_as(data, size, (const struct reader *const[]){__VA_ARGS__, NULL})

/* A mutation would otherwise never get past the CRC. Chunks with flag 0x80 stay damaged. */
static void mend_checksums(uint8_t *data, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        struct cursor rest = cursor_over(data + at, size - at, false);
        struct chunk chunk;
        if (data[at] != (uint8_t)BAREPERF_CHUNK_MARKER || !chunk_take(&rest, &chunk) ||
            chunk.header.flags & 0x80)
            continue;
        at += chunk.header.length;
        uint32_t sum = htole32((uint32_t)crc32(0, chunk.bytes.data, chunk.header.length));
        memcpy(data + at, &sum, sizeof sum);
    }
}

static void ignore_sample(struct sink *sink, const struct sample *sample)
{
    (void)sink;
    FUZZ_REQUIRE(sample->chain_length <= MAX_CHAIN_LENGTH);
}

/* A link delivers its bytes in pieces of any size, and that must make no difference. */
static void feed_live(const uint8_t *data, size_t size)
{
    struct live_stream *whole = live_stream_new("whole"), *pieces = live_stream_new("pieces");
    live_stream_feed(whole, (struct bytes){data, size}, &(struct sink){.sample = ignore_sample});
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = MIN(size - at, 1U + data[at] % LONGEST_PIECE);
        live_stream_feed(pieces, (struct bytes){data + at, piece}, NULL);
    }
    FUZZ_REQUIRE(live_stream_totals(whole).chunks == live_stream_totals(pieces).chunks);
    live_stream_free(whole);
    live_stream_free(pieces);
}

bool fuzz_stream(const uint8_t *data, size_t size)
{
    uint8_t *mended = memcpy(mem_alloc(size, 1), data, size);
    mend_checksums(mended, size);
    feed_live(mended, size);
    bool has_samples = READ_AS(mended, size, &stream_reader, &dump_reader);
    free(mended);
    return has_samples;
}

bool fuzz_console(const uint8_t *data, size_t size)
{
    feed_live(data, size);
    return READ_AS(data, size, &stream_reader, &classic_reader, &printed_perf_reader);
}

bool fuzz_perf_data(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &perf_reader);
}

bool fuzz_classic(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &classic_reader);
}

bool fuzz_perf_script(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &perf_script_reader);
}

bool fuzz_folded(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &folded_reader);
}

bool fuzz_zephyr(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &zephyr_reader);
}

bool fuzz_archive(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &perf_reader, &folded_reader);
}

bool fuzz_pprof(const uint8_t *data, size_t size)
{
    return READ_AS(data, size, &pprof_reader);
}
