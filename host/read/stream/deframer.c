#include "read/stream/deframer.h"

#include "read/text/lines.h"

enum {
    STEP = 64 * 1024,
    /* Only the end of a longer line is kept: a line of the stream is far shorter. */
    LINE_TAIL = 4096,
};

/* Passes on the whole chunks, and keeps only an unfinished one. */
static void scan(struct deframer *deframer, byte_list *pending, bool is_last)
{
    if (!pending->count)
        return;
    const uint8_t *end = pending->items + pending->count;
    const uint8_t *next = pending->items;
    while ((next = memchr(next, BAREPERF_CHUNK_MARKER & 0xff, (size_t)(end - next)))) {
        struct chunk chunk;
        enum chunk_verdict verdict =
            chunk_check((struct bytes){next, (size_t)(end - next)}, &chunk);
        if (verdict == CHUNK_SHORT && !is_last)
            break;
        if (verdict != CHUNK_WHOLE) {
            deframer->damaged += verdict != CHUNK_NONE;
            next++;
            continue;
        }
        next += chunk.bytes.size;
        if (chunk_version(&chunk) == BAREPERF_STREAM_VERSION ||
            chunk_version(&chunk) == BAREPERF_STREAM_LANES_VERSION) {
            deframer->whole++;
            deframer->found(deframer, &chunk);
        } else {
            deframer->other_version = chunk_version(&chunk);
        }
    }
    pending->count = next ? (size_t)(end - next) : 0;
    if (next)
        memmove(pending->items, next, pending->count);
}

static void end_line(struct deframer *deframer)
{
    vec_reserve(&deframer->line, 1);
    char *line = deframer->line.items;
    size_t size = deframer->line.count;
    deframer->line.count = 0;

    /* Noise before the prefix must not pass for the start of an escape sequence. */
    char *start = memmem(line, size, BAREPERF_LINE_PREFIX, strlen(BAREPERF_LINE_PREFIX));
    if (!start)
        return;
    console_decode_framed(line_clean(start, size - (size_t)(start - line)), &deframer->decoded);
    scan(deframer, &deframer->decoded, false);
}

static void feed_text(struct deframer *deframer, struct bytes bytes)
{
    for (size_t start = 0, end = 0; start < bytes.size; start = ++end) {
        while (end < bytes.size && bytes.data[end] != '\n' && bytes.data[end] != '\r')
            end++;
        vec_append(&deframer->line, bytes.data + start, end - start);
        if (end < bytes.size)
            end_line(deframer);
    }
    if (deframer->line.count > LINE_TAIL) {
        char *line = deframer->line.items;
        memmove(line, line + deframer->line.count - LINE_TAIL, LINE_TAIL);
        deframer->line.count = LINE_TAIL;
    }
}

void deframer_feed(struct deframer *deframer, struct bytes bytes)
{
    for (size_t at = 0; at < bytes.size; at += STEP) {
        struct bytes piece = {bytes.data + at, MIN(bytes.size - at, STEP)};
        vec_append(&deframer->binary, piece.data, piece.size);
        scan(deframer, &deframer->binary, false);
        feed_text(deframer, piece);
    }
}

void deframer_finish(struct deframer *deframer)
{
    end_line(deframer);
    scan(deframer, &deframer->binary, true);
    scan(deframer, &deframer->decoded, true);
    vec_free(&deframer->binary);
    vec_free(&deframer->decoded);
    vec_free(&deframer->line);
}
