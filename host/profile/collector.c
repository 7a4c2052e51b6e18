#include "profile/collector.h"

#include "profile/timing/span_windows.h"
#include "unwind/unwinder.h"

#include <inttypes.h>

enum {
    CACHED_ADDRESSES = 1 << 13,
    CACHED_THREADS = 1 << 7,
    BATCH_SIZE = 32
};

#define CHAIN_HYPERVISOR ((uint64_t)-32)
#define CHAIN_GUEST ((uint64_t)-2048)
#define CHAIN_GUEST_KERNEL ((uint64_t)-2176)
#define CHAIN_GUEST_USER ((uint64_t)-2560)

struct cached_address {
    uint64_t address; /* mixed with the caches' `salt` */
    struct time_span valid;
    uint32_t space_and_flags; /* 0 in an unused entry */
    uint32_t location;
};

struct step {
    uint64_t address;
    uint32_t flags, call;
};

/* A thread's stack mostly repeats its last one near the root, and that part needs no look-up. */
struct cached_thread {
    bool is_used;
    uint64_t key; /* the tid, and whether it is an interrupt's */
    struct time_span valid;
    uint32_t space;
    struct context context;
    uint32_t context_id; /* or NO_ID */
    VEC(struct step) path;
};

/* A chain's addresses between two markers. */
struct segment {
    const uint64_t *first, *end;
    uint32_t flags;
};

/* A sample that waits to be tallied. */
struct waiting_leaf {
    struct location location;
    struct leaf_tally tally;
};

struct collector_caches {
    struct waiting_leaf waiting[BATCH_SIZE];
    size_t waiting_count;
    struct cached_address addresses[CACHED_ADDRESSES];
    struct cached_thread threads[CACHED_THREADS];
    VEC(struct segment) segments;
    struct out detail;
    uint32_t kernel_space;

    bool is_live;
    uint64_t generation; /* of the history */
    uint64_t salt;       /* changes with that, so that no older address matches */
};

static uint32_t flags_of_mode(enum cpu_mode mode)
{
    return mode == MODE_KERNEL ? LOCATION_KERNEL : mode == MODE_USER ? 0 : LOCATION_FOREIGN;
}

static uint32_t space_of(const struct collector *collector, const struct cached_thread *thread,
                         uint32_t flags)
{
    return flags & LOCATION_KERNEL ? collector->caches->kernel_space : thread->space;
}

static struct location find_location(struct collector *collector, uint32_t space, uint64_t address,
                                     uint32_t flags, uint64_t time, struct time_span *valid)
{
    struct location location = {address, NO_ID, flags};
    const struct mapping *mapping = NULL;
    if (!(flags & (LOCATION_FOREIGN | LOCATION_GIVEN | LOCATION_CUT)))
        mapping = history_mapping(&collector->source->recording->history, space,
                                  address - (flags & LOCATION_RETURN), time, valid);
    if (mapping) {
        location.object = mapping->object;
        location.offset = mapping_offset(mapping, address);
    } else if (!(flags & LOCATION_GIVEN) && !collector->options->with_offsets) {
        /* Broken stacks hold endless different values, which all read as unknown. */
        location.offset = 0;
    }
    return location;
}

static inline const struct cached_address *locate(struct collector *collector,
                                                  const struct cached_thread *thread,
                                                  uint64_t address, uint32_t flags, uint64_t time)
{
    uint32_t space = space_of(collector, thread, flags);
    uint32_t key = (space + 2) << LOCATION_FLAG_BITS | flags;
    struct cached_address *entry =
        &collector->caches->addresses[hash_word(address + key) % CACHED_ADDRESSES];
    uint64_t salted = address ^ collector->caches->salt;
    if (entry->address != salted || entry->space_and_flags != key ||
        !span_holds(entry->valid, time)) {
        *entry = (struct cached_address){salted, ALL_TIME, key, 0};
        struct location location =
            find_location(collector, space, address, flags, time, &entry->valid);
        entry->location = table_intern(&collector->locations, &location, sizeof location);
    }
    return entry;
}

static struct cached_thread *thread_of(struct collector *collector, const struct sample *sample)
{
    struct cached_thread *thread = &collector->caches->threads[sample->tid % CACHED_THREADS];
    uint64_t key = id_pair(sample->fields & IN_INTERRUPT, sample->tid);
    if (thread->is_used && thread->key == key && thread->context.pid == sample->pid &&
        span_holds(thread->valid, sample->time))
        return thread;
    const struct history *history = &collector->source->recording->history;
    thread->is_used = true;
    thread->key = key;
    thread->valid = ALL_TIME;
    thread->space = history_space(history, sample->pid, sample->time, &thread->valid);
    thread->context = context_of_task(history, sample->pid, sample->tid,
                                      sample->fields & IN_INTERRUPT, sample->time, &thread->valid);
    if (collector->caches->is_live && thread->context.task)
        thread->context.task = names_add(&collector->task_names, thread->context.task);
    thread->context_id = NO_ID;
    thread->path.count = 0;
    return thread;
}

static uint32_t context_of(struct collector *collector, struct cached_thread *thread,
                           const struct sample *sample, uint64_t tag)
{
    struct context *context = &thread->context;
    if (thread->context_id == NO_ID || context->event != sample->event ||
        context->cpu != sample->cpu || context->section != sample->section || context->tag != tag) {
        context->event = sample->event;
        context->cpu = sample->cpu;
        context->section = sample->section;
        context->tag = tag;
        thread->context_id = table_intern(&collector->contexts, context, sizeof *context);
    }
    return thread->context_id;
}

/* False for a marker of an unknown kind, after which nothing can be trusted to be an address. */
static bool read_marker(uint64_t marker, uint32_t *flags)
{
    if (marker == CHAIN_USER || marker == CHAIN_KERNEL || marker == CHAIN_GIVEN) {
        *flags = marker == CHAIN_USER     ? 0
                 : marker == CHAIN_KERNEL ? LOCATION_KERNEL
                                          : LOCATION_GIVEN;
        return true;
    }
    *flags = LOCATION_FOREIGN;
    return marker == CHAIN_HYPERVISOR || marker == CHAIN_GUEST || marker == CHAIN_GUEST_KERNEL ||
           marker == CHAIN_GUEST_USER;
}

static void split_chain(struct collector_caches *caches, const struct sample *sample, size_t limit)
{
    caches->segments.count = 0;
    if (!sample->chain_length)
        return;
    uint32_t flags = flags_of_mode(sample->mode);
    const uint64_t *end = sample->chain + MIN(sample->chain_length, limit);
    for (const uint64_t *first = sample->chain; first < end;) {
        const uint64_t *next = first;
        while (next < end && *next < CHAIN_FIRST_MARKER)
            next++;
        if (next > first)
            vec_push(&caches->segments, (struct segment){first, next, flags});
        if (next == end || !read_marker(*next, &flags))
            break;
        first = next + 1;
    }
}

struct descent {
    struct cached_thread *thread;
    uint64_t time;
    size_t depth;
    uint32_t call;
};

static void add_step(struct collector *collector, struct descent *descent, uint64_t address,
                     uint32_t flags)
{
    struct cached_thread *thread = descent->thread;
    const struct cached_address *place = locate(collector, thread, address, flags, descent->time);
    span_narrow(&thread->valid, place->valid);
    uint32_t *call = id_map_at(&collector->call_ids, id_pair(descent->call, place->location));
    if (*call == NO_ID) {
        *call = (uint32_t)collector->calls.count;
        vec_push(&collector->calls, (struct call){descent->call, place->location});
    }
    thread->path.count = descent->depth;
    vec_push(&thread->path, (struct step){address, flags, *call});
}

static inline void descend(struct collector *collector, struct descent *descent, uint64_t address,
                           uint32_t flags)
{
    const struct cached_thread *thread = descent->thread;
    size_t depth = descent->depth;
    if (depth >= thread->path.count || thread->path.items[depth].address != address ||
        thread->path.items[depth].flags != flags)
        add_step(collector, descent, address, flags);
    descent->call = thread->path.items[descent->depth++].call;
}

static bool is_stackless_wait(const struct collector *collector, const struct sample *sample)
{
    return !sample->ip && !sample->chain_length && sample->fields & HAS_IP &&
           collector->source->recording->events.items[sample->event].kind == EVENT_WAIT;
}

/* Fills in the tally's call, and returns where the leaf is. */
static struct location place_stack(struct collector *collector, struct cached_thread *thread,
                                   const struct sample *sample, struct leaf_tally *tally)
{
    if (is_stackless_wait(collector, sample)) {
        tally->call = NO_ID;
        return (struct location){0, NO_ID, LOCATION_NO_STACK};
    }
    struct collector_caches *caches = collector->caches;
    bool leaves_only = collector->options->leaves_only;
    split_chain(caches, sample, leaves_only ? 2 : MAX_CHAIN_LENGTH);

    uint64_t leaf = sample->ip;
    uint32_t leaf_flags = sample->fields & HAS_IP ? flags_of_mode(sample->mode) : LOCATION_FOREIGN;
    const struct segment *innermost = caches->segments.count ? caches->segments.items : NULL;
    bool chain_has_leaf = innermost && innermost->flags == leaf_flags;
    if (innermost && (!(sample->fields & HAS_IP) || innermost->flags == LOCATION_GIVEN)) {
        leaf = *innermost->first;
        leaf_flags = innermost->flags;
        chain_has_leaf = true;
    }
    struct location location = find_location(collector, space_of(collector, thread, leaf_flags),
                                             leaf, leaf_flags, sample->time, &ALL_TIME);
    tally->call = NO_ID;
    if (leaves_only)
        return location;

    struct descent descent = {thread, sample->time, 0, NO_ID};
    tally->stack_end =
        (uint16_t)(sample->chain_length > MAX_CHAIN_LENGTH ? STACK_CUT : sample->stack_end);
    if (tally->stack_end == STACK_CUT) {
        tally->cut_cause = (uint16_t)sample->cut_cause;
        descend(collector, &descent, 0, LOCATION_CUT);
    }
    for (size_t index = caches->segments.count; index-- > 0;) {
        struct segment segment = caches->segments.items[index];
        uint32_t flags = segment.flags | (segment.flags == LOCATION_GIVEN ? 0 : LOCATION_RETURN);
        for (const uint64_t *next = segment.end - 1; next > segment.first; next--)
            descend(collector, &descent, *next, flags);
        if (index > 0 || !chain_has_leaf)
            descend(collector, &descent, *segment.first, segment.flags);
    }
    tally->call = descent.call;
    return location;
}

/* The tables outgrow the processor's cache, and in a batch the misses overlap. */
void collector_flush(struct collector *collector)
{
    const size_t key_size = offsetof(struct leaf_tally, total);
    struct waiting_leaf *waiting = collector->caches->waiting;
    size_t count = collector->caches->waiting_count;
    collector->caches->waiting_count = 0;
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(&collector->locations, &waiting[i].location, sizeof(struct location));
    for (size_t i = 0; i < count; i++) {
        waiting[i].tally.location =
            table_intern(&collector->locations, &waiting[i].location, sizeof(struct location));
        table_prefetch_slot(&collector->tallies, &waiting[i].tally, key_size);
    }
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(&collector->tallies, &waiting[i].tally, key_size);
    for (size_t i = 0; i < count; i++) {
        size_t known = collector->tallies.count;
        uint32_t id = table_intern(&collector->tallies, &waiting[i].tally, key_size);
        if (id < known)
            total_add(&collector->tallies.items[id].total, waiting[i].tally.total);
        if (collector->options->keeps_samples)
            collector->samples.items[collector->samples.count - count + i].stack = id;
    }
}

static void keep_sample(struct collector *collector, const struct sample *sample)
{
    struct out *text = &collector->caches->detail;
    text->size = 0;
    if (collector->options->keeps_details && sample->payload.size)
        recording_describe(collector->source->recording, sample, text);
    else if (collector->options->keeps_details && (sample->fields & HAS_VALUE))
        out_format(text, "value=%" PRIu64, sample->value);
    vec_push(
        &collector->samples,
        (struct kept_sample){
            .time = sample->time,
            .period = sample->period,
            .ip = sample->ip,
            .merged = sample->merged,
            .detail = text->size ? arena_copy(&collector->details, text->data, text->size) : NULL,
        });
}

static void unwind(struct collector *collector, struct sample *sample)
{
    if (!collector->unwinder)
        collector->unwinder =
            unwinder_new(collector->source->recording, collector->source->symbolizer);
    unwinder_complete(collector->unwinder, sample);
}

static void leave_out(struct collector *collector, const struct sample *sample)
{
    collector->filtered_out += 1 + sample->merged;
    collector->fields_by_event.items[sample->event] |= sample->fields;
}

static void add_sample(struct collector *collector, const struct sample *sample)
{
    const struct profile_options *options = collector->options;
    uint64_t tag = 0;
    if ((options->filter.has_time &&
         (sample->time < options->filter.first_time || sample->time > options->filter.last_time)) ||
        (options->filter.windows &&
         !span_windows_hold_sample(options->filter.windows, collector->source->recording,
                                   sample)) ||
        (options->classify &&
         !options->classify(options->classifier, collector->source, sample, &tag))) {
        leave_out(collector, sample);
        return;
    }
    struct sample unwound;
    if (sample->registers && (sample->fields & HAS_CHAIN) && !options->leaves_only) {
        unwound = *sample;
        unwind(collector, &unwound);
        sample = &unwound;
    }

    struct cached_thread *thread = thread_of(collector, sample);
    struct waiting_leaf *leaf = &collector->caches->waiting[collector->caches->waiting_count++];
    leaf->tally = (struct leaf_tally){.context = context_of(collector, thread, sample, tag),
                                      .total = {1 + sample->merged, sample->period}};
    leaf->location = place_stack(collector, thread, sample, &leaf->tally);
    table_prefetch_slot(&collector->locations, &leaf->location, sizeof leaf->location);

    collector->fields_by_event.items[sample->event] |= sample->fields;
    if (sample->fields & HAS_TIME) {
        collector->time.first = MIN(collector->time.first, sample->time);
        collector->time.last = MAX(collector->time.last, sample->time);
    }
    if (options->keeps_samples)
        keep_sample(collector, sample);
    if (collector->caches->waiting_count == BATCH_SIZE)
        collector_flush(collector);
}

static void add_wait(struct collector *collector, struct sample sample)
{
    struct interval wait = sample_wait(&sample);
    if (!filter_clip(&collector->options->filter, &wait) ||
        (sample.period && wait.start == wait.end)) {
        leave_out(collector, &sample);
        return;
    }
    if (collector->options->filter.has_time)
        sample.period = wait.end - wait.start;
    sample.time = wait.end;
    collector->time.first = MIN(collector->time.first, wait.start);
    add_sample(collector, &sample);
}

static void take_sample(struct sink *sink, const struct sample *sample)
{
    struct collector *collector = (struct collector *)sink;
    const struct event *event = &collector->source->recording->events.items[sample->event];
    if (event->kind == EVENT_WAIT && sample->fields & HAS_TIME) {
        add_wait(collector, *sample);
    } else if (event->value_unit != UNIT_EVENTS && collector->options->weighs_values) {
        /* The sample stands for as many events as its period says. */
        struct sample weighed = *sample;
        weighed.period *= sample->value;
        add_sample(collector, &weighed);
    } else {
        add_sample(collector, sample);
    }
}

static void take_fault(struct sink *sink, const struct sample *sample, uint32_t interrupted_tid)
{
    struct collector *collector = (struct collector *)sink;
    struct sample whole = *sample;
    unwind(collector, &whole);
    vec_push(&collector->faults, fault_describe(collector->source, &whole, interrupted_tid));
}

static void take_interval(struct sink *sink, const struct interval *interval)
{
    vec_push(&((struct collector *)sink)->intervals, *interval);
}

static void take_switch(struct sink *sink, const struct task_switch *change)
{
    vec_push(&((struct collector *)sink)->switches, *change);
}

/* Takes in the recording's new events, and drops what the caches hold of an older history. */
static void catch_up(struct collector *collector)
{
    const struct recording *recording = collector->source->recording;
    struct collector_caches *caches = collector->caches;
    while (collector->fields_by_event.count < recording->events.count)
        vec_push(&collector->fields_by_event, 0);
    if (caches->salt && caches->generation == recording->history.generation)
        return;
    caches->generation = recording->history.generation;
    caches->salt = hash_word(caches->generation) | 1;
    caches->kernel_space = history_space(&recording->history, KERNEL_PID, 0, &ALL_TIME);
    for (size_t i = 0; i < CACHED_THREADS; i++)
        caches->threads[i].is_used = false;
}

struct collector *collector_new(const struct source *source, const struct profile_options *options)
{
    struct collector *collector = mem_new(struct collector);
    collector->sink = (struct sink){
        .sample = take_sample,
        .interval = options->ignores_runs ? NULL : take_interval,
        .task_switch = options->ignores_runs ? NULL : take_switch,
        .fault = take_fault,
        .ignores_stacks = options->leaves_only && !options->classify,
        .ignores_inlines = !options->with_inlines,
    };
    collector->options = options;
    collector->source = source;
    collector->caches = mem_new(struct collector_caches);
    catch_up(collector);
    collector->time = (struct time_span){UINT64_MAX, 0};
    return collector;
}

void collector_add_live(struct collector *collector, const struct sample *sample)
{
    collector->caches->is_live = true;
    catch_up(collector);
    take_sample(&collector->sink, sample);
}

void collector_seal(struct collector *collector)
{
    if (!collector->caches)
        return;
    collector_flush(collector);
    unwinder_free(collector->unwinder);
    collector->unwinder = NULL;
    for (size_t i = 0; i < CACHED_THREADS; i++)
        vec_free(&collector->caches->threads[i].path);
    vec_free(&collector->caches->segments);
    out_abandon(&collector->caches->detail);
    free(collector->caches);
    collector->caches = NULL;
    id_map_free(&collector->call_ids);
    table_drop_index(&collector->tallies);
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    collector_seal(collector);
    names_free(&collector->task_names);
    table_free(&collector->locations);
    vec_free(&collector->calls);
    table_free(&collector->contexts);
    table_free(&collector->tallies);
    vec_free(&collector->fields_by_event);
    vec_free(&collector->samples);
    arena_free(&collector->details);
    vec_free(&collector->intervals);
    vec_free(&collector->switches);
    vec_each(fault, &collector->faults)
        vec_free(&fault->frames);
    vec_free(&collector->faults);
    free(collector);
}

struct error *collector_read_slice(struct collector *collector, size_t slice)
{
    struct error *error =
        recording_read_slice(collector->source->recording, slice, &collector->sink);
    collector_flush(collector);
    return error;
}
