#include "read/perf/tracepoints.h"

#include "base/text.h"

#include <event-parse.h>
#include <pthread.h>

/* A field's offset and length are 16 bits each, and libtraceevent trusts both. */
enum {
    PADDED_PAYLOAD_SIZE = 2 * 65536 + 8
};

struct format {
    uint64_t id;
    const char *subsystem, *name, *text;
    bool is_parsed;
};

struct perf_tracepoints {
    struct arena texts;
    VEC(struct format) formats;
    bool is_big_endian;
    int long_size;

    pthread_mutex_t lock;
    struct tep_handle *parser; /* made on first use, since only `script` needs it */
    uint8_t *padded_payload;
};

static void read_formats(struct perf_tracepoints *tracepoints, struct cursor *data,
                         const char *subsystem)
{
    subsystem = arena_string(&tracepoints->texts, subsystem);
    for (uint32_t left = cursor_u32(data); left && !data->overran; left--) {
        struct cursor bytes = cursor_part(data, cursor_u64(data));
        const char *text = arena_copy(&tracepoints->texts, bytes.data, bytes.size);
        const char *id = strstr(text, "\nID: ");
        if (!id || !text_starts_with(text, "name: "))
            continue;
        const char *name = text + strlen("name: ");
        vec_push(&tracepoints->formats,
                 (struct format){strtoull(id + strlen("\nID: "), NULL, 10), subsystem,
                                 arena_copy(&tracepoints->texts, name, strcspn(name, "\n")), text,
                                 false});
    }
}

struct perf_tracepoints *perf_tracepoints_new(struct bytes tracing_data)
{
    static const char magic[] = "\x17\x08\x44tracing";
    struct perf_tracepoints *tracepoints = mem_new(struct perf_tracepoints);
    pthread_mutex_init(&tracepoints->lock, NULL);
    struct cursor data = cursor_over(tracing_data.data, tracing_data.size, false);
    if (!text_starts_with(cursor_string(&data), magic)) /* a version number follows it */
        return tracepoints;
    tracepoints->is_big_endian = cursor_u8(&data);
    data.swaps = tracepoints->is_big_endian != HOST_IS_BIG_ENDIAN;
    tracepoints->long_size = cursor_u8(&data) == 4 ? 4 : 8;
    cursor_u32(&data);                           /* the page size */
    for (int header = 0; header < 2; header++) { /* header_page and header_event */
        cursor_string(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    read_formats(tracepoints, &data, "ftrace");
    for (uint32_t left = cursor_u32(&data); left && !data.overran; left--)
        read_formats(tracepoints, &data, cursor_string(&data));
    return tracepoints;
}

void perf_tracepoints_free(struct perf_tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    if (tracepoints->parser)
        tep_free(tracepoints->parser);
    free(tracepoints->padded_payload);
    pthread_mutex_destroy(&tracepoints->lock);
    vec_free(&tracepoints->formats);
    arena_free(&tracepoints->texts);
    free(tracepoints);
}

static struct format *format_of(const struct perf_tracepoints *tracepoints, uint64_t id)
{
    vec_each(format, &tracepoints->formats) {
        if (format->id == id)
            return format;
    }
    return NULL;
}

const char *perf_tracepoints_name(const struct perf_tracepoints *tracepoints, uint64_t id,
                                  struct names *names)
{
    const struct format *format = format_of(tracepoints, id);
    return format ? names_format(names, "%s:%s", format->subsystem, format->name) : NULL;
}

static bool parse(struct perf_tracepoints *tracepoints, struct format *format)
{
    if (!tracepoints->parser) {
        tep_set_loglevel(TEP_LOG_NONE);
        tracepoints->parser = tep_alloc();
        if (!tracepoints->parser)
            return false;
        tep_set_flag(tracepoints->parser, TEP_DISABLE_PLUGINS);
        tep_set_long_size(tracepoints->parser, tracepoints->long_size);
        tep_set_file_bigendian(tracepoints->parser,
                               tracepoints->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
        tracepoints->padded_payload = mem_alloc(PADDED_PAYLOAD_SIZE, 1);
    }
    if (!format->is_parsed)
        tep_parse_event(tracepoints->parser, format->text, strlen(format->text), format->subsystem);
    format->is_parsed = true;
    return tep_find_event(tracepoints->parser, (int)format->id) != NULL;
}

void perf_tracepoints_describe(struct perf_tracepoints *tracepoints, uint64_t id,
                               struct bytes payload, struct out *text)
{
    pthread_mutex_lock(&tracepoints->lock);
    struct format *format = format_of(tracepoints, id);
    if (format && payload.size && parse(tracepoints, format)) {
        memcpy(tracepoints->padded_payload, payload.data, payload.size);
        struct tep_record record = {.data = tracepoints->padded_payload, .size = (int)payload.size};
        struct trace_seq fields;
        trace_seq_init(&fields);
        tep_print_event(tracepoints->parser, &fields, &record, "%s", TEP_PRINT_INFO);
        out_bytes(text, fields.buffer, fields.buffer ? strnlen(fields.buffer, fields.len) : 0);
        trace_seq_destroy(&fields);
        memset(tracepoints->padded_payload, 0, payload.size);
    }
    pthread_mutex_unlock(&tracepoints->lock);
}
