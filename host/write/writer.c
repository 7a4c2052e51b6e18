#include "write/writer.h"

#include "read/perf/format.h"
#include "write/header_features.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PENDING_LIMIT = 256 << 10,
    FEATURE_LIMIT = 64, /* ours are all in the first word of the mask */
    BUILD_ID_BYTES = 20,
};

void written_events_free(written_event_list *events)
{
    vec_each(event, events)
        vec_free(&event->ids);
    vec_free(events);
}

static bool is_file_form(const struct writer *writer)
{
    return !writer->setup.is_pipe_form;
}

static void write_at(struct writer *writer, uint64_t offset, uint64_t value)
{
    if (pwrite(writer->setup.file, &value, sizeof value, (off_t)offset) < 0 && !writer->failure)
        writer->failure = errno;
}

/*
 * After a write that stopped part of the way, keeps its whole records and drops the rest, which
 * would swallow a recording that is appended later.
 */
static void keep_whole_records(struct writer *writer)
{
    uint64_t start = writer->size;
    off_t reached = lseek(writer->setup.file, 0, SEEK_CUR) - writer->origin;
    uint64_t end = MAX(start, writer->data_offset);
    for (struct perf_event_header header; end < start + writer->pending.size; end += header.size) {
        memcpy(&header, writer->pending.data + (end - start), sizeof header);
        if ((off_t)(end + header.size) > reached)
            break;
    }
    end = (off_t)end <= reached ? end : start;
    if (ftruncate(writer->setup.file, writer->origin + (off_t)end) == 0)
        writer->size = end;
}

static void write_pending(struct writer *writer)
{
    if (writer->setup.file < 0 || !writer->pending.size)
        return;
    if (!writer->failure) {
        writer->failure =
            write_whole(writer->setup.file, writer->pending.data, writer->pending.size);
        if (!writer->failure)
            writer->size += writer->pending.size;
        else if (writer->origin >= 0)
            keep_whole_records(writer);
        if (is_file_form(writer) && writer->size > writer->data_offset)
            write_at(writer, offsetof(struct perf_file_header, data.size),
                     writer->size - writer->data_offset);
    }
    writer->pending.size = 0;
}

static void append_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct writer *writer = (struct writer *)sink;
    out_bytes(&writer->pending, record, record->size);
    writer->has_new_records = true;
    if (writer->pending.size >= PENDING_LIMIT)
        write_pending(writer);
}

static void begin_file(struct writer *writer)
{
    const written_event_list *events = writer->setup.events;
    struct perf_file_header header = {
        .magic = PERF_FILE_MAGIC,
        .size = sizeof header,
        .attr_size = WRITTEN_ATTR_SIZE + sizeof(struct perf_section),
    };
    header.attrs = (struct perf_section){sizeof header, events->count * header.attr_size};
    struct perf_section ids = {header.attrs.offset + header.attrs.size, 0};
    writer->data_offset = ids.offset;
    vec_each(event, events)
        writer->data_offset += event->ids.count * sizeof *event->ids.items;
    header.data.offset = writer->data_offset;

    out_bytes(&writer->pending, &header, sizeof header);
    vec_each(event, events) {
        ids = (struct perf_section){ids.offset + ids.size,
                                    event->ids.count * sizeof *event->ids.items};
        attr_write(&event->attr, &writer->pending);
        out_bytes(&writer->pending, &ids, sizeof ids);
    }
    vec_each(event, events)
        out_bytes(&writer->pending, event->ids.items, event->ids.count * sizeof *event->ids.items);
}

/* Its record holds only a size, and the data follows. */
static void send_tracing_data(struct writer *writer, struct out *record)
{
    struct out body = {0};
    feature_write(PERF_FEATURE_TRACING_DATA, writer, &body);
    if (body.size) {
        out_repeat(&body, '\0', -body.size & 7);
        record_begin(record, PERF_TOOL_TRACING_DATA, 0);
        out_u32(record, (uint32_t)body.size);
        record_send(record, NULL, &writer->sink);
        out_bytes(&writer->pending, body.data, body.size);
    }
    out_abandon(&body);
}

static void begin_pipe(struct writer *writer, struct out *record)
{
    out_u64(&writer->pending, PERF_FILE_MAGIC);
    out_u64(&writer->pending, PERF_PIPE_HEADER_SIZE);
    vec_each(event, writer->setup.events) {
        record_begin(record, PERF_TOOL_ATTR, 0);
        attr_write(&event->attr, record);
        out_bytes(record, event->ids.items, event->ids.count * sizeof *event->ids.items);
        if (record->size > MAX_RECORD_SIZE)
            writer->failure = E2BIG;
        record_send(record, NULL, &writer->sink);
    }
    for (unsigned feature = PERF_FEATURE_HOSTNAME; feature < FEATURE_LIMIT; feature++) {
        record_begin(record, PERF_TOOL_FEATURE, 0);
        out_u64(record, feature);
        size_t empty_size = record->size;
        feature_write(feature, writer, record);
        if (record->size > empty_size)
            record_send(record, NULL, &writer->sink);
    }
    send_tracing_data(writer, record);
    writer->data_offset = writer->size + writer->pending.size;
}

/* 0 goes without saying. */
static void send_update(struct writer *writer, struct out *record, enum perf_update kind,
                        uint64_t value)
{
    if (!value)
        return;
    record_begin(record, PERF_TOOL_EVENT_UPDATE, 0);
    out_u64(record, kind);
    out_u64(record, writer->setup.events->items[0].ids.items[0]);
    out_u64(record, value);
    record_send(record, NULL, &writer->sink);
}

void writer_begin(struct writer *writer, const struct writer_setup *setup)
{
    *writer = (struct writer){.sink.take = append_record, .setup = *setup};
    writer->origin =
        lseek(setup->file, 0, fcntl(setup->file, F_GETFL) & O_APPEND ? SEEK_END : SEEK_CUR);
    struct out record = {0};
    if (setup->is_pipe_form)
        begin_pipe(writer, &record);
    else
        begin_file(writer);
    /* A file that is never finished has its events' names from these. */
    vec_each(event, setup->events) {
        record_begin(&record, PERF_TOOL_EVENT_UPDATE, 0);
        out_u64(&record, PERF_UPDATE_NAME);
        out_u64(&record, event->ids.items[0]);
        out_bytes(&record, event->name, strlen(event->name) + 1);
        record_send(&record, NULL, &writer->sink);
    }
    send_update(writer, &record, PERF_UPDATE_SECTION, setup->section);
    send_update(writer, &record, PERF_UPDATE_MEANT_PID, setup->meant_pid);
    out_abandon(&record);
}

void writer_flush(struct writer *writer)
{
    struct perf_event_header round = {.type = PERF_TOOL_FINISHED_ROUND, .size = sizeof round};
    if (writer->has_new_records)
        append_record(&writer->sink, &round);
    writer->has_new_records = false;
    write_pending(writer);
}

void writer_add_build_id(struct writer *writer, const char *path, bool is_kernel, const uint8_t *id,
                         size_t size)
{
    uint8_t field[PERF_BUILD_ID_FIELD_SIZE] = {[BUILD_ID_BYTES] =
                                                   (uint8_t)MIN(size, BUILD_ID_BYTES)};
    memcpy(field, id, field[BUILD_ID_BYTES]);
    size_t length = strlen(path);
    size_t padding = 4 - length % 4;
    struct perf_event_header header = {
        .misc =
            (is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) | PERF_MISC_BUILD_ID_SIZE,
        .size = (uint16_t)(sizeof header + sizeof(uint32_t) + sizeof field + length + padding),
    };
    out_bytes(&writer->build_ids, &header, sizeof header);
    out_u32(&writer->build_ids, UINT32_MAX); /* the host, as opposed to a guest */
    out_bytes(&writer->build_ids, field, sizeof field);
    out_bytes(&writer->build_ids, path, length);
    out_repeat(&writer->build_ids, '\0', padding);
}

/* The header names the features only once they are all there. */
static void write_features(struct writer *writer)
{
    struct perf_section table[FEATURE_LIMIT];
    size_t count = 0;
    uint64_t mask = 0;
    struct out bodies = {0};
    for (unsigned feature = 0; feature < FEATURE_LIMIT; feature++) {
        size_t start = bodies.size;
        feature_write(feature, writer, &bodies);
        if (bodies.size == start)
            continue;
        table[count++] = (struct perf_section){start, bodies.size - start};
        mask |= 1ULL << feature;
    }
    for (size_t i = 0; i < count; i++)
        table[i].offset += writer->size + count * sizeof *table;
    writer->failure = write_whole(writer->setup.file, table, count * sizeof *table);
    if (!writer->failure)
        writer->failure = write_whole(writer->setup.file, bodies.data, bodies.size);
    if (!writer->failure) {
        writer->size += count * sizeof *table + bodies.size;
        write_at(writer, offsetof(struct perf_file_header, features), mask);
    }
    out_abandon(&bodies);
}

void writer_finish(struct writer *writer)
{
    writer_flush(writer);
    if (is_file_form(writer) && !writer->failure)
        write_features(writer);
}

void writer_free(struct writer *writer)
{
    out_abandon(&writer->pending);
    out_abandon(&writer->build_ids);
}
