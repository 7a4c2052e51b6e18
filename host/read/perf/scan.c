/* The first pass over perf.data: everything but the samples, which it only counts out in slices. */
#include "base/notice.h"
#include "read/archive.h"
#include "read/perf/compressed.h"
#include "read/perf/file.h"

#include <errno.h>

enum {
    LOST_BY_FILTER = 1 << 15
};

struct change {
    uint64_t time;
    size_t order;
    struct perf_record record; /* a copy, so that its page need not come back */
};

struct reading {
    uint64_t id, tid; /* the key */
    uint64_t value;
};

/* What one file's compressed records held. */
struct inflated {
    struct bytes records;
    uint32_t section;
};

struct scan {
    struct perf_file *file;
    VEC(struct change) changes;
    struct arena copies;
    TABLE(struct reading) readings;
    struct perf_scratch scratch;
    bool has_readings;
    uint32_t section;
    struct perf_inflater inflater;
    VEC(struct inflated) inflated; /* not yet scanned */
    uint64_t lost_in_rings, lost_in_summary, lost_in_hardware;
    uint64_t trace_bytes;
};

struct cursor perf_take_attachment(struct cursor *records, const struct perf_record *record)
{
    struct cursor body = record->body;
    if (record->type == PERF_TOOL_AUXTRACE)
        return cursor_part(records, cursor_u64(&body));
    if (record->type != PERF_TOOL_TRACING_DATA)
        return cursor_part(records, 0);
    /* perf's record holds only the size. That of older simpleperfs holds the data too. */
    uint64_t size = cursor_u32(&body);
    if (cursor_left(&body) >= MAX(size, 8))
        return cursor_part(&body, size);
    return cursor_part(records, (size + 7) / 8 * 8);
}

uint32_t perf_section_after(const struct perf_record *record, uint32_t section)
{
    struct cursor body = record->body;
    if (record->type == PERF_TOOL_EVENT_UPDATE && cursor_u64(&body) == PERF_UPDATE_SECTION) {
        cursor_u64(&body); /* an event's id */
        return (uint32_t)cursor_u64(&body);
    }
    return record->type == PERF_TOOL_RESTART ? 0 : section;
}

static uint64_t time_of(const struct perf_file *file, const struct perf_record *record)
{
    uint32_t event = perf_event_of(file, record);
    if (!file->events.count)
        return 0;
    const struct perf_layout *layout = &file->events.items[event == NO_ID ? 0 : event].layout;
    uint64_t time = perf_decode_trailer(layout, record).time;
    return time == UINT64_MAX ? 0 : time;
}

static void note_for_spe(struct perf_file *file, const struct perf_record *record,
                         struct cursor attachment)
{
    uint32_t event =
        file->spe.is_present && record->type < PERF_TOOL_ATTR ? perf_event_of(file, record) : NO_ID;
    perf_spe_note(&file->spe, event == NO_ID ? NULL : &file->events.items[event].layout, record,
                  attachment);
}

static void keep_change(struct scan *scan, const struct perf_record *record, uint64_t position)
{
    struct change change = {scan->file->has_time ? time_of(scan->file, record) : position,
                            scan->changes.count, *record};
    change.record.body.data =
        (const uint8_t *)arena_copy(&scan->copies, record->body.data, record->body.size);
    vec_push(&scan->changes, change);
}

/* A counter's increase depends on its last reading, so only this pass, in order, can find it. */
static void keep_increases(struct scan *scan, const struct perf_record *record)
{
    struct perf_file *file = scan->file;
    uint32_t event = perf_event_of(file, record);
    const struct perf_source *source = event == NO_ID ? NULL : &file->events.items[event];
    struct sample sample;
    if (!source || !perf_reads_counters(&source->layout) ||
        !perf_decode_sample(&source->layout, record, &scan->scratch, &sample))
        return;
    struct cursor *counters = &scan->scratch.counters;
    for (uint64_t left = perf_counters_begin(&source->layout, counters); left; left--) {
        struct reading key = {.tid = source->attr.inherit ? sample.tid : 0};
        uint64_t value = perf_counters_next(&source->layout, counters, &key.id);
        uint32_t index = table_intern(&scan->readings, &key, offsetof(struct reading, value));
        uint64_t *last = &scan->readings.items[index].value;
        vec_push(&file->increases, value >= *last ? value - *last : value);
        *last = value;
    }
}

static void count_lost(struct scan *scan, const struct perf_record *record)
{
    struct cursor body = record->body;
    if (record->type == PERF_RECORD_LOST) {
        cursor_u64(&body); /* id */
        scan->lost_in_rings += cursor_u64(&body);
    } else if (!(record->misc & LOST_BY_FILTER)) {
        /* From 6.1 on, perf ends with a timeless record that counts the rings' losses again. */
        bool is_summary = time_of(scan->file, record) == 0;
        *(is_summary ? &scan->lost_in_summary : &scan->lost_in_hardware) += cursor_u64(&body);
    }
}

static struct error *add_piped_event(struct scan *scan, struct cursor body)
{
    struct cursor start = body;
    cursor_u32(&start);
    uint32_t size = cursor_u32(&start);
    struct cursor attr = cursor_part(&body, size ? size : PERF_ATTR_SIZE_VER0);
    TRY(perf_add_event(scan->file, attr, body));
    scan->has_readings |= perf_reads_counters(&vec_last(&scan->file->events)->layout);
    return NULL;
}

static void update_event(struct perf_file *file, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    uint32_t event = id_map_get(&file->event_of_id, cursor_u64(&body));
    if (kind == PERF_UPDATE_MEANT_PID)
        file->recording->meant_pid = (uint32_t)cursor_u64(&body);
    const char *name = cursor_string(&body);
    if (kind == PERF_UPDATE_NAME && event != NO_ID && *name)
        file->events.items[event].name = names_add(&file->recording->history.names, name);
}

/* Each joined file has a zstd stream of its own, which its recorder leaves unfinished. */
static struct error *end_compressed(struct scan *scan)
{
    scan->file->recording->has_unknown_losses |= scan->inflater.fault != NULL;
    if (scan->inflater.fault)
        notice_warning("%s: a compressed record is damaged (%s); the later ones are not read",
                       scan->file->recording->name, scan->inflater.fault);
    struct inflated inflated = {.section = scan->section};
    TRY(perf_inflater_finish(&scan->inflater, &inflated.records));
    if (inflated.records.size)
        vec_push(&scan->inflated, inflated);
    return NULL;
}

static struct error *take_record(struct scan *scan, const struct perf_record *record,
                                 struct cursor attachment, bool is_decompressed)
{
    struct perf_file *file = scan->file;
    struct cursor body = record->body;
    note_for_spe(file, record, attachment);
    if (record->type == PERF_TOOL_RESTART)
        TRY(end_compressed(scan));
    scan->section = perf_section_after(record, scan->section);
    file->has_sections |= scan->section != 0;
    perf_timeline_scan(file, record, scan->section);
    switch (record->type) {
    case PERF_TOOL_RESTART:
        perf_begin_joined_file(file);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        count_lost(scan, record);
        break;
    case PERF_TOOL_ATTR:
        return file->is_pipe && !is_decompressed ? add_piped_event(scan, body) : NULL;
    case PERF_TOOL_EVENT_TYPE:
        perf_read_event_type(file, body);
        break;
    case PERF_TOOL_TRACING_DATA:
        perf_read_feature(file, PERF_FEATURE_TRACING_DATA, attachment);
        break;
    case PERF_TOOL_BUILD_ID:
        perf_build_ids_add(&file->build_ids, record);
        break;
    case PERF_TOOL_AUXTRACE:
        scan->trace_bytes += attachment.size;
        break;
    case PERF_TOOL_EVENT_UPDATE:
        update_event(file, body);
        perf_heap_note(&file->heap, file->recording, body);
        break;
    case PERF_TOOL_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        perf_read_feature(file, feature, cursor_part(&body, cursor_left(&body)));
        break;
    }
    case PERF_TOOL_COMPRESSED:
    case PERF_TOOL_COMPRESSED2:
        return is_decompressed ? NULL : perf_inflater_add(&scan->inflater, record);
    default:
        simpleperf_take_record(file, record);
        break;
    }
    return NULL;
}

/* Reads up to a slice's worth. At a record that is not whole, the cursor overruns. */
static struct error *scan_slice(struct scan *scan, const struct perf_part *part,
                                struct cursor *records, struct perf_slice *slice,
                                bool is_decompressed)
{
    size_t limit = MIN(slice->start + SLICE_BYTES, records->size);
    struct perf_record record;
    while (slice->end < limit && perf_record_next(records, &record)) {
        if (record.type == PERF_RECORD_SAMPLE) {
            perf_prefetch_after(records, &record);
            if (scan->has_readings)
                keep_increases(scan, &record);
        } else if (perf_is_sideband(record.type)) {
            keep_change(scan, &record, part->position + slice->end);
            note_for_spe(scan->file, &record, (struct cursor){0});
        } else {
            struct cursor attachment = perf_take_attachment(records, &record);
            if (records->overran)
                break;
            TRY(error_within(take_record(scan, &record, attachment, is_decompressed), "byte %zu",
                             slice->end));
        }
        slice->end = records->offset;
    }
    return NULL;
}

static struct error *scan_part(struct scan *scan, size_t index, bool is_decompressed)
{
    struct perf_file *file = scan->file;
    struct perf_part *part = &file->parts.items[index];
    struct cursor records = perf_cursor(file, (struct bytes){part->mapping.data, part->end});
    cursor_seek(&records, part->start);
    size_t done = part->start;
    while (done < part->end && !records.overran) {
        struct perf_slice slice = {index, done, done, file->increases.count, scan->section};
        TRY(scan_slice(scan, part, &records, &slice, is_decompressed));
        vec_push(&file->slices, slice);
        input_release(part->mapping, done, slice.end - done);
        done = slice.end;
        notice_status("scanning %s: %zu%%", file->recording->name, done / (part->end / 100 + 1));
    }
    bool is_last_record = part->end - done <= UINT16_MAX;
    file->recording->has_unknown_losses |= records.overran;
    if (records.overran && !(file->is_unfinished && is_last_record))
        notice_warning("%s: the record at byte %zu%s is cut or damaged; the %zu bytes from there "
                       "on are not read",
                       file->recording->name, done,
                       is_decompressed ? " of the decompressed data"
                       : index         ? " of a thread's file"
                                       : "",
                       part->end - done);
    return NULL;
}

static size_t add_part(struct perf_file *file, struct bytes mapping)
{
    const struct perf_part *last = vec_last(&file->parts);
    vec_push(&file->parts,
             (struct perf_part){mapping, true, 0, mapping.size, last->position + last->end});
    return file->parts.count - 1;
}

static struct error *scan_with_compressed(struct scan *scan, size_t index)
{
    struct error *error = scan_part(scan, index, false);
    error = error_first(error, end_compressed(scan));
    for (size_t i = 0; i < scan->inflated.count; i++) {
        index = add_part(scan->file, scan->inflated.items[i].records);
        scan->section = scan->inflated.items[i].section;
        if (!error)
            error = scan_part(scan, index, true);
    }
    vec_free(&scan->inflated);
    return error;
}

static struct error *open_part(const struct recording *recording, unsigned number,
                               struct bytes *records)
{
    char *name = recording->archive ? mem_format(ARCHIVE_PART_FORMAT, number)
                                    : mem_format("%s.%u", recording->name, number);
    struct error *error = NULL;
    if (!recording->archive) {
        error = input_open(name, records);
    } else if (!archive_input(recording->archive, name, records)) {
        errno = ENOENT;
        error = error_errno("the archive's %s", name);
    }
    free(name);
    return error;
}

/* Beside "data" lie data.0, data.1 and so on, one for each of perf's threads. */
static struct error *scan_folder(struct scan *scan)
{
    for (unsigned number = 0;; number++) {
        struct bytes records = {0};
        struct error *error = open_part(scan->file->recording, number, &records);
        scan->file->recording->part_count = number;
        if (error && error->number == ENOENT && number > 0) {
            error_free(error);
            return NULL;
        }
        TRY(error_within(error, "its samples are in files beside it"));
        TRY(scan_with_compressed(scan, add_part(scan->file, records)));
    }
}

static int by_time(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static void apply_changes(struct scan *scan)
{
    struct recording *recording = scan->file->recording;
    struct perf_build_ids *ids = &scan->file->build_ids;
    perf_sideband_begin(&recording->history, ids);
    vec_sort(&scan->changes, by_time);
    size_t damaged = 0;
    vec_each(change, &scan->changes)
        damaged += !perf_sideband_apply(&recording->history, ids, &change->record, change->time);
    if (damaged)
        notice_warning("%s: %zu map or task records are damaged, so some names may be missing",
                       recording->name, damaged);
}

struct error *perf_scan(struct perf_file *file)
{
    struct scan scan = {.file = file, .scratch.skips_stacks = true};
    vec_each(event, &file->events)
        scan.has_readings |= perf_reads_counters(&event->layout);
    struct error *error = scan_with_compressed(&scan, 0);
    if (!error && file->is_folder)
        error = scan_folder(&scan);
    if (!error)
        apply_changes(&scan);
    if (!error && scan.trace_bytes && !file->spe.is_present)
        notice_warning("%s: its hardware trace, such as Intel PT, is not decoded; only ordinary "
                       "samples are read",
                       file->recording->name);
    file->recording->lost = MAX(scan.lost_in_rings, scan.lost_in_summary) + scan.lost_in_hardware;

    vec_free(&scan.changes);
    arena_free(&scan.copies);
    table_free(&scan.readings);
    perf_scratch_free(&scan.scratch);
    return error;
}
