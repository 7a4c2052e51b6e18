#include "read/heap/ledger.h"

#include "base/notice.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "read/heap/replay.h"
#include "read/reader.h"

struct ledger {
    struct heap_summary summary;
    uint64_t *first_numbers; /* of each slice's changes */
    uint8_t *fates;          /* enum block_fate, by a change's number */
    uint64_t change_count;
    uint32_t events[HEAP_MEASURE_COUNT];
};

/* What the first pass learns of one slice. */
struct survey {
    struct sink sink;
    uint64_t change_count;
    struct time_span times;
    uint64_t earliest_after; /* among the changes of all later slices */
    uint64_t interval;
    bool has_failures;
};

struct surveying {
    const struct recording *recording;
    struct survey *surveys;
};

/* The second pass holds a change back until no later slice has an earlier one. */
struct queue {
    struct sink sink;
    VEC(struct ledger_entry) entries;
    uint64_t next_number, change_count;
    bool is_shuffled;
};

static uint64_t bytes_of_change(const struct heap_change *change)
{
    return change->interval ? change->estimated_bytes : change->size;
}

static void ignore_sample(struct sink *sink, const struct sample *sample)
{
    (void)sink;
    (void)sample;
}

static void survey_change(struct sink *sink, const struct heap_change *change)
{
    struct survey *survey = (struct survey *)sink;
    survey->change_count++;
    survey->times.first = MIN(survey->times.first, change->time);
    survey->times.last = MAX(survey->times.last, change->time);
    survey->interval = MAX(survey->interval, change->interval);
    survey->has_failures |= change->kind == HEAP_FAILURE;
}

static struct error *survey_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    const struct surveying *surveying = context;
    struct survey survey = {
        {.sample = ignore_sample, .heap_change = survey_change, .ignores_stacks = true},
        .times = {UINT64_MAX, 0},
    };
    struct error *error =
        surveying->recording->reader->read_slice(surveying->recording, slice, &survey.sink);
    surveying->surveys[slice] = survey;
    return error;
}

/* Returns the survey of all slices together. */
static struct survey sum_surveys(struct ledger *ledger, struct survey *surveys, size_t count)
{
    struct survey all = {.times = {UINT64_MAX, 0}};
    for (size_t slice = count; slice-- > 0;) {
        struct survey *survey = &surveys[slice];
        survey->earliest_after = all.times.first;
        all.times.first = MIN(all.times.first, survey->times.first);
        all.times.last = MAX(all.times.last, survey->times.last);
        all.interval = MAX(all.interval, survey->interval);
        all.has_failures |= survey->has_failures;
    }
    for (size_t slice = 0; slice < count; slice++) {
        ledger->first_numbers[slice] = ledger->change_count;
        ledger->change_count += surveys[slice].change_count;
    }
    return all;
}

static void queue_change(struct sink *sink, const struct heap_change *change)
{
    struct queue *queue = (struct queue *)sink;
    if (queue->next_number == queue->change_count)
        return; /* the file has changed since the first pass */
    queue->is_shuffled |= queue->entries.count && change->time < vec_last(&queue->entries)->time;
    vec_push(&queue->entries,
             (struct ledger_entry){change->time, change->address, bytes_of_change(change),
                                   queue->next_number++, change->heap, change->kind});
}

static void replay_until(struct queue *queue, uint64_t time, struct replay *replay)
{
    if (queue->is_shuffled)
        vec_sort_by(&queue->entries, time);
    queue->is_shuffled = false;
    size_t done = 0;
    while (done < queue->entries.count && queue->entries.items[done].time <= time)
        replay_add(replay, &queue->entries.items[done++]);
    queue->entries.count -= done;
    if (done)
        memmove(queue->entries.items, queue->entries.items + done,
                queue->entries.count * sizeof *queue->entries.items);
}

static struct error *replay_slices(const struct recording *recording, const struct survey *surveys,
                                   struct replay *replay)
{
    struct queue queue = {
        {.sample = ignore_sample, .heap_change = queue_change, .ignores_stacks = true},
        .change_count = recording->ledger->change_count,
    };
    struct error *error = NULL;
    for (size_t slice = 0; !error && slice < recording->slice_count; slice++) {
        if (!surveys[slice].change_count)
            continue;
        notice_status("following the heap of %s: %zu%%", recording->name,
                      100 * slice / recording->slice_count);
        error = recording->reader->read_slice(recording, slice, &queue.sink);
        replay_until(&queue, surveys[slice].earliest_after, replay);
    }
    vec_free(&queue.entries);
    return error;
}

static void add_events(struct recording *recording, const struct survey *all)
{
    static const struct event events[HEAP_MEASURE_COUNT] = {
        [HEAP_ALLOCATED_BYTES] = {.name = "alloc-bytes", .unit = UNIT_BYTES},
        [HEAP_CALLS] = {.name = "alloc-calls"},
        [HEAP_PEAK_BYTES] = {.name = "peak-bytes", .unit = UNIT_BYTES},
        [HEAP_LIVE_BYTES] = {.name = "live-bytes", .unit = UNIT_BYTES},
        [HEAP_FAILED_CALLS] = {.name = "alloc-failures", .value_unit = UNIT_BYTES},
    };
    struct ledger *ledger = recording->ledger;
    for (enum heap_measure measure = HEAP_ALLOCATED_BYTES; measure < HEAP_MEASURE_COUNT;
         measure++) {
        struct event event = events[measure];
        event.heap_measure = measure;
        event.period = event.unit == UNIT_BYTES ? all->interval : 0;
        event.is_estimate = ledger->summary.is_estimate;
        event.is_uncertain = ledger->summary.loss_count &&
                             (measure == HEAP_PEAK_BYTES || measure == HEAP_LIVE_BYTES);
        bool is_wanted = measure != HEAP_FAILED_CALLS || all->has_failures;
        ledger->events[measure] = is_wanted ? (uint32_t)recording->events.count : NO_ID;
        if (is_wanted)
            vec_push(&recording->events, event);
    }
}

struct error *ledger_open(struct recording *recording)
{
    size_t slice_count = recording->slice_count;
    struct ledger *ledger = recording->ledger = mem_new(struct ledger);
    ledger->first_numbers = mem_array(uint64_t, slice_count);
    struct surveying surveying = {recording, mem_array(struct survey, slice_count)};
    struct error *error = parallel_for(slice_count, survey_slice, &surveying);
    if (!error) {
        struct survey all = sum_surveys(ledger, surveying.surveys, slice_count);
        ledger->summary.is_estimate = all.interval != 0;
        ledger->fates = mem_array(uint8_t, ledger->change_count);
        struct replay *replay = replay_begin(ledger->fates, all.times, &ledger->summary);
        error = replay_slices(recording, surveying.surveys, replay);
        replay_finish(replay);
        add_events(recording, &all);
    }
    free(surveying.surveys);
    return error;
}

void ledger_begin_slice(const struct ledger *ledger, size_t slice, struct sink *sink)
{
    sink->next_heap_change = ledger->first_numbers[slice];
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    vec_free(&ledger->summary.sizes);
    free(ledger->first_numbers);
    free(ledger->fates);
    free(ledger);
}

const struct heap_summary *recording_heap(const struct recording *recording)
{
    return recording->ledger ? &recording->ledger->summary : NULL;
}

static void yield_as(uint32_t event, uint64_t period, struct sample *sample, struct sink *sink)
{
    sample->event = event;
    sample->period = period;
    if (event != NO_ID)
        sink->sample(sink, sample);
}

void heap_yield(const struct recording *recording, struct sink *sink,
                const struct heap_change *change, const struct sample *site)
{
    if (sink->heap_change) {
        sink->heap_change(sink, change);
        return;
    }
    const struct ledger *ledger = recording->ledger;
    uint64_t number = sink->next_heap_change++;
    if (!ledger || number >= ledger->change_count ||
        (change->kind != HEAP_ALLOCATION && change->kind != HEAP_FAILURE))
        return;
    struct sample sample = *site;
    sample.value = change->size;
    sample.fields |= HAS_VALUE;
    uint64_t calls = change->interval ? change->estimated_calls : 1;
    if (change->kind == HEAP_FAILURE) {
        yield_as(ledger->events[HEAP_FAILED_CALLS], calls, &sample, sink);
        return;
    }
    uint64_t bytes = bytes_of_change(change);
    yield_as(ledger->events[HEAP_ALLOCATED_BYTES], bytes, &sample, sink);
    yield_as(ledger->events[HEAP_CALLS], calls, &sample, sink);
    if (ledger->fates[number] & FATE_AT_PEAK)
        yield_as(ledger->events[HEAP_PEAK_BYTES], bytes, &sample, sink);
    if (ledger->fates[number] & FATE_LIVE)
        yield_as(ledger->events[HEAP_LIVE_BYTES], bytes, &sample, sink);
}
