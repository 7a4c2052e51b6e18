/* The header of perf.data, and the attributes that it lists. */
#include "base/notice.h"
#include "read/perf/file.h"

#include <inttypes.h>

enum {
    SECTION_SIZE = 16,
    EVENT_TYPE_SIZE = 72,
    MAX_EVENTS = 1 << 16,
    OLDEST_HEADER_SIZE = offsetof(struct perf_file_header, features),
};

bool perf_recognises(struct bytes input)
{
    struct cursor start = cursor_over(input.data, input.size, false);
    uint64_t magic = cursor_u64(&start);
    return !start.overran &&
           (magic == PERF_FILE_MAGIC || __builtin_bswap64(magic) == PERF_FILE_MAGIC ||
            memcmp(input.data, PERF_OLD_MAGIC, 8) == 0);
}

/* A big-endian compiler fills each byte with bit-fields from the top. */
static void read_flags(struct cursor *fields, bool is_big_endian, struct perf_event_attr *attr)
{
    uint64_t flags = 0;
    for (unsigned byte_number = 0; byte_number < 8; byte_number++) {
        uint8_t byte = cursor_u8(fields);
        for (unsigned bit = 0; bit < 8; bit++)
            flags |= (uint64_t)(byte >> (is_big_endian ? 7 - bit : bit) & 1)
                     << (8 * byte_number + bit);
    }
    attr->inherit = flags >> 1 & 1;
    attr->exclude_user = flags >> 4 & 1;
    attr->exclude_kernel = flags >> 5 & 1;
    attr->freq = flags >> 10 & 1;
    attr->precise_ip = flags >> 15 & 3;
    attr->mmap_data = flags >> 17 & 1;
    attr->sample_id_all = flags >> 18 & 1;
    attr->use_clockid = flags >> 25 & 1;
    attr->context_switch = flags >> 26 & 1;
}

/* An older attribute ends early, and the cursor then gives the zeros that it implies. */
static struct perf_event_attr read_attr(struct cursor fields, bool is_big_endian)
{
    struct perf_event_attr attr = {.type = cursor_u32(&fields)};
    attr.size = cursor_u32(&fields);
    attr.config = cursor_u64(&fields);
    attr.sample_period = cursor_u64(&fields);
    attr.sample_type = cursor_u64(&fields);
    attr.read_format = cursor_u64(&fields);
    read_flags(&fields, is_big_endian, &attr);
    cursor_seek(&fields, offsetof(struct perf_event_attr, bp_type));
    attr.bp_type = cursor_u32(&fields);
    attr.config1 = cursor_u64(&fields);
    attr.config2 = cursor_u64(&fields);
    attr.branch_sample_type = cursor_u64(&fields);
    attr.sample_regs_user = cursor_u64(&fields);
    attr.sample_stack_user = cursor_u32(&fields);
    attr.clockid = (int32_t)cursor_u32(&fields);
    attr.sample_regs_intr = cursor_u64(&fields);
    return attr;
}

void perf_begin_joined_file(struct perf_file *file)
{
    for (; file->joined_event_count < file->events.count; file->joined_event_count++) {
        const struct perf_event_attr *attr = &file->events.items[file->joined_event_count].attr;
        uint32_t *event = id_map_at(&file->joined_event_of_hash, hash_bytes(attr, sizeof *attr));
        *event = MIN(*event, (uint32_t)file->joined_event_count);
    }
}

/* The event of an earlier joined file that has this attribute, or NO_ID. */
static uint32_t joined_event(const struct perf_file *file, const struct perf_event_attr *attr)
{
    uint32_t event = id_map_get(&file->joined_event_of_hash, hash_bytes(attr, sizeof *attr));
    if (event == NO_ID)
        return NO_ID;
    /* NOLINTNEXTLINE: an attribute has no padding */
    return memcmp(&file->events.items[event].attr, attr, sizeof *attr) == 0 ? event : NO_ID;
}

struct error *perf_add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return error_new("an event's attribute has %zu bytes, fewer than any perf writes",
                         attr.size);
    if (file->events.count == MAX_EVENTS)
        return error_new("more than %d events", MAX_EVENTS);
    struct perf_source event = {.attr = read_attr(attr, file->is_big_endian),
                                .earlier_count = (uint32_t)file->joined_event_count};
    event.layout = perf_layout_for(&event.attr, ARCH_UNKNOWN);
    if (!file->events.count)
        file->has_time = event.attr.sample_type & PERF_SAMPLE_TIME;
    file->has_switches |= event.attr.context_switch;
    uint32_t index = joined_event(file, &event.attr);
    if (index == NO_ID) {
        index = (uint32_t)file->events.count;
        vec_push(&file->events, event);
    }
    while (cursor_left(&ids) >= 8)
        *id_map_at(&file->event_of_id, cursor_u64(&ids)) = index;
    return NULL;
}

void perf_read_event_type(struct perf_file *file, struct cursor entry)
{
    uint64_t config = cursor_u64(&entry);
    if (cursor_left(&entry) && entry.data[entry.offset])
        *id_map_at(&file->name_of_tracepoint, config) =
            names_id(&file->recording->history.names, (const char *)entry.data + entry.offset,
                     cursor_left(&entry));
}

static struct perf_section read_section(struct cursor *cursor)
{
    struct perf_section section = {.offset = cursor_u64(cursor)};
    section.size = cursor_u64(cursor);
    return section;
}

static struct cursor section_data(const struct perf_file *file, struct perf_section section)
{
    struct cursor whole = perf_cursor(file, file->recording->input);
    cursor_seek(&whole, section.offset);
    return cursor_part(&whole, whole.overran ? UINT64_MAX : section.size);
}

static struct error *read_events(struct perf_file *file, const struct perf_file_header *header)
{
    struct cursor attrs = section_data(file, header->attrs);
    if (attrs.overran)
        return error_new("the file ends inside its list of events, at byte %zu",
                         file->recording->input.size);
    if (header->attr_size <= SECTION_SIZE)
        return error_new("byte 16: an event's size is given as %" PRIu64, header->attr_size);
    /* Lists of ids do not overlap, so together they fit in the file. */
    size_t room_for_ids = file->recording->input.size;
    while (cursor_left(&attrs) >= header->attr_size) {
        struct cursor attr = cursor_part(&attrs, header->attr_size - SECTION_SIZE);
        struct cursor ids = section_data(file, read_section(&attrs));
        if (__builtin_sub_overflow(room_for_ids, ids.size, &room_for_ids))
            return error_new("the events' lists of ids are larger than the file");
        TRY(perf_add_event(file, attr, ids));
    }
    struct cursor types = section_data(file, header->event_types);
    while (cursor_left(&types) >= EVENT_TYPE_SIZE)
        perf_read_event_type(file, cursor_part(&types, EVENT_TYPE_SIZE));
    return NULL;
}

static bool has_feature(const struct perf_file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* The bitmap is of the writer's longs. Every perf names its host, which tells their size. */
static void read_feature_bits(struct cursor *fields, bool is_big_endian,
                              struct perf_file_header *header)
{
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        header->features[i] = cursor_u64(fields);
    if (!is_big_endian || has_feature(header, PERF_FEATURE_HOSTNAME) ||
        !has_feature(header, 32 + PERF_FEATURE_HOSTNAME))
        return;
    for (size_t i = 0; i < COUNT_OF(header->features); i++)
        header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

/* Returns whether all of them were there. */
static bool read_features(struct perf_file *file, const struct perf_file_header *header)
{
    struct cursor table = perf_cursor(file, file->recording->input);
    cursor_seek(&table, header->data.offset + header->data.size);
    bool are_whole = true;
    for (unsigned feature = 0; feature < PERF_FEATURE_BITS; feature++) {
        if (!has_feature(header, feature))
            continue;
        struct cursor data = section_data(file, read_section(&table));
        if (table.overran || data.overran)
            are_whole = false;
        else
            perf_read_feature(file, feature, data);
    }
    return are_whole;
}

/*
 * perf writes the size of the data last. With none, what follows is records or the feature table.
 */
static bool was_never_finished(const struct perf_file *file, const struct perf_file_header *header)
{
    struct cursor rest = perf_cursor(file, file->recording->input);
    cursor_seek(&rest, header->data.offset);
    uint64_t first_word = cursor_u64(&rest);
    bool is_section = first_word > header->data.offset && first_word <= rest.size;
    return header->data.size == 0 && !rest.overran && !is_section;
}

static struct error *find_data(struct perf_file *file, const struct perf_file_header *header)
{
    struct recording *recording = file->recording;
    size_t size = recording->input.size;
    if (header->data.offset > size)
        return error_new("the file ends at byte %zu, before its records start", size);
    struct perf_part part = {
        .mapping = recording->input, .start = header->data.offset, .end = size};
    if (was_never_finished(file, header)) {
        notice_warning("%s: the recorder did not finish this file; every whole record is read, but "
                       "the last samples and the list of build ids are missing",
                       recording->name);
        file->is_unfinished = true;
    } else if (header->data.size > size - part.start) {
        notice_warning("%s: the file is cut short, with %zu of %" PRIu64 " bytes of records; every "
                       "whole record is read, but the list of build ids is missing",
                       recording->name, size - part.start, header->data.size);
        file->is_unfinished = true;
    } else {
        part.end = part.start + header->data.size;
        if (!read_features(file, header))
            notice_warning("%s: the file is cut short after its records; all samples are read, but "
                           "build ids or event names may be missing",
                           recording->name);
    }
    vec_push(&file->parts, part);
    return NULL;
}

struct error *perf_read_header(struct perf_file *file)
{
    struct bytes input = file->recording->input;
    struct cursor fields = cursor_over(input.data, input.size, false);
    cursor_u64(&fields);
    /* The header's size is small, so it tells the byte order under either magic number. */
    file->is_big_endian = cursor_u64(&fields) > UINT32_MAX;
    fields = perf_cursor(file, input);
    struct perf_file_header header = {.magic = cursor_u64(&fields)};
    header.size = cursor_u64(&fields);
    if (!fields.overran && header.size == PERF_PIPE_HEADER_SIZE) {
        file->is_pipe = true;
        vec_push(&file->parts,
                 (struct perf_part){.mapping = input, .start = fields.offset, .end = input.size});
        return NULL;
    }
    if (fields.overran || header.size > input.size)
        return error_new("the file ends inside its perf.data header, at byte %zu", input.size);
    if (header.size < OLDEST_HEADER_SIZE)
        return error_new("byte 8: the header's size is given as %" PRIu64, header.size);
    fields.size = header.size;
    header.attr_size = cursor_u64(&fields);
    header.attrs = read_section(&fields);
    header.data = read_section(&fields);
    header.event_types = read_section(&fields);
    read_feature_bits(&fields, file->is_big_endian, &header);
    file->is_folder = has_feature(&header, PERF_FEATURE_DIR_FORMAT);
    TRY(read_events(file, &header));
    return find_data(file, &header);
}
