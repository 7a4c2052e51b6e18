#include "read/pprof/tables.h"

#include "base/text.h"
#include "read/perf/format.h"
#include "read/pprof/fields.h"
#include "read/pprof/protobuf.h"
#include "read/text/lines.h"

static void note_missing(struct pprof_tables *tables, const char *kind)
{
    tables->fault = tables->fault ? tables->fault : kind;
}

const char *pprof_string(struct pprof_tables *tables, uint64_t index)
{
    if (index < tables->strings.count)
        return tables->strings.items[index];
    note_missing(tables, "string");
    return "";
}

static const char *text_of(struct pprof_tables *tables, struct bytes message, unsigned field)
{
    return pprof_string(tables, proto_number(message, field));
}

/* Of size 0 unless the text is all hex. */
static struct build_id build_id_of(const char *hex)
{
    struct build_id id = {0};
    for (; *hex; hex += 2) {
        uint64_t byte;
        if (id.size == sizeof id.bytes || scan_hex((char[]){hex[0], hex[1], '\0'}, &byte) != 2)
            return (struct build_id){0};
        id.bytes[id.size++] = (uint8_t)byte;
    }
    return id;
}

static enum object_kind kind_of(const char *path)
{
    if (text_starts_with(path, PERF_KERNEL_NAME))
        return OBJECT_KERNEL;
    if (text_equals(path, "[firmware]"))
        return OBJECT_FIRMWARE;
    return text_equals(path, "[vdso]") ? OBJECT_VDSO : OBJECT_FILE;
}

static void add_mapping(struct pprof_tables *tables, struct bytes message)
{
    struct object object = {.path = text_of(tables, message, MAPPING_FILE),
                            .build_id = build_id_of(text_of(tables, message, MAPPING_BUILD_ID))};
    object.kind = kind_of(object.path);
    struct pprof_mapping mapping = {.object = NO_ID};
    if (*object.path && !text_equals(object.path, "[unknown]"))
        mapping.object = history_add_object(&tables->recording->history, &object);
    if (object.kind == OBJECT_FILE || object.kind == OBJECT_VDSO)
        mapping.shift =
            proto_number(message, MAPPING_START) - proto_number(message, MAPPING_OFFSET);
    *id_map_at(&tables->mapping_by_id, proto_number(message, MAPPING_ID)) =
        (uint32_t)tables->mappings.count;
    vec_push(&tables->mappings, mapping);
}

static void add_function(struct pprof_tables *tables, struct bytes message)
{
    struct pprof_function function = {text_of(tables, message, FUNCTION_NAME),
                                      text_of(tables, message, FUNCTION_FILE)};
    if (!*function.name)
        function.name = text_of(tables, message, FUNCTION_SYSTEM_NAME);
    *id_map_at(&tables->function_by_id, proto_number(message, FUNCTION_ID)) =
        (uint32_t)tables->functions.count;
    vec_push(&tables->functions, function);
}

static void add_location(struct pprof_tables *tables, struct bytes message)
{
    *id_map_at(&tables->location_by_id, proto_number(message, LOCATION_ID)) =
        (uint32_t)tables->locations.count;
    vec_push(&tables->locations, (struct pprof_location){.message = message});
}

void pprof_tables_read(struct pprof_tables *tables, struct converter *converter,
                       struct recording *recording)
{
    *tables = (struct pprof_tables){.converter = converter, .recording = recording};
    struct cursor fields = proto_fields(recording->input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PROFILE_STRING)
            vec_push(&tables->strings,
                     names_add_bytes(&recording->history.names, (const char *)field.bytes.data,
                                     field.bytes.size));
    }
    fields = proto_fields(recording->input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PROFILE_MAPPING)
            add_mapping(tables, field.bytes);
        else if (field.number == PROFILE_FUNCTION)
            add_function(tables, field.bytes);
        else if (field.number == PROFILE_LOCATION)
            add_location(tables, field.bytes);
    }
}

static struct given_frame place_of(struct pprof_tables *tables, struct bytes location)
{
    uint64_t mapping_id = proto_number(location, LOCATION_MAPPING);
    uint32_t index = id_map_get(&tables->mapping_by_id, mapping_id);
    struct pprof_mapping mapping = {.object = NO_ID};
    if (index != NO_ID)
        mapping = tables->mappings.items[index];
    else if (mapping_id)
        note_missing(tables, "mapping");
    uint64_t address = proto_number(location, LOCATION_ADDRESS);
    return (struct given_frame){.offset = address ? address - mapping.shift : 0,
                                .object = mapping.object};
}

/* Every line but the last is of an inlined call. A location with none is named from its file. */
static void make_frames(struct pprof_tables *tables, struct bytes location, bool is_caller,
                        id_list *frames)
{
    struct given_frame frame = place_of(tables, location);
    struct cursor fields = proto_fields(location);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        uint32_t id = id_map_get(&tables->function_by_id, proto_number(field.bytes, LINE_FUNCTION));
        if (id == NO_ID) {
            note_missing(tables, "function");
            continue;
        }
        frame.is_inlined = true;
        if (frame.function)
            vec_push(frames, converter_frame(tables->converter, &frame));
        const struct pprof_function *function = &tables->functions.items[id];
        frame.function = *function->name ? function->name : "[unknown]";
        frame.file = *function->file ? function->file : NULL;
        frame.line = (uint32_t)proto_number(field.bytes, LINE_NUMBER);
    }
    frame.is_inlined = false;
    frame.is_return_address = is_caller && !frame.function;
    if (!frame.function && (frame.object == NO_ID || !proto_number(location, LOCATION_ADDRESS)))
        frame.function = "[unknown]";
    vec_push(frames, converter_frame(tables->converter, &frame));
}

void pprof_add_frames(struct pprof_tables *tables, uint64_t location, address_list *chain)
{
    uint32_t index = id_map_get(&tables->location_by_id, location);
    if (index == NO_ID) {
        note_missing(tables, "location");
        return;
    }
    bool is_caller = chain->count > 1;
    struct pprof_location *found = &tables->locations.items[index];
    id_list *frames = &found->frames[is_caller];
    if (!frames->count)
        make_frames(tables, found->message, is_caller, frames);
    vec_each(frame, frames)
        vec_push(chain, *frame);
}

void pprof_tables_free(struct pprof_tables *tables)
{
    vec_each(location, &tables->locations) {
        vec_free(&location->frames[0]);
        vec_free(&location->frames[1]);
    }
    vec_free(&tables->strings);
    vec_free(&tables->mappings);
    vec_free(&tables->functions);
    vec_free(&tables->locations);
    id_map_free(&tables->mapping_by_id);
    id_map_free(&tables->function_by_id);
    id_map_free(&tables->location_by_id);
}
