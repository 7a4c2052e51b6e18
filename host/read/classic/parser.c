#include "read/classic/parser.h"

#include "base/text.h"
#include "los_perf.h"

#include <ctype.h>

enum {
    SAMPLES_TO_JUDGE_LAYOUT = 256
};

/* Leaves the cursor alone unless a header is there. */
static bool read_header(struct cursor *cursor, struct bareperf_classic_header *section)
{
    struct cursor ahead = *cursor;
    struct bareperf_classic_header header = {.magic = cursor_u32(&ahead)};
    if (header.magic != BAREPERF_CLASSIC_MAGIC)
        return false;
    header.event_type = cursor_u32(&ahead);
    header.length = cursor_u32(&ahead);
    header.sample_type = cursor_u32(&ahead);
    header.section = cursor_u32(&ahead);
    if (ahead.overran || header.event_type >= PERF_EVENT_TYPE_MAX || header.length != sizeof header)
        return false;
    *section = header;
    *cursor = ahead;
    return true;
}

/* The offset of the first header that starts before `limit`, or else `limit`. */
static size_t find_header(struct cursor cursor, size_t from, size_t limit)
{
    struct bareperf_classic_header header;
    for (size_t at = from; at < limit; at++) {
        cursor.offset = at;
        if (cursor_left(&cursor) >= sizeof header && cursor.data[at + 1] == 0xef &&
            read_header(&cursor, &header))
            return at;
    }
    return limit;
}

bool classic_has_header(struct bytes data)
{
    return find_header(cursor_over(data.data, data.size, false), 0, data.size) < data.size ||
           find_header(cursor_over(data.data, data.size, true), 0, data.size) < data.size;
}

static bool read_address(struct classic_parser *parser, struct classic_address *address)
{
    address->value = cursor_u32(&parser->cursor);
    uint32_t size = parser->has_paths ? cursor_u32(&parser->cursor) : 0;
    if (size % 4 || size >= sizeof address->path)
        return false;
    const uint8_t *path = cursor_take(&parser->cursor, size);
    if (!path)
        return false;
    size_t length = strnlen((const char *)path, size);
    memcpy(address->path, path, length);
    address->path[length] = '\0';
    for (size_t i = 0; i < size; i++) {
        if (i < length ? path[i] < ' ' : path[i] != 0)
            return false;
    }
    /* No code lies at 0, but a file that was not written out whole may hold zeros. */
    return size - length < 4 && (address->value || length);
}

static bool read_sample(struct classic_parser *parser, struct classic_sample *sample)
{
    struct cursor *cursor = &parser->cursor;
    uint32_t mask = parser->section.sample_type;
    size_t start = cursor->offset;
    sample->cpu = mask & PERF_RECORD_CPU ? cursor_u32(cursor) : 0;
    sample->tid = mask & PERF_RECORD_TID ? cursor_u32(cursor) : 0;
    sample->pid = mask & PERF_RECORD_PID ? cursor_u32(cursor) : 0;
    sample->event_id = mask & PERF_RECORD_TYPE ? cursor_u32(cursor) : 0;
    sample->period = mask & PERF_RECORD_PERIOD ? cursor_u32(cursor) : 0;
    sample->time = mask & PERF_RECORD_TIMESTAMP ? cursor_u64(cursor) : 0;
    if (mask & PERF_RECORD_IP && !read_address(parser, &sample->ip))
        return false;
    if (mask & PERF_RECORD_PERIOD && !sample->period &&
        parser->section.event_type != PERF_EVENT_TYPE_TIMED)
        return false;
    sample->depth = mask & PERF_RECORD_CALLCHAIN ? cursor_u32(cursor) : 0;
    if (sample->depth > BAREPERF_CLASSIC_MAX_DEPTH || sample->cpu > UINT8_MAX)
        return false;
    for (uint32_t i = 0; i < sample->depth; i++) {
        if (!read_address(parser, &sample->chain[i]))
            return false;
    }
    return !cursor->overran && cursor->offset > start;
}

/* Whether all is zero from `start` up to the cursor, as padding is. */
static bool is_blank_between(const struct cursor *cursor, size_t start)
{
    while (start < cursor->offset && !cursor->data[start])
        start++;
    return start == cursor->offset;
}

bool classic_next(struct classic_parser *parser, struct classic_sample *sample)
{
    struct cursor *cursor = &parser->cursor;
    while (cursor_left(cursor)) {
        if (read_header(cursor, &parser->section)) {
            parser->is_in_section = true;
            continue;
        }
        size_t start = cursor->offset;
        /* A sample that runs into a header is a partial one, made whole by the header's words. */
        if (parser->is_in_section && read_sample(parser, sample) &&
            find_header(*cursor, start, cursor->offset) == cursor->offset) {
            parser->largest_sample = MAX(parser->largest_sample, cursor->offset - start);
            return true;
        }
        bool overran = cursor->overran;
        cursor->overran = false;
        cursor->offset = find_header(*cursor, start, cursor->size);
        parser->damaged_samples += parser->is_in_section && !is_blank_between(cursor, start);
        if (overran && !cursor_left(cursor)) {
            parser->is_cut = true;
            break;
        }
        if (!parser->skipped_bytes)
            parser->first_skipped = start;
        parser->skipped_bytes += cursor->offset - start;
    }
    return false;
}

/* Whether it is too regular to be code addresses that were taken for a path. */
static bool is_surely_path(const char *path)
{
    static const char *const regions[] = {
        BAREPERF_CLASSIC_KERNEL_PATH,
        "invalid",
        "HEAP",
        "STACK",
        "Text",
        "VDSO",
        "MMAP",
        "SHM",
        "LITEIPC",
    };
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        if (text_equals(path, regions[i]))
            return true;
    }
    size_t plain = 0;
    while (isalnum((unsigned char)path[plain]) || (path[plain] && strchr("/._-+", path[plain])))
        plain++;
    return plain > 4 && strchr(path, '/');
}

/* Data with paths can often be read as data without them, but not the other way round. */
static bool finds_paths(struct classic_parser parser)
{
    parser.has_paths = true;
    struct classic_sample sample;
    for (int judged = 0; judged < SAMPLES_TO_JUDGE_LAYOUT && classic_next(&parser, &sample);) {
        bool has_ip = parser.section.sample_type & PERF_RECORD_IP;
        if ((has_ip && is_surely_path(sample.ip.path)) ||
            (sample.depth && is_surely_path(sample.chain[0].path)))
            return true;
        judged += has_ip || sample.depth;
    }
    return false;
}

static bool begins_undamaged(struct classic_parser parser, bool has_paths)
{
    parser.has_paths = has_paths;
    struct classic_sample sample;
    int judged = 0;
    while (judged < SAMPLES_TO_JUDGE_LAYOUT && classic_next(&parser, &sample))
        judged++;
    return judged && !parser.skipped_bytes;
}

struct classic_parser classic_parser_over(struct bytes data)
{
    struct cursor little = cursor_over(data.data, data.size, false);
    struct cursor big = cursor_over(data.data, data.size, true);
    size_t first_little = find_header(little, 0, data.size);
    struct classic_parser parser = {
        .cursor = find_header(big, 0, first_little) < first_little ? big : little,
    };
    /* Code in a region with no name has an empty path, which only the fit can reveal. */
    parser.has_paths =
        finds_paths(parser) || (!begins_undamaged(parser, false) && begins_undamaged(parser, true));
    return parser;
}
