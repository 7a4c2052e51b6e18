#include "profile/profile.h"

#include "base/notice.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/builder.h"
#include "profile/functions.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    /* Room that is not used costs nothing, and a block of the larger size grows without a copy. */
    SAMPLE_ROOM_PER_SLICE = 1 << 14,
    MOST_SAMPLE_ROOM = 1 << 20,
};

struct slice_result {
    struct collector *collector;
    size_t first_interval, end_interval, first_switch, end_switch; /* in the collector */
    size_t first_sample, end_sample;                               /* in the profile */
    kept_samples waiting; /* for those of the slices before it */
    bool is_handed_in;
};

struct reading {
    const struct source *source;
    const struct profile_options *options;
    struct collector **by_worker;
    struct slice_result *slices;

    pthread_mutex_t samples_lock;
    kept_samples *samples; /* the profile's, with the collectors' ids until add_sequences() */
    size_t next_slice;     /* the first whose samples are not there yet */
};

/* Linux takes 50 ms or more to list its symbols, in which the other workers can read on. */
static void load_kernel_names_if_sampled(const struct collector *collector)
{
    const struct object *objects = collector->source->recording->history.objects.items;
    vec_each(location, &collector->locations) {
        if (location->object != NO_ID && objects[location->object].kind == OBJECT_KERNEL) {
            symbolizer_resolve(collector->source->symbolizer, location->object, 0, NULL, 0);
            return;
        }
    }
}

/* Kept samples can fill the memory, so each slice's move to the profile as soon as it is their
 * turn. */
static void hand_in_samples(struct reading *reading, struct slice_result *result)
{
    pthread_mutex_lock(&reading->samples_lock);
    result->waiting = result->collector->samples;
    result->collector->samples = (kept_samples){0};
    vec_reserve(&result->collector->samples, result->waiting.capacity);
    result->is_handed_in = true;
    while (reading->next_slice < reading->source->recording->slice_count &&
           reading->slices[reading->next_slice].is_handed_in) {
        struct slice_result *next = &reading->slices[reading->next_slice++];
        next->first_sample = reading->samples->count;
        vec_append(reading->samples, next->waiting.items, next->waiting.count);
        next->end_sample = reading->samples->count;
        vec_free(&next->waiting);
    }
    pthread_mutex_unlock(&reading->samples_lock);
}

static struct error *read_slice(void *context, size_t slice, unsigned worker)
{
    struct reading *reading = context;
    const struct recording *recording = reading->source->recording;
    if (!reading->by_worker[worker])
        reading->by_worker[worker] = collector_new(reading->source, reading->options);
    struct collector *collector = reading->by_worker[worker];
    struct slice_result *result = &reading->slices[slice];
    result->collector = collector;
    result->first_interval = collector->intervals.count;
    result->first_switch = collector->switches.count;
    notice_status("reading %s: %zu%%", recording->name, 100 * slice / recording->slice_count);
    const struct profile_options *options = reading->options;
    if (!options->wants_slice || options->wants_slice(options->classifier, reading->source, slice))
        TRY(collector_read_slice(collector, slice));
    if (options->keeps_samples)
        hand_in_samples(reading, result);
    result->end_interval = collector->intervals.count;
    result->end_switch = collector->switches.count;
    if (slice == 0)
        load_kernel_names_if_sampled(collector);
    return NULL;
}

/* The profile's index for each of the recording's events. */
static id_list add_events(struct profile *profile, const struct recording *recording,
                          bool weighs_values)
{
    id_list indexes = {0};
    uint32_t earlier_count = (uint32_t)profile->events.count;
    bool *is_taken = mem_array(bool, earlier_count);
    vec_each(event, &recording->events) {
        struct profile_event added = {.about = *event};
        added.about.name = names_add(&profile->names, event->name);
        if (weighs_values && event->value_unit != UNIT_EVENTS)
            added.about.unit = event->value_unit;
        uint32_t index = 0;
        while (index < earlier_count &&
               (is_taken[index] || profile->events.items[index].about.name != added.about.name))
            index++;
        if (index < earlier_count) {
            is_taken[index] = true;
            profile->events.items[index].about.is_estimate |= event->is_estimate;
            profile->events.items[index].about.is_uncertain |= event->is_uncertain;
        } else {
            index = (uint32_t)profile->events.count;
            vec_push(&profile->events, added);
        }
        vec_push(&indexes, index);
    }
    free(is_taken);
    return indexes;
}

static void add_counts(struct profile *profile, const struct recording *recording,
                       const id_list *events)
{
    vec_each(count, &recording->counts) {
        if (count->event >= events->count)
            continue;
        struct profile_count added = {.count = *count};
        added.count.event = events->items[count->event];
        if (count->tid != NO_ID) {
            const char *task =
                history_task_name(&recording->history, count->tid, UINT64_MAX, &ALL_TIME);
            added.task = task ? names_add(&profile->names, task)
                              : names_format(&profile->names, ":%u", count->tid);
        }
        vec_push(&profile->counts, added);
    }
}

/* Returns the fields that any sample had. */
static uint32_t add_totals(struct profile *profile, const struct recording *recording,
                           const collector_list *collectors, const id_list *events)
{
    uint32_t fields = 0;
    uint64_t unreadable = 0;
    vec_each(entry, collectors) {
        const struct collector *collector = *entry;
        for (size_t i = 0; i < collector->fields_by_event.count; i++) {
            profile->events.items[events->items[i]].fields |= collector->fields_by_event.items[i];
            fields |= collector->fields_by_event.items[i];
        }
        profile->time.first = MIN(profile->time.first, collector->time.first);
        profile->time.last = MAX(profile->time.last, collector->time.last);
        profile->filtered_out += collector->filtered_out;
        unreadable += collector->sink.unreadable;
    }
    profile->lost += recording->lost + unreadable;
    profile->overwritten += recording->overwritten;
    profile->has_unknown_losses |= recording->has_unknown_losses;
    if (unreadable)
        notice_warning("%s: %" PRIu64
                       " samples are damaged or of no listed event, and count as lost",
                       recording->name, unreadable);
    return fields;
}

/* In the order of the slices, whichever core read each. */
static void add_sequences(struct builder *builder, uint32_t source, const struct reading *reading)
{
    struct timeline timeline = {0};
    for (size_t i = 0; i < reading->source->recording->slice_count; i++) {
        const struct slice_result *slice = &reading->slices[i];
        for (size_t sample = slice->first_sample; sample < slice->end_sample; sample++)
            merge_sample(builder, slice->collector, &reading->samples->items[sample]);
        vec_append(&timeline.intervals, &slice->collector->intervals.items[slice->first_interval],
                   slice->end_interval - slice->first_interval);
        vec_append(&timeline.switches, &slice->collector->switches.items[slice->first_switch],
                   slice->end_switch - slice->first_switch);
    }
    timeline_add_runs(builder, source, &timeline);
}

struct error *builder_add(struct builder *builder, uint32_t source,
                          const collector_list *collectors, const struct reading *reading)
{
    struct profile *profile = builder->profile;
    const struct recording *recording = profile->sources->items[source].recording;
    id_list events = add_events(profile, recording, builder->options.weighs_values);
    add_counts(profile, recording, &events);
    uint32_t fields = add_totals(profile, recording, collectors, &events);

    /* Without stacks or lines to show them in, inlined calls are not worth reading. */
    bool with_inlines =
        builder->options.with_inlines && ((fields & HAS_CHAIN) || builder->options.with_lines);
    struct naming naming = name_locations(builder, source, collectors, with_inlines);
    const struct named_location *locations = naming.locations;
    builder->handlers = handlers_new(&profile->sources->items[source]);
    vec_each(collector, collectors) {
        merge_collector(builder, source, *collector, &events, &naming.frames, locations);
        locations += (*collector)->locations.count;
        arena_adopt(&profile->names.arena, &(*collector)->details);
    }
    if (reading)
        add_sequences(builder, source, reading);
    handlers_free(builder->handlers);
    free(naming.locations);
    vec_free(&naming.frames);
    vec_free(&events);
    if (builder->options.filter.has_time && fields && !(fields & HAS_TIME))
        return error_new("%s: its samples have no times to filter by", recording->name);
    return NULL;
}

static struct error *add_source(struct builder *builder, uint32_t index)
{
    const struct source *source = &builder->profile->sources->items[index];
    size_t slice_count = source->recording->slice_count;
    struct reading reading = {
        .source = source,
        .options = &builder->options,
        .by_worker = mem_array(struct collector *, parallel_worker_count()),
        .slices = mem_array(struct slice_result, slice_count),
        .samples_lock = PTHREAD_MUTEX_INITIALIZER,
        .samples = &builder->profile->samples,
    };
    size_t earlier_samples = reading.samples->count;
    if (builder->options.keeps_samples)
        vec_reserve(reading.samples, MIN(slice_count * SAMPLE_ROOM_PER_SLICE, MOST_SAMPLE_ROOM));
    struct error *error = parallel_for(slice_count, read_slice, &reading);
    collector_list collectors = {0};
    for (unsigned worker = 0; worker < parallel_worker_count(); worker++) {
        struct collector *collector = reading.by_worker[worker];
        if (!collector)
            continue;
        collector_seal(collector);
        vec_push(&collectors, collector);
    }
    if (error)
        reading.samples->count = earlier_samples;
    else
        error = builder_add(builder, index, &collectors, &reading);
    for (size_t slice = reading.next_slice; slice < slice_count; slice++)
        vec_free(&reading.slices[slice].waiting);
    vec_each(collector, &collectors)
        collector_free(*collector);
    vec_free(&collectors);
    free(reading.by_worker);
    free(reading.slices);
    return error;
}

static void sum_up(struct builder *builder)
{
    struct profile *profile = builder->profile;
    struct quality *quality = &profile->quality;
    vec_each(tally, &profile->tallies) {
        struct profile_event *event =
            &profile->events.items[profile->contexts.items[tally->context].event];
        total_add(&event->total, tally->total);
        uint64_t samples = tally->total.samples;
        quality->samples += samples;
        if (event->about.kind == EVENT_WAIT)
            total_add(&quality->waits, tally->total);
        if (event->about.kind == EVENT_WAIT &&
            text_equals(profile_leaf(profile, tally->stack)->name, NO_STACK_NAME)) {
            total_add(&quality->stackless_waits, tally->total);
            continue;
        }
        quality->named += profile_leaf(profile, tally->stack)->is_named ? samples : 0;
        if (builder->options.leaves_only || !(event->fields & HAS_CHAIN))
            continue;
        quality->with_stack += samples;
        enum stack_verdict verdict = builder->verdicts.items[tally->stack];
        if (verdict == VERDICT_WHOLE) {
            quality->whole += samples;
        } else if (verdict != VERDICT_NONE) {
            quality->broken += samples;
            quality->broken_by[verdict - VERDICT_BROKEN] += samples;
        }
    }
    timeline_sum_shares(profile);
    if (!builder->options.keeps_timeline)
        vec_free(&profile->runs);
}

struct builder builder_begin(struct profile *profile, const source_list *sources,
                             const struct profile_options *options)
{
    *profile = (struct profile){.sources = sources, .time = {UINT64_MAX, 0}};
    struct builder builder = {.profile = profile, .options = *options};
    builder.options.leaves_only &= options->filter.through.count == 0;
    /* An allocation's leaf may be the allocator, in place of which its caller is charged. */
    vec_each(source, sources)
        builder.options.leaves_only &= !source->recording->has_heap;
    return builder;
}

void builder_finish(struct builder *builder)
{
    struct profile *profile = builder->profile;
    id_map_free(&builder->stack_ids);
    id_map_free(&builder->tally_ids);
    id_map_free(&builder->object_ids);
    vec_append(&profile->frames, builder->frames.items, builder->frames.count);
    table_free(&builder->frames);
    /* Labelling joins frames, after which two stacks can be alike and so have no order. */
    put_in_order(builder);
    functions_label(profile);

    disturbance_sum(builder);
    filter_apply(&builder->options.filter, profile);
    sum_up(builder);
    table_free(&builder->contexts);
    vec_free(&builder->verdicts);
    notice_clear_status();
}

struct error *profile_build(struct profile *profile, const source_list *sources,
                            const struct profile_options *options)
{
    struct builder builder = builder_begin(profile, sources, options);
    struct error *error = NULL;
    for (uint32_t index = 0; !error && index < sources->count; index++)
        error = add_source(&builder, index);
    builder_finish(&builder);
    return error;
}

void profile_free(struct profile *profile)
{
    vec_free(&profile->events);
    vec_free(&profile->objects);
    table_free(&profile->origins);
    vec_free(&profile->frames);
    vec_free(&profile->stacks);
    vec_free(&profile->contexts);
    vec_free(&profile->tallies);
    vec_free(&profile->spots);
    vec_free(&profile->samples);
    vec_free(&profile->runs);
    vec_free(&profile->shares);
    vec_free(&profile->counts);
    vec_each(fault, &profile->faults)
        vec_free(&fault->frames);
    vec_free(&profile->faults);
    names_free(&profile->names);
}

void profile_stack_frames(const struct profile *profile, uint32_t stack, id_list *frames)
{
    frames->count = 0;
    for (; stack != NO_ID; stack = profile->stacks.items[stack].parent)
        vec_push(frames, profile->stacks.items[stack].frame);
}

uint32_t profile_find_event(const struct profile *profile, const char *wanted)
{
    uint32_t found = NO_ID;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const char *name = profile->events.items[i].about.name;
        if (text_equals(name, wanted))
            return i;
        if (found == NO_ID && text_starts_with(name, wanted) && strchr(":/", name[strlen(wanted)]))
            found = i;
    }
    return found;
}

enum event_modes profile_modes(const struct profile *profile)
{
    enum event_modes modes = MODES_UNSAID;
    vec_each(event, &profile->events) {
        if (event->about.modes != MODES_UNSAID && profile_event_is_shown(event))
            modes = modes == MODES_UNSAID || modes == event->about.modes ? event->about.modes
                                                                         : MODES_ALL;
    }
    return modes == MODES_UNSAID ? MODES_ALL : modes;
}
