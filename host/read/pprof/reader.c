#include "read/pprof/reader.h"

#include "base/decompress.h"
#include "base/text.h"
#include "read/pprof/fields.h"
#include "read/pprof/protobuf.h"
#include "read/pprof/tables.h"

#include <math.h>

enum {
    MOST_TYPES = 64
};

/* A heap's types come in pairs, of bytes and then of blocks. */
static const struct heap_type {
    const char *name, *event;
    enum heap_measure measure;
} heap_types[] = {{"alloc_space", "alloc-bytes", HEAP_ALLOCATED_BYTES},
                  {"alloc_objects", "alloc-calls", HEAP_CALLS},
                  {"inuse_space", "live-bytes", HEAP_LIVE_BYTES},
                  {"inuse_objects", "live-blocks", HEAP_UNMEASURED},
                  {"peak_space", "peak-bytes", HEAP_PEAK_BYTES},
                  {"peak_objects", "peak-blocks", HEAP_UNMEASURED}};

/* One of the values that every sample has. */
struct column {
    const char *name, *unit;
    uint32_t event; /* NO_ID if it only counts the samples */
    uint64_t scale;
    const struct heap_type *heap; /* or NULL */
};

struct labels {
    const char *task; /* or NULL */
    uint32_t pid, tid, cpu, section;
};

struct named_task {
    const char *name;
    uint64_t tid;
};

struct import {
    struct pprof_tables tables;
    VEC(struct column) columns;
    size_t count_column; /* or SIZE_MAX */
    uint64_t sampling_period;
    TABLE(struct named_task) tasks;
    address_list numbers, chain;
    uint64_t converted_bytes;
};

static uint64_t nanoseconds_in(const char *unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    uint64_t scale = 1;
    for (size_t i = 0; i < COUNT_OF(units); i++, scale *= 1000) {
        if (text_equals(unit, units[i]))
            return scale;
    }
    return 0;
}

/* The usual types take the names of our own events, so that the two merge and compare. */
static struct event event_of(const struct column *column, uint64_t sampling_period)
{
    struct event event = {.name = *column->name ? column->name : "samples"};
    if (nanoseconds_in(column->unit))
        event.unit = UNIT_NANOSECONDS;
    else if (text_equals(column->unit, "bytes"))
        event.unit = UNIT_BYTES;
    if (event.unit == UNIT_NANOSECONDS && text_equals(column->name, "cpu")) {
        event.name = "cpu-clock";
        event.kind = EVENT_CLOCK;
    }
    if (column->heap) {
        event.name = column->heap->event;
        event.heap_measure = column->heap->measure;
        event.is_estimate = sampling_period > 1;
        event.period = event.is_estimate && event.unit == UNIT_BYTES ? sampling_period : 0;
    }
    return event;
}

static struct error *read_columns(struct import *self)
{
    struct pprof_tables *tables = &self->tables;
    struct cursor fields = proto_fields(tables->recording->input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != PROFILE_SAMPLE_TYPE)
            continue;
        if (self->columns.count == MOST_TYPES)
            return error_new("it has more than %d sample types, which is past the limit",
                             MOST_TYPES);
        struct column column = {pprof_string(tables, proto_number(field.bytes, TYPE_NAME)),
                                pprof_string(tables, proto_number(field.bytes, TYPE_UNIT)), NO_ID,
                                1, NULL};
        for (size_t i = 0; i < COUNT_OF(heap_types); i++)
            column.heap =
                text_equals(column.name, heap_types[i].name) ? &heap_types[i] : column.heap;
        column.scale = MAX(nanoseconds_in(column.unit), 1);
        if (text_equals(column.name, "samples") && self->count_column == SIZE_MAX)
            self->count_column = self->columns.count;
        vec_push(&self->columns, column);
    }
    return NULL;
}

/* Views take the first event by default, where pprof takes the named type or else the last. */
static void add_events(struct import *self)
{
    struct recording *recording = self->tables.recording;
    const char *chosen =
        pprof_string(&self->tables, proto_number(recording->input, PROFILE_DEFAULT_TYPE));
    size_t count = self->columns.count;
    size_t first = count - 1;
    for (size_t i = 0; i < count; i++)
        first = text_equals(self->columns.items[i].name, chosen) ? i : first;
    self->sampling_period = proto_number(recording->input, PROFILE_PERIOD);
    for (size_t i = 0; i < count; i++) {
        size_t index = (first + i) % count;
        struct column *column = &self->columns.items[index];
        if (index != self->count_column || count == 1)
            column->event = recording_add_event(recording, event_of(column, self->sampling_period));
    }
}

static void read_times(struct recording *recording)
{
    uint64_t start = proto_number(recording->input, PROFILE_TIME);
    if (!start)
        return;
    recording->calendar_start_ns = start;
    recording->calendar_end_ns = start + proto_number(recording->input, PROFILE_DURATION);
}

static void read_losses(struct import *self)
{
    struct recording *recording = self->tables.recording;
    struct cursor fields = proto_fields(recording->input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != PROFILE_COMMENT)
            continue;
        char *rest;
        uint64_t lost = strtoull(pprof_string(&self->tables, field.value), &rest, 10);
        if (text_equals(rest, PPROF_LOST_SUFFIX)) {
            recording->lost += lost;
            recording->has_unknown_losses = false;
        }
    }
}

/* A list of numbers may come packed in one field, or as one field each. */
static void read_numbers(struct bytes message, unsigned number, address_list *numbers)
{
    numbers->count = 0;
    struct cursor fields = proto_fields(message);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != number)
            continue;
        if (!field.bytes.data)
            vec_push(numbers, field.value);
        for (struct cursor packed = proto_fields(field.bytes); cursor_left(&packed);)
            vec_push(numbers, cursor_uleb128(&packed));
    }
}

static struct labels labels_of(struct pprof_tables *tables, struct bytes sample)
{
    struct labels labels = {NULL, NO_ID, NO_ID, NO_ID, NO_ID};
    const struct {
        const char *key;
        uint32_t *value;
    } ids[] = {{"pid", &labels.pid},
               {"tid", &labels.tid},
               {"cpu", &labels.cpu},
               {"section", &labels.section}};
    struct cursor fields = proto_fields(sample);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number != SAMPLE_LABEL)
            continue;
        const char *key = pprof_string(tables, proto_number(field.bytes, LABEL_KEY));
        const char *text = pprof_string(tables, proto_number(field.bytes, LABEL_TEXT));
        uint64_t number = proto_number(field.bytes, LABEL_NUMBER);
        if (text_equals(key, "comm") && *text)
            labels.task = text;
        if ((*text && !text_to_number(text, &number)) || number >= NO_ID)
            continue;
        for (size_t i = 0; i < COUNT_OF(ids); i++)
            *ids[i].value = text_equals(key, ids[i].key) ? (uint32_t)number : *ids[i].value;
    }
    return labels;
}

/*
 * One id may have had several names, and samples have no time to choose by. So each pair gets a
 * moment of its own in the history.
 */
static void place_in_task(struct import *self, struct labels labels, struct sample *sample)
{
    sample->pid = labels.pid;
    sample->tid = labels.tid;
    sample->cpu = labels.cpu;
    sample->section = labels.section == NO_ID ? 0 : labels.section;
    sample->fields |= (labels.task || labels.pid != NO_ID || labels.tid != NO_ID ? HAS_TASK : 0U) |
                      (labels.cpu != NO_ID ? HAS_CPU : 0U) |
                      (labels.section != NO_ID ? HAS_SECTION : 0U);
    if (!labels.task)
        return;
    size_t known = self->tasks.count;
    struct named_task task = {labels.task, labels.tid};
    uint32_t index = table_intern(&self->tasks, &task, sizeof task);
    sample->time = index;
    sample->tid = labels.tid == NO_ID ? index : labels.tid;
    if (index == known)
        history_name_task(&self->tables.recording->history, sample->time, sample->tid, labels.task);
}

static void read_stack(struct import *self, struct bytes message, struct sample *sample)
{
    address_list *chain = &self->chain;
    chain->count = 0;
    vec_push(chain, CHAIN_GIVEN);
    read_numbers(message, SAMPLE_LOCATIONS, &self->numbers);
    for (size_t i = 0; i < self->numbers.count && chain->count <= MAX_CHAIN_LENGTH + 1; i++)
        pprof_add_frames(&self->tables, self->numbers.items[i], chain);
    if (chain->count == 1)
        return;
    const char *root = self->tables.recording->given_frames.items[*vec_last(chain)].function;
    if (chain->count > 2 && root && text_equals(root, CUT_ROOT)) {
        sample->stack_end = STACK_CUT;
        chain->count--;
    }
    sample->fields |= HAS_CHAIN;
    sample->chain = chain->items;
    sample->chain_length = (uint32_t)chain->count;
}

/*
 * How many recorded blocks an entry of a heap stands on, which decides how sure its figures are.
 * A block is recorded with the chance 1 - e^(-size / period), and the profiler has divided by that.
 */
static uint64_t blocks_behind(const struct import *self, const struct heap_type *type)
{
    const struct heap_type *pair = type - (type - heap_types) % 2;
    double bytes = 0;
    double blocks = 0;
    for (size_t i = 0; i < self->columns.count; i++) {
        const struct heap_type *other = self->columns.items[i].heap;
        bytes = other == pair ? (double)self->numbers.items[i] : bytes;
        blocks = other == pair + 1 ? (double)self->numbers.items[i] : blocks;
    }
    double period = (double)self->sampling_period;
    if (period > 1)
        blocks = blocks > 0 ? blocks * -expm1(-bytes / blocks / period) : bytes / period;
    return (uint64_t)MAX(MIN(round(blocks), (double)UINT32_MAX), 1);
}

static struct error *add_sample(struct import *self, struct bytes message)
{
    struct sample sample = converter_blank_sample();
    place_in_task(self, labels_of(&self->tables, message), &sample);
    read_stack(self, message, &sample);
    read_numbers(message, SAMPLE_VALUE, &self->numbers);
    const uint64_t *values = self->numbers.items;
    if (self->numbers.count != self->columns.count)
        return error_new("a sample has %zu values, but the profile has %zu types",
                         self->numbers.count, self->columns.count);
    if (self->count_column != SIZE_MAX)
        sample.merged = MAX(values[self->count_column], 1) - 1;
    for (size_t i = 0; i < self->columns.count; i++) {
        const struct column *column = &self->columns.items[i];
        if (values[i] > INT64_MAX)
            return error_new("it has negative values, as the difference of two profiles has; give "
                             "those two to 'bareperf diff'");
        if (column->event == NO_ID || !values[i])
            continue;
        if (__builtin_mul_overflow(values[i], column->scale, &sample.period))
            return error_new("a value of %s is too large", column->name);
        if (self->count_column == SIZE_MAX)
            sample.merged = column->heap ? blocks_behind(self, column->heap) - 1 : 0;
        sample.event = column->event;
        converter_add(self->tables.converter, &sample);
        self->converted_bytes += sizeof(uint32_t) * sample.chain_length;
    }
    return decompress_check_limit(self->tables.recording->input.size, self->converted_bytes);
}

static struct error *import_samples(struct import *self)
{
    TRY(read_columns(self));
    add_events(self);
    read_losses(self);
    read_times(self->tables.recording);
    struct cursor fields = proto_fields(self->tables.recording->input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PROFILE_SAMPLE)
            TRY(add_sample(self, field.bytes));
    }
    if (self->tables.fault)
        return error_new("the pprof profile refers to a %s that it does not hold, so it is cut "
                         "short or damaged",
                         self->tables.fault);
    return fields.overran ? error_new("the pprof profile is cut short or damaged") : NULL;
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    struct import self = {.count_column = SIZE_MAX};
    pprof_tables_read(&self.tables, converter, recording);
    struct error *error = import_samples(&self);
    pprof_tables_free(&self.tables);
    vec_free(&self.columns);
    table_free(&self.tasks);
    vec_free(&self.numbers);
    vec_free(&self.chain);
    return error;
}

static bool is_sample_type(struct bytes message)
{
    struct cursor fields = proto_fields(message);
    size_t count = 0;
    for (struct proto_field field; proto_next(&fields, &field); count++) {
        if (field.number != count + 1 || field.bytes.data)
            return false;
    }
    return count == TYPE_UNIT && !fields.overran;
}

/* It has no mark. But a sample type comes early, and no text has its bytes by chance. */
static bool recognises(struct bytes input)
{
    struct cursor fields = proto_fields(input);
    for (struct proto_field field; proto_next(&fields, &field);) {
        if (field.number == PROFILE_SAMPLE_TYPE)
            return is_sample_type(field.bytes);
        if (field.number > PROFILE_DEFAULT_TYPE + 1)
            break;
    }
    return false;
}

static struct error *open_pprof(struct recording *recording)
{
    return converted_open(recording, convert);
}

const struct reader pprof_reader = {
    "pprof", recognises, open_pprof, converted_read_slice, NULL, converted_close,
};
