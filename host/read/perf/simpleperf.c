#include "read/perf/simpleperf.h"

#include "base/text.h"
#include "read/perf/file.h"

#include <inttypes.h>
#include <stdio.h>

enum record_type {
    RECORD_KALLSYMS = SIMPLEPERF_FIRST_RECORD + 1,
    RECORD_FILE,
    RECORD_SYMBOL,
    RECORD_PIECE,
    RECORD_END_OF_PIECES,
    RECORD_EVENT_IDS,
    RECORD_TRACING_DATA = SIMPLEPERF_FIRST_RECORD + 9,
};

enum file_type {
    FILE_KERNEL,
    FILE_MODULE,
    FILE_ELF,
};

/* The numbers of the fields of its FileFeature and Symbol messages. */
enum {
    FILE_PATH = 1,
    FILE_TYPE = 2,
    FILE_FIRST_ADDRESS = 3,
    FILE_SYMBOL = 4,
    FILE_ELF_PLACE = 6,
    FILE_MODULE_PLACE = 7,
    SYMBOL_START = 1,
    SYMBOL_SIZE = 2,
    SYMBOL_NAME = 3,
};

static void add_symbol(struct kept_listing *listing, uint64_t start, uint64_t size,
                       const char *name, size_t name_length)
{
    if (!name_length || memchr(name, '\n', name_length))
        return;
    out_format(&listing->text, "%" PRIx64 " %" PRIx64 " ", start, size);
    out_bytes(&listing->text, name, name_length);
    out_char(&listing->text, '\n');
}

/* Only an ELF file's and a module's symbols are listed by other numbers than their offsets. */
static void keep_listing(struct recording *recording, struct kept_listing listing, uint64_t type)
{
    if (type == FILE_KERNEL)
        listing.path = PERF_KERNEL_NAME;
    if (type != FILE_ELF && type != FILE_MODULE) {
        listing.first_address = listing.first_offset = 0;
        listing.has_first_offset = true;
    }
    vec_push(&recording->listings, listing);
}

static void read_file(struct recording *recording, struct cursor data)
{
    struct kept_listing listing = {.path =
                                       names_add(&recording->history.names, cursor_string(&data))};
    uint32_t type = cursor_u32(&data);
    listing.first_address = cursor_u64(&data);
    for (uint32_t left = cursor_u32(&data); left && !data.overran; left--) {
        uint64_t start = cursor_u64(&data);
        uint32_t size = cursor_u32(&data);
        const char *name = cursor_string(&data);
        add_symbol(&listing, start, size, name, strlen(name));
    }
    listing.has_first_offset = cursor_left(&data) >= 8;
    listing.first_offset = cursor_u64(&data);
    keep_listing(recording, listing, type);
}

/* A field of a protocol buffer. These messages have only numbers and runs of bytes. */
struct field {
    uint64_t number, value;
    struct cursor bytes;
};

static bool next_field(struct cursor *message, struct field *field)
{
    enum {
        WIRE_NUMBER = 0,
        WIRE_BYTES = 2
    };
    if (!cursor_left(message))
        return false;
    uint64_t tag = cursor_uleb128(message);
    field->number = tag >> 3;
    field->value = cursor_uleb128(message);
    field->bytes = cursor_part(message, (tag & 7) == WIRE_BYTES ? field->value : 0);
    return !message->overran && ((tag & 7) == WIRE_NUMBER || (tag & 7) == WIRE_BYTES);
}

static void read_symbol_message(struct kept_listing *listing, struct cursor message)
{
    uint64_t start = 0, size = 0;
    struct cursor name = {0};
    for (struct field field; next_field(&message, &field);) {
        if (field.number == SYMBOL_START)
            start = field.value;
        else if (field.number == SYMBOL_SIZE)
            size = field.value;
        else if (field.number == SYMBOL_NAME)
            name = field.bytes;
    }
    add_symbol(listing, start, size, (const char *)name.data, name.size);
}

static void read_file_message(struct recording *recording, struct cursor message)
{
    struct kept_listing listing = {.path = "", .has_first_offset = true};
    uint64_t type = FILE_KERNEL;
    for (struct field field, inner; next_field(&message, &field);) {
        if (field.number == FILE_PATH && field.bytes.size)
            listing.path = names_add_bytes(&recording->history.names,
                                           (const char *)field.bytes.data, field.bytes.size);
        else if (field.number == FILE_TYPE)
            type = field.value;
        else if (field.number == FILE_FIRST_ADDRESS)
            listing.first_address = field.value;
        else if (field.number == FILE_SYMBOL)
            read_symbol_message(&listing, field.bytes);
        else if ((field.number == FILE_ELF_PLACE || field.number == FILE_MODULE_PLACE) &&
                 next_field(&field.bytes, &inner))
            listing.first_offset = inner.value;
    }
    keep_listing(recording, listing, type);
}

static void read_meta_info(struct perf_file *file, struct cursor data)
{
    while (cursor_left(&data) && !data.overran) {
        const char *key = cursor_string(&data);
        const char *value = cursor_string(&data);
        if (text_equals(key, "event_type_info"))
            file->simpleperf.event_types = names_add(&file->recording->history.names, value);
    }
}

void simpleperf_read_feature(struct perf_file *file, uint64_t feature, struct cursor data)
{
    if (feature == SIMPLEPERF_FEATURE_META_INFO)
        read_meta_info(file, data);
    if (feature != SIMPLEPERF_FEATURE_FILES && feature != SIMPLEPERF_FEATURE_FILES2)
        return;
    while (cursor_left(&data)) {
        struct cursor entry = cursor_part(&data, cursor_u32(&data));
        if (!entry.data || data.overran)
            break;
        (feature == SIMPLEPERF_FEATURE_FILES ? read_file : read_file_message)(file->recording,
                                                                              entry);
    }
}

static void read_kallsyms(struct recording *recording, struct cursor body)
{
    struct cursor text = cursor_part(&body, cursor_u32(&body));
    struct kept_listing listing = {.is_kallsyms = true};
    out_bytes(&listing.text, text.data, text.size);
    keep_listing(recording, listing, FILE_KERNEL);
}

/* Before it had the feature for them, files and their symbols were records. */
static void read_file_record(struct perf_file *file, struct cursor body)
{
    struct recording *recording = file->recording;
    uint64_t type = cursor_u64(&body);
    *id_map_at(&file->simpleperf.listing_of_file_id, cursor_u64(&body)) =
        (uint32_t)recording->listings.count;
    struct kept_listing listing = {.first_address = cursor_u64(&body)};
    listing.path = names_add(&recording->history.names, cursor_string(&body));
    keep_listing(recording, listing, type);
}

static void read_symbol_record(struct perf_file *file, struct cursor body)
{
    uint64_t start = cursor_u64(&body), size = cursor_u64(&body);
    uint32_t index = id_map_get(&file->simpleperf.listing_of_file_id, cursor_u64(&body));
    const char *name = cursor_string(&body);
    if (index != NO_ID)
        add_symbol(&file->recording->listings.items[index], start, size, name, strlen(name));
}

static void read_event_ids(struct perf_file *file, struct cursor body)
{
    for (uint64_t left = cursor_u64(&body); left && cursor_left(&body) >= 16; left--) {
        uint64_t event = cursor_u64(&body), id = cursor_u64(&body);
        if (event < file->events.count)
            *id_map_at(&file->event_of_id, id) = (uint32_t)event;
    }
}

static void read_record(struct perf_file *file, uint32_t type, struct cursor body)
{
    if (type == RECORD_KALLSYMS)
        read_kallsyms(file->recording, body);
    else if (type == RECORD_FILE)
        read_file_record(file, body);
    else if (type == RECORD_SYMBOL)
        read_symbol_record(file, body);
    else if (type == RECORD_EVENT_IDS)
        read_event_ids(file, body);
    else if (type == RECORD_TRACING_DATA)
        perf_read_feature(file, PERF_FEATURE_TRACING_DATA, cursor_part(&body, cursor_u32(&body)));
}

void simpleperf_take_record(struct perf_file *file, const struct perf_record *record)
{
    struct out *joined = &file->simpleperf.joined;
    if (record->type == RECORD_PIECE) {
        out_bytes(joined, record->body.data, record->body.size);
    } else if (record->type == RECORD_END_OF_PIECES) {
        struct cursor whole =
            perf_cursor(file, (struct bytes){(const uint8_t *)joined->data, joined->size});
        uint32_t type = cursor_u32(&whole);
        cursor_u32(&whole); /* its size */
        read_record(file, type, cursor_part(&whole, cursor_left(&whole)));
        joined->size = 0;
    } else {
        read_record(file, record->type, record->body);
    }
}

bool simpleperf_write_event_name(struct out *name, const struct simpleperf *simpleperf,
                                 const struct perf_event_attr *attr)
{
    char numbers[sizeof ",4294967295,18446744073709551615"];
    size_t length = (size_t)snprintf(numbers, sizeof numbers, ",%u,%" PRIu64, attr->type,
                                     (uint64_t)attr->config);
    for (const char *line = simpleperf->event_types; line && *line;) {
        const char *end = strchrnul(line, '\n');
        if ((size_t)(end - line) > length && memcmp(end - length, numbers, length) == 0) {
            out_bytes(name, line, (size_t)(end - line) - length);
            return true;
        }
        line = end + (*end != '\0');
    }
    return false;
}

void simpleperf_free(struct simpleperf *simpleperf)
{
    out_abandon(&simpleperf->joined);
    id_map_free(&simpleperf->listing_of_file_id);
}
