/* pprof's profile.proto, gzipped. */
#include "base/text.h"
#include "export/export.h"
#include "read/pprof/fields.h"
#include "symbol/build_id.h"

#include <ctype.h>

#define ZLIB_CONST
#include <zlib.h>

/* A frame together with the frames that it is inlined into. */
struct location {
    uint32_t outer; /* a location, or NO_ID */
    uint32_t frame;
};

struct function {
    uint32_t name, file; /* strings */
};

/* One of the values of a heap profile's samples. All but the peak have the names that Go gives. */
struct heap_column {
    const char *name;
    enum heap_measure measure;
    bool counts_blocks; /* which the samples do only if nothing is estimated */
};

static const struct heap_column heap_columns[] = {
    {"alloc_objects", HEAP_CALLS, false},     {"alloc_space", HEAP_ALLOCATED_BYTES, false},
    {"inuse_objects", HEAP_LIVE_BYTES, true}, {"inuse_space", HEAP_LIVE_BYTES, false},
    {"peak_space", HEAP_PEAK_BYTES, false},
};

/* An id in the file is an index here plus one. */
struct writer {
    const struct export_job *job;
    VEC(struct heap_column) columns; /* none, unless it is a heap profile */
    struct out profile, message, inner;
    struct names strings;
    TABLE(struct location) locations;
    TABLE(struct function) functions;
    TABLE(uint32_t) mappings; /* objects */
    uint32_t *location_of_stack;
};

static void put_number(struct out *out, unsigned field, uint64_t value)
{
    out_uleb128(out, field << 3);
    out_uleb128(out, value);
}

static void put_bytes(struct out *out, unsigned field, const void *bytes, size_t size)
{
    out_uleb128(out, field << 3 | 2);
    out_uleb128(out, size);
    out_bytes(out, bytes, size);
}

/* Empties `part`. */
static void put_part(struct out *out, unsigned field, struct out *part)
{
    put_bytes(out, field, part->data, part->size);
    part->size = 0;
}

static uint32_t string_id(struct writer *writer, const char *text)
{
    text = text ? text : "";
    return names_id(&writer->strings, text, strlen(text));
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    put_number(&writer->message, TYPE_NAME, string_id(writer, name));
    put_number(&writer->message, TYPE_UNIT, string_id(writer, unit));
    put_part(&writer->profile, field, &writer->message);
}

static uint64_t value_of(const struct writer *writer, uint64_t period)
{
    const struct event *event = &writer->job->profile->events.items[writer->job->event].about;
    return period * MAX(event_unit_ns(event->unit), 1);
}

/*
 * Stores find a CPU profile by the type "cpu" in "nanoseconds", which waiting time is not. Their
 * queries put colons between the parts of a type, and Pyroscope makes a metric's name of it.
 */
char *export_pprof_type(const struct export_job *job)
{
    const struct event *event = &job->profile->events.items[job->event].about;
    char *name =
        mem_string(event_unit_ns(event->unit) && event->kind == EVENT_CLOCK ? "cpu" : event->name);
    for (char *letter = name; *letter; letter++) {
        if (job->is_for_store ? !isalnum((uint8_t)*letter) : *letter == ':')
            *letter = '_';
    }
    return name;
}

static void put_types(struct writer *writer)
{
    const struct profile_event *event = &writer->job->profile->events.items[writer->job->event];
    bool is_time = event_unit_ns(event->about.unit);
    char *name = export_pprof_type(writer->job);
    const char *unit = is_time                           ? "nanoseconds"
                       : event->about.unit == UNIT_BYTES ? "bytes"
                                                         : "count";
    put_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
    put_type(writer, PROFILE_PERIOD_TYPE, name, unit);
    put_number(&writer->profile, PROFILE_PERIOD,
               value_of(writer, event->total.period) / MAX(event->total.samples, 1));
    put_number(&writer->profile, PROFILE_DEFAULT_TYPE,
               string_id(writer, writer->job->weighs_samples ? "samples" : name));
    free(name);
}

static void put_comment(struct writer *writer, const char *text)
{
    put_number(&writer->profile, PROFILE_COMMENT, string_id(writer, text));
}

bool export_pprof_holds_heap(const struct event *event)
{
    return event->heap_measure && event->heap_measure != HEAP_FAILED_CALLS;
}

static bool has_measure(const struct profile *profile, enum heap_measure measure)
{
    vec_each(event, &profile->events) {
        if (event->about.heap_measure == measure)
            return true;
    }
    return false;
}

static void put_heap_types(struct writer *writer, const struct event *chosen)
{
    for (const struct heap_column *column = heap_columns;
         column < heap_columns + COUNT_OF(heap_columns); column++) {
        if ((column->counts_blocks && chosen->is_estimate) ||
            !has_measure(writer->job->profile, column->measure))
            continue;
        vec_push(&writer->columns, *column);
        bool is_count = column->counts_blocks || column->measure == HEAP_CALLS;
        put_type(writer, PROFILE_SAMPLE_TYPE, column->name, is_count ? "count" : "bytes");
        if (column->measure == chosen->heap_measure && !column->counts_blocks)
            put_number(&writer->profile, PROFILE_DEFAULT_TYPE, string_id(writer, column->name));
    }
    put_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
    if (chosen->is_estimate)
        put_comment(writer, "the figures are estimates");
    vec_each(event, &writer->job->profile->events) {
        if (event->about.heap_measure == HEAP_ALLOCATED_BYTES && chosen->is_estimate)
            put_number(&writer->profile, PROFILE_PERIOD, event->about.period);
        if (event->about.heap_measure == HEAP_LIVE_BYTES && event->about.is_uncertain)
            put_comment(writer, "records were lost, so the inuse and peak figures are uncertain");
    }
}

/* Merged recordings last from the earliest start to the latest end. */
static void put_times(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    uint64_t start = writer->job->start_ns;
    uint64_t duration = writer->job->duration_ns;
    if (!start) {
        duration = profile->time.last - MIN(profile->time.first, profile->time.last);
        uint64_t end = 0;
        vec_each(source, profile->sources) {
            uint64_t stated = source->recording->calendar_start_ns;
            start = stated && (!start || stated < start) ? stated : start;
            end = MAX(end, source->recording->calendar_end_ns);
        }
        start = start ? start : end - MIN(duration, end);
        duration = end ? end - MIN(start, end) : duration;
    }
    if (start)
        put_number(&writer->profile, PROFILE_TIME, start);
    put_number(&writer->profile, PROFILE_DURATION, duration);
}

static void put_label(struct writer *writer, struct out *labels, const char *key, const char *text)
{
    put_number(&writer->inner, LABEL_KEY, string_id(writer, key));
    put_number(&writer->inner, LABEL_TEXT, string_id(writer, text));
    put_part(labels, SAMPLE_LABEL, &writer->inner);
}

/* Numbers go as text too: stores index only text labels, and pprof drops a numeric 0. */
static void put_labels(struct writer *writer, struct out *labels, const struct context *context)
{
    static const char *const keys[] = {"pid", "tid", "cpu", "section"};
    const uint32_t numbers[] = {context->pid, context->tid, context->cpu, context->section};
    put_label(writer, labels, "comm", context->task);
    for (size_t i = 0; !writer->job->is_for_store && i < COUNT_OF(keys); i++) {
        if (numbers[i] != NO_ID)
            put_label(writer, labels, keys[i], names_format(&writer->strings, "%u", numbers[i]));
    }
}

static void find_locations(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    writer->location_of_stack = mem_array(uint32_t, profile->stacks.count);
    for (uint32_t i = 0; i < profile->stacks.count; i++) {
        const struct stack *stack = &profile->stacks.items[i];
        bool has_outer = profile_leaf(profile, i)->is_inlined && stack->parent != NO_ID;
        struct location location = {has_outer ? writer->location_of_stack[stack->parent] : NO_ID,
                                    stack->frame};
        writer->location_of_stack[i] = table_intern(&writer->locations, &location, sizeof location);
    }
}

static void put_values(struct writer *writer, const struct event *event, struct total total)
{
    if (!writer->columns.count) {
        put_number(&writer->message, SAMPLE_VALUE, total.samples);
        put_number(&writer->message, SAMPLE_VALUE, value_of(writer, total.period));
    }
    vec_each(column, &writer->columns) {
        uint64_t value = column->counts_blocks ? total.samples : total.period;
        put_number(&writer->message, SAMPLE_VALUE,
                   column->measure == event->heap_measure ? value : 0);
    }
}

struct merged_tally {
    const char *task;
    uint32_t event, stack; /* the key ends here */
    struct tally tally;
};

typedef VEC(struct tally) tally_list;

/* Tallies that differ only in what has no label become one. */
static tally_list merge_by_task(const struct profile *profile)
{
    TABLE(struct merged_tally) merged = {0};
    vec_each(tally, &profile->tallies) {
        const struct context *context = &profile->contexts.items[tally->context];
        struct merged_tally key = {context->task, context->event, tally->stack, *tally};
        key.tally.total = (struct total){0};
        uint32_t id = table_intern(&merged, &key, offsetof(struct merged_tally, tally));
        total_add(&merged.items[id].tally.total, tally->total);
    }
    tally_list tallies = {0};
    vec_each(entry, &merged)
        vec_push(&tallies, entry->tally);
    table_free(&merged);
    return tallies;
}

static void put_samples(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    struct out labels = {0};
    const struct context *labelled = NULL;
    bool merges = writer->job->is_for_store;
    tally_list tallies =
        merges ? merge_by_task(profile)
               : (tally_list){.items = profile->tallies.items, .count = profile->tallies.count};
    vec_each(tally, &tallies) {
        const struct context *context = &profile->contexts.items[tally->context];
        const struct event *event = &profile->events.items[context->event].about;
        if (writer->columns.count ? !export_pprof_holds_heap(event)
                                  : context->event != writer->job->event)
            continue;
        if (context != labelled) {
            labels.size = 0;
            put_labels(writer, &labels, context);
            labelled = context;
        }
        for (uint32_t stack = tally->stack; stack != NO_ID;
             stack = profile->stacks.items[profile_real_stack(profile, stack)].parent)
            out_uleb128(&writer->inner, writer->location_of_stack[stack] + 1);
        put_part(&writer->message, SAMPLE_LOCATIONS, &writer->inner);
        put_values(writer, event, tally->total);
        out_bytes(&writer->message, labels.data, labels.size);
        put_part(&writer->profile, PROFILE_SAMPLE, &writer->message);
    }
    out_abandon(&labels);
    if (merges)
        vec_free(&tallies);
}

/* pprof takes the first mapping for the main program. */
static void choose_main_mapping(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    for (uint32_t i = 0; i < profile->objects.count && !writer->mappings.count; i++) {
        const struct profile_object *object = &profile->objects.items[i];
        if (object->id != NO_ID && (object->kind == OBJECT_FIRMWARE ||
                                    (object->kind == OBJECT_FILE && !strstr(object->name, ".so"))))
            (void)table_intern(&writer->mappings, &i, sizeof i);
    }
}

static void put_locations(struct writer *writer)
{
    const struct frame *frames = writer->job->profile->frames.items;
    const struct location *locations = writer->locations.items;
    for (uint32_t id = 0; id < writer->locations.count; id++) {
        uint32_t object = frames[locations[id].frame].object;
        put_number(&writer->message, LOCATION_ID, id + 1);
        put_number(&writer->message, LOCATION_MAPPING,
                   table_intern(&writer->mappings, &object, sizeof object) + 1);
        for (uint32_t at = id; at != NO_ID; at = locations[at].outer) {
            const struct frame *frame = &frames[locations[at].frame];
            struct function function = {string_id(writer, frame->function),
                                        string_id(writer, frame->file)};
            put_number(&writer->inner, LINE_FUNCTION,
                       table_intern(&writer->functions, &function, sizeof function) + 1);
            put_number(&writer->inner, LINE_NUMBER, frame->line);
            put_part(&writer->message, LOCATION_LINE, &writer->inner);
        }
        put_part(&writer->profile, PROFILE_LOCATION, &writer->message);
    }
    for (uint32_t id = 0; id < writer->functions.count; id++) {
        put_number(&writer->message, FUNCTION_ID, id + 1);
        put_number(&writer->message, FUNCTION_NAME, writer->functions.items[id].name);
        put_number(&writer->message, FUNCTION_FILE, writer->functions.items[id].file);
        put_part(&writer->profile, PROFILE_FUNCTION, &writer->message);
    }
}

static void put_mappings(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    for (uint32_t id = 0; id < writer->mappings.count; id++) {
        const struct profile_object *object = &profile->objects.items[writer->mappings.items[id]];
        const struct object *recorded = export_recorded_object(profile, object);
        put_number(&writer->message, MAPPING_ID, id + 1);
        put_number(&writer->message, MAPPING_FILE, string_id(writer, object->path));
        if (recorded && recorded->build_id.size)
            put_number(&writer->message, MAPPING_BUILD_ID,
                       string_id(writer, build_id_text(&recorded->build_id).hex));
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
            put_number(&writer->message, field, true);
        put_part(&writer->profile, PROFILE_MAPPING, &writer->message);
    }
}

/* Readers refuse invalid UTF-8, and print names to terminals as they are. */
static void put_strings(struct writer *writer)
{
    vec_each(text, &writer->strings.texts) {
        out_inert(&writer->message, *text);
        put_part(&writer->profile, PROFILE_STRING, &writer->message);
    }
}

static struct error *write_gzip(const struct out *plain, struct out *out)
{
    enum {
        GZIP_WINDOW_BITS = MAX_WBITS + 16,
        MEMORY_LEVEL = 8,
        BLOCK = 1 << 16
    };
    z_stream stream = {.next_in = (const Bytef *)plain->data};
    int result = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        size_t left = plain->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, BLOCK);
        stream.next_out = (Bytef *)out_room(out, BLOCK);
        stream.avail_out = BLOCK;
        result = deflate(&stream, left <= BLOCK ? Z_FINISH : Z_NO_FLUSH);
        out->size += BLOCK - stream.avail_out;
    }
    deflateEnd(&stream);
    return result == Z_STREAM_END ? NULL : error_new("cannot compress: %s", zError(result));
}

struct error *export_pprof(const struct export_job *job, struct out *out)
{
    struct writer writer = {.job = job};
    string_id(&writer, "");
    const struct event *chosen = &job->profile->events.items[job->event].about;
    if (export_pprof_holds_heap(chosen))
        put_heap_types(&writer, chosen);
    else
        put_types(&writer);
    put_times(&writer);
    if (job->profile->lost || (job->is_for_store && !job->profile->has_unknown_losses))
        put_comment(&writer, names_format(&writer.strings, "%ju" PPROF_LOST_SUFFIX,
                                          (uintmax_t)job->profile->lost));
    find_locations(&writer);
    put_samples(&writer);
    choose_main_mapping(&writer);
    put_locations(&writer);
    put_mappings(&writer);
    put_strings(&writer);
    struct error *error = write_gzip(&writer.profile, out);

    vec_free(&writer.columns);
    out_abandon(&writer.profile);
    out_abandon(&writer.message);
    out_abandon(&writer.inner);
    names_free(&writer.strings);
    table_free(&writer.locations);
    table_free(&writer.functions);
    table_free(&writer.mappings);
    free(writer.location_of_stack);
    return error;
}
