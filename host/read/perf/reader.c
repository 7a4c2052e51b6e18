/* perf.data as a reader: opening it, and yielding a slice's samples. */
#include "read/perf/reader.h"

#include "base/hash.h"
#include "base/input.h"
#include "base/text.h"
#include "read/invocation.h"
#include "read/perf/event_name.h"
#include "read/perf/file.h"
#include "read/perf/tracepoints.h"
#include "read/text/console_data.h"

#include <time.h>

static const char *tracepoint_name_of(struct perf_file *file, uint64_t config)
{
    struct names *names = &file->recording->history.names;
    uint32_t name = id_map_get(&file->name_of_tracepoint, config);
    if (name != NO_ID)
        return names->texts.items[name];
    return file->tracepoints ? perf_tracepoints_name(file->tracepoints, config, names) : NULL;
}

static const char *name_of(struct perf_file *file, const struct perf_source *source)
{
    struct names *names = &file->recording->history.names;
    const char *name = source->name;
    if (!name && source->attr.type == PERF_TYPE_TRACEPOINT)
        name = tracepoint_name_of(file, source->attr.config);
    if (!name) {
        struct out text = {0};
        if (simpleperf_write_event_name(&text, &file->simpleperf, &source->attr))
            perf_write_event_modifiers(&text, &source->attr);
        else
            perf_write_event_name(&text, &source->attr);
        name = names_add(names, out_string(&text));
        out_abandon(&text);
    }
    return name;
}

static struct event describe_event(struct perf_file *file, const struct perf_source *source)
{
    struct event event = {.name = name_of(file, source)};
    if (source->attr.type == PERF_TYPE_SOFTWARE) {
        uint64_t config = source->attr.config;
        event.is_auxiliary = config == PERF_COUNT_SW_DUMMY;
        if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
            event.kind = EVENT_CLOCK;
    }
    /* On a hybrid processor, the upper half says which kind of core. */
    if (source->attr.type == PERF_TYPE_HARDWARE &&
        (uint32_t)source->attr.config == PERF_COUNT_HW_CPU_CYCLES)
        event.kind = EVENT_CYCLES;
    if (text_starts_with(event.name, PERF_WAIT_EVENT))
        event.kind = EVENT_WAIT;
    if (event.kind == EVENT_CLOCK || event.kind == EVENT_WAIT)
        event.unit = UNIT_NANOSECONDS;
    /* The format has no units, so a heap that we exported has only its events' names. */
    if (text_equals(event.name, "alloc-bytes") || text_equals(event.name, "peak-bytes") ||
        text_equals(event.name, "live-bytes"))
        event.unit = UNIT_BYTES;
    const struct perf_event_attr *attr = &source->attr;
    if (event.kind != EVENT_WAIT && attr->type != PERF_TYPE_TRACEPOINT) {
        event.modes = attr->exclude_kernel ? MODES_USER
                      : attr->exclude_user ? MODES_KERNEL
                                           : MODES_ALL;
        *(attr->freq ? &event.frequency : &event.period) = attr->sample_period;
    }
    return event;
}

/* Our recorder stores stacks that it unwound as the kernel stores its own, so its flags must tell.
 */
static enum stack_method our_stack_method(const text_list *words)
{
    const char *method = invocation_value(words, "--call-graph");
    return method && text_starts_with(method, "fp") ? STACKS_BY_KERNEL : STACKS_UNWOUND;
}

static void describe_stacks(const struct perf_file *file, const struct perf_event_attr *attr)
{
    struct stack_capture *stacks = &file->recording->stacks;
    if (stacks->method != STACKS_UNDESCRIBED || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return;
    stacks->searched_bytes = attr->sample_stack_user;
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        stacks->method = STACKS_COPIED;
    else if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        stacks->method = STACKS_OF_BRANCHES;
    else if (file->is_ours)
        stacks->method = our_stack_method(&file->recording->machine.command_words);
    else if (file->simpleperf.event_types || file->recording->listings.count)
        stacks->method = STACKS_BY_SIMPLEPERF;
    else
        stacks->method = STACKS_BY_KERNEL;
}

/* Sections that were started with other flags, such as -g, still measure the same event. */
static void unite_sections_events(struct perf_file *file)
{
    struct event *events = file->recording->events.items;
    struct id_map first_of_name = {0};
    for (uint32_t index = 0; index < file->events.count; index++) {
        struct perf_source *source = &file->events.items[index];
        const char *name = events[index].name;
        uint32_t *first = id_map_at(&first_of_name, hash_bytes(name, strlen(name)));
        *first = MIN(*first, index);
        bool is_same = file->has_sections && *first < source->earlier_count &&
                       text_equals(events[*first].name, name) &&
                       events[*first].unit == events[index].unit;
        source->shown_as = is_same ? *first : index;
        events[index].is_auxiliary |= is_same;
    }
    id_map_free(&first_of_name);
}

static struct error *open_perf(struct recording *recording)
{
    struct perf_file *file = recording->reader_state = mem_new(struct perf_file);
    file->recording = recording;
    TRY(perf_read_header(file));
    TRY(perf_scan(file));
    if (!file->events.count)
        return error_new("this perf.data describes no event");

    struct machine *machine = &recording->machine;
    machine->is_big_endian = file->is_big_endian;
    while (machine->node_ids.count && machine->node_of_cpu.count < machine->cpu_count)
        vec_push(&machine->node_of_cpu, NO_ID);
    vec_each(source, &file->events) {
        /* In the pipe form, the machine is named after the events. */
        source->layout = perf_layout_for(&source->attr, machine->arch);
        vec_push(&recording->events, describe_event(file, source));
        describe_stacks(file, &source->attr);
        recording->has_monotonic_times =
            file->has_time && (file->is_ours || (source->attr.use_clockid &&
                                                 source->attr.clockid == CLOCK_MONOTONIC));
    }
    unite_sections_events(file);
    perf_timeline_tell(file);
    perf_spe_finish(&file->spe);
    if (file->spe.is_present)
        vec_push(&recording->events, (struct event){.name = "memory"});
    recording->has_timeline = file->has_switches || file->timeline.lacks;
    recording->marks_blocks = recording->has_timeline;
    recording->slice_count = file->slices.count + file->spe.traces.count;
    return NULL;
}

struct slice_reading {
    const struct perf_file *file;
    struct sink *sink;
    struct perf_scratch scratch;
    size_t next_increase;
    uint32_t section;
};

static void yield_counters(struct slice_reading *reading, const struct perf_layout *layout,
                           struct sample *sample)
{
    const struct perf_file *file = reading->file;
    struct cursor counters = reading->scratch.counters;
    for (uint64_t left = perf_counters_begin(layout, &counters);
         left && reading->next_increase < file->increases.count; left--) {
        uint64_t id;
        perf_counters_next(layout, &counters, &id);
        uint32_t event = id_map_get(&file->event_of_id, id);
        sample->period = file->increases.items[reading->next_increase++];
        if (event == NO_ID) {
            reading->sink->unreadable++;
        } else if (sample->period) {
            sample->event = file->events.items[event].shown_as;
            reading->sink->sample(reading->sink, sample);
        }
    }
}

static void yield_sample(struct slice_reading *reading, const struct perf_record *record,
                         uint64_t position)
{
    const struct perf_file *file = reading->file;
    uint32_t event = perf_event_of(file, record);
    const struct perf_layout *layout = event == NO_ID ? NULL : &file->events.items[event].layout;
    struct sample sample;
    if (!layout || !perf_decode_sample(layout, record, &reading->scratch, &sample)) {
        reading->sink->unreadable++;
        return;
    }
    sample.event = file->events.items[event].shown_as;
    sample.section = reading->section;
    sample.fields |= file->has_sections ? HAS_SECTION : 0;
    if (!file->has_time) {
        sample.time = position;
        sample.fields &= ~(uint32_t)HAS_TIME;
    }
    if (perf_reads_counters(layout))
        yield_counters(reading, layout, &sample);
    else
        reading->sink->sample(reading->sink, &sample);
}

static struct error *read_slice(const struct recording *recording, size_t index, struct sink *sink)
{
    const struct perf_file *file = recording->reader_state;
    if (index >= file->slices.count) {
        perf_spe_read(&file->spe, index - file->slices.count, (uint32_t)file->events.count, sink);
        return NULL;
    }
    const struct perf_slice *slice = &file->slices.items[index];
    const struct perf_part *part = &file->parts.items[slice->part];
    struct slice_reading reading = {
        file, sink, {.skips_stacks = sink->ignores_stacks}, slice->first_increase, slice->section};
    struct cursor records = perf_cursor(file, (struct bytes){part->mapping.data, slice->end});
    cursor_seek(&records, slice->start);
    struct perf_record record;
    for (size_t offset = slice->start; perf_record_next(&records, &record);
         offset = records.offset) {
        if (record.type == PERF_RECORD_SAMPLE) {
            perf_prefetch_after(&records, &record);
            if (!sink->ignores_samples)
                yield_sample(&reading, &record, part->position + offset);
            continue;
        }
        if (record.type >= PERF_TOOL_ATTR) {
            reading.section = perf_section_after(&record, reading.section);
            perf_heap_read(&file->heap, recording, &record,
                           file->has_sections ? reading.section : NO_ID, sink);
            perf_take_attachment(&records, &record);
        }
        if (sink->task_switch || sink->moment)
            perf_timeline_yield(file, &record, reading.section, sink);
    }
    perf_scratch_free(&reading.scratch);
    input_release(part->mapping, slice->start, slice->end - slice->start);
    return NULL;
}

static void describe(const struct recording *recording, const struct sample *sample,
                     struct out *text)
{
    const struct perf_file *file = recording->reader_state;
    if (sample->event >= file->events.count)
        return;
    const struct perf_event_attr *attr = &file->events.items[sample->event].attr;
    if (file->tracepoints && attr->type == PERF_TYPE_TRACEPOINT)
        perf_tracepoints_describe(file->tracepoints, attr->config, sample->payload, text);
}

static void close_perf(void *state)
{
    struct perf_file *file = state;
    vec_each(part, &file->parts) {
        if (part->owns_mapping)
            input_close(&part->mapping);
    }
    vec_free(&file->parts);
    vec_free(&file->slices);
    vec_free(&file->events);
    vec_free(&file->increases);
    id_map_free(&file->event_of_id);
    id_map_free(&file->joined_event_of_hash);
    id_map_free(&file->name_of_tracepoint);
    perf_build_ids_free(&file->build_ids);
    perf_heap_free(&file->heap);
    simpleperf_free(&file->simpleperf);
    perf_timeline_free(&file->timeline);
    perf_spe_free(&file->spe);
    perf_tracepoints_free(file->tracepoints);
    free(file);
}

/* The magic number comes first, so the start of the text is enough to tell. */
static bool recognises_printed(struct bytes input)
{
    byte_list start = {0};
    console_decode_log((struct bytes){input.data, MIN(input.size, 4096)}, &start);
    bool is_perf = perf_recognises(bytes_of(&start));
    vec_free(&start);
    return is_perf;
}

static struct error *open_printed(struct recording *recording)
{
    struct out spool;
    TRY(spool_open(&spool));
    byte_list data = {0};
    console_decode_log(recording->input, &data);
    spool.failure = write_whole(spool.file, data.items, data.count);
    vec_free(&data);
    input_close(&recording->input);
    TRY(spool_to_input(&spool, &recording->input));
    if (!perf_recognises(recording->input))
        return error_new("its hex does not start a perf.data");
    return open_perf(recording);
}

const struct reader printed_perf_reader = {"bareperf read", recognises_printed, open_printed,
                                           read_slice,      describe,           close_perf};

const struct reader perf_reader = {"perf.data", perf_recognises, open_perf,
                                   read_slice,  describe,        close_perf};
