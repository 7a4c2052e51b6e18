#include "c2c/clock/timeline.h"

#include "access/probe_events.h"
#include "base/parallel.h"
#include "base/text.h"
#include "c2c/overlap.h"

enum {
    /* A tick borrows from among this many of the nearest breakpoint hits on each side. */
    LENDERS_EACH_SIDE = 6,
    SAME_BURST_NS = 1000 * 1000,
    STALE_NS = 500 * 1000 * 1000,
};

struct reading {
    const struct recording *recording;
    uint32_t breakpoint_event, watchpoint_event, thread_pointer_event;
    struct id_map pointer_by_tid;
    VEC(uint64_t) thread_pointers;
    struct worker *workers;
    struct timeline *parts; /* for each slice */
};

struct worker {
    struct sink sink;
    struct reading *reading;
    struct code_library *library;
    struct timeline *part;
    uint64_t without_code;
};

static uint32_t event_named(const struct recording *recording, const char *name)
{
    vec_each(event, &recording->events) {
        if (text_equals(event->name, name))
            return (uint32_t)(event - recording->events.items);
    }
    return NO_ID;
}

static void note_thread_pointer(struct sink *sink, const struct sample *sample)
{
    struct reading *reading = ((struct worker *)sink)->reading;
    if (sample->event != reading->thread_pointer_event)
        return;
    *id_map_at(&reading->pointer_by_tid, sample->tid) = (uint32_t)reading->thread_pointers.count;
    vec_push(&reading->thread_pointers, sample->address);
}

static struct error *read_thread_pointers(struct reading *reading)
{
    struct worker worker = {{.sample = note_thread_pointer, .ignores_stacks = true},
                            .reading = reading};
    size_t count = reading->thread_pointer_event == NO_ID ? 0 : reading->recording->slice_count;
    for (size_t slice = 0; slice < count; slice++)
        TRY(recording_read_slice(reading->recording, slice, &worker.sink));
    return NULL;
}

/* Puts the access that set off a probe first, and keeps only those of its line. */
static void focus_on_probe(struct sighting *sighting, const struct sample *sample,
                           enum tick_kind kind)
{
    struct sighting all = *sighting;
    const struct touch *probed = NULL;
    for (const struct touch *touch = all.touches; touch < all.touches + all.count; touch++) {
        bool is_watched = touch->address < sample->address + sizeof(uint64_t) &&
                          sample->address < touch->address + touch->size;
        if (kind == TICK_BREAKPOINT ? touch->code_address == sample->ip
                                    : is_watched && (!probed || !probed->is_stall))
            probed = touch;
    }
    sighting->count = 0;
    for (size_t i = 0; probed && i < all.count; i++) {
        if (all.touches[i].line != probed->line)
            continue;
        struct touch *kept = &sighting->touches[sighting->count++];
        *kept = all.touches[i];
        kept->is_stall = false;
        if (&all.touches[i] == probed) {
            struct touch first = sighting->touches[0];
            sighting->touches[0] = *kept;
            *kept = first;
        }
    }
}

static void take_sample(struct sink *sink, const struct sample *sample)
{
    struct worker *worker = (struct worker *)sink;
    const struct reading *reading = worker->reading;
    enum tick_kind kind = sample->event == reading->breakpoint_event   ? TICK_BREAKPOINT
                          : sample->event == reading->watchpoint_event ? TICK_WATCHPOINT
                                                                       : TICK_CLOCK;
    if (kind == TICK_CLOCK ? !sample_is_tick(reading->recording, sample) : !sample->registers)
        return;
    uint32_t pointer = id_map_get(&reading->pointer_by_tid, sample->tid);
    struct sighting sighting;
    sighting_take(&sighting, worker->library, sample,
                  pointer == NO_ID ? 0 : reading->thread_pointers.items[pointer]);
    if (kind != TICK_CLOCK)
        focus_on_probe(&sighting, sample, kind);
    if (kind != TICK_CLOCK && !sighting.count)
        return;
    worker->without_code += !sighting.has_code;
    vec_push(
        &worker->part->ticks,
        (struct tick){.time = sample->time,
                      .identity = sample_identity(sample),
                      .code_address = kind == TICK_CLOCK ? sighting.lost_code_address : sample->ip,
                      .pid = sample->pid,
                      .tid = sample->tid,
                      .cpu = sample->cpu,
                      .first_touch = (uint32_t)worker->part->touches.count,
                      .touch_count = (uint8_t)sighting.count,
                      .kind = (uint8_t)kind});
    vec_append(&worker->part->touches, sighting.touches, sighting.count);
}

static struct error *read_slice(void *context, size_t slice, unsigned index)
{
    struct reading *reading = context;
    struct worker *worker = &reading->workers[index];
    worker->part = &reading->parts[slice];
    return recording_read_slice(reading->recording, slice, &worker->sink);
}

static int compare_times(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->tid, b->tid);
}

static int compare_lenders(const void *left, const void *right)
{
    const struct tick *a = left, *b = right;
    if (a->tid != b->tid)
        return COMPARE(a->tid, b->tid);
    return a->code_address != b->code_address ? COMPARE(a->code_address, b->code_address)
                                              : COMPARE(a->time, b->time);
}

static uint64_t time_apart(const struct tick *a, const struct tick *b)
{
    return MAX(a->time, b->time) - MIN(a->time, b->time);
}

/*
 * A breakpoint hit of the same thread and instruction near in time, or NULL. Its line must recur in
 * another burst of hits, since an address that was seen once says nothing about other moments.
 */
static const struct tick *find_lender(const struct timeline *timeline, const tick_list *lenders,
                                      const struct tick *tick)
{
    size_t low = 0;
    for (size_t high = lenders->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_lenders(&lenders->items[middle], tick) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct tick *near[2 * LENDERS_EACH_SIDE];
    size_t count = 0;
    for (size_t i = low - MIN(low, LENDERS_EACH_SIDE);
         i < MIN(low + LENDERS_EACH_SIDE, lenders->count); i++) {
        const struct tick *hit = &lenders->items[i];
        if (hit->tid == tick->tid && hit->code_address == tick->code_address &&
            time_apart(hit, tick) < STALE_NS)
            near[count++] = hit;
    }
    const struct tick *chosen = count ? near[tick->identity % count] : NULL;
    for (size_t i = 0; i < count; i++) {
        if (time_apart(near[i], chosen) > SAME_BURST_NS &&
            timeline->touches.items[near[i]->first_touch].line ==
                timeline->touches.items[chosen->first_touch].line)
            return chosen;
    }
    return NULL;
}

static void borrow_touches(struct timeline *timeline, struct tick *tick, const struct tick *lender)
{
    vec_reserve(&timeline->touches, (size_t)tick->touch_count + lender->touch_count);
    size_t first = timeline->touches.count;
    vec_append(&timeline->touches, timeline->touches.items + lender->first_touch,
               lender->touch_count);
    timeline->touches.items[first].is_stall = true;
    for (size_t i = 0; i < tick->touch_count; i++) {
        struct touch own = timeline->touches.items[tick->first_touch + i];
        bool is_new = true;
        for (size_t lent = first; lent < first + lender->touch_count; lent++)
            is_new &= timeline->touches.items[lent].code_address != own.code_address;
        if (is_new)
            vec_push(&timeline->touches, own);
    }
    tick->first_touch = (uint32_t)first;
    tick->touch_count = (uint8_t)(timeline->touches.count - first);
    tick->code_address = 0;
}

/* A walk that never returns to one node spends as long at the next, whose address is known. */
static void blame_next_node(struct timeline *timeline, struct tick *tick)
{
    for (size_t i = 0; i < tick->touch_count && tick->code_address; i++) {
        struct touch *touch = &timeline->touches.items[tick->first_touch + i];
        if (touch->code_address == tick->code_address) {
            touch->is_stall = true;
            tick->code_address = 0;
        }
    }
}

/* After ticks and touches have been added in any order. */
static void timeline_arrange(struct timeline *timeline)
{
    tick_list lenders = {0};
    size_t kept = 0;
    vec_each(tick, &timeline->ticks) {
        if (tick->kind == TICK_BREAKPOINT)
            vec_push(&lenders, *tick);
        else
            timeline->ticks.items[kept++] = *tick;
    }
    timeline->ticks.count = kept;
    vec_sort(&lenders, compare_lenders);
    vec_sort(&timeline->ticks, compare_times);

    struct id_map threads = {0};
    vec_each(tick, &timeline->ticks) {
        uint32_t *thread = id_map_at(&threads, tick->tid);
        if (*thread == NO_ID) {
            *thread = (uint32_t)timeline->clock_ticks_by_thread.count;
            vec_add(&timeline->clock_ticks_by_thread);
        }
        tick->thread = *thread;
        if (tick->kind != TICK_CLOCK)
            continue;
        timeline->clock_ticks_by_thread.items[*thread]++;
        const struct tick *lender =
            tick->code_address ? find_lender(timeline, &lenders, tick) : NULL;
        if (lender)
            borrow_touches(timeline, tick, lender);
        else
            blame_next_node(timeline, tick);
    }
    id_map_free(&threads);
    vec_free(&lenders);
}

static void measure_coverage(const struct timeline *timeline, struct coverage *coverage)
{
    struct overlap overlap = {0};
    vec_each(tick, &timeline->ticks) {
        if (tick->kind != TICK_CLOCK)
            continue;
        coverage->samples++;
        coverage->with_address += tick->touch_count && !tick->code_address;
        coverage->address_lost += tick->code_address != 0;
        overlap_note(&overlap, tick->time, tick->tid, tick->cpu);
    }
    overlap_finish(&overlap, coverage);
}

static void append_part(struct timeline *timeline, struct timeline *part)
{
    vec_each(tick, &part->ticks)
        tick->first_touch += (uint32_t)timeline->touches.count;
    vec_append(&timeline->ticks, part->ticks.items, part->ticks.count);
    vec_append(&timeline->touches, part->touches.items, part->touches.count);
    timeline_free(part);
}

struct error *timeline_read(struct timeline *timeline, struct c2c_report *report)
{
    const struct recording *recording = report->source->recording;
    struct reading reading = {
        .recording = recording,
        .breakpoint_event = event_named(recording, BREAKPOINT_EVENT),
        .watchpoint_event = event_named(recording, WATCHPOINT_EVENT),
        .thread_pointer_event = event_named(recording, THREAD_POINTER_EVENT),
        .workers = mem_array(struct worker, parallel_worker_count()),
        .parts = mem_array(struct timeline, recording->slice_count),
    };
    for (unsigned i = 0; i < parallel_worker_count(); i++) {
        reading.workers[i] =
            (struct worker){.sink.sample = take_sample,
                            .reading = &reading,
                            .library = code_library_new(recording, report->source->symbolizer)};
    }
    struct error *error = read_thread_pointers(&reading);
    if (!error)
        error = parallel_for(recording->slice_count, read_slice, &reading);
    for (size_t slice = 0; slice < recording->slice_count; slice++)
        append_part(timeline, &reading.parts[slice]);
    for (unsigned i = 0; i < parallel_worker_count(); i++) {
        report->coverage.without_code += reading.workers[i].without_code;
        report->lost += reading.workers[i].sink.unreadable;
        code_library_free(reading.workers[i].library);
    }
    free(reading.parts);
    free(reading.workers);
    id_map_free(&reading.pointer_by_tid);
    vec_free(&reading.thread_pointers);

    timeline_arrange(timeline);
    measure_coverage(timeline, &report->coverage);
    return error;
}

void timeline_free(struct timeline *timeline)
{
    vec_free(&timeline->ticks);
    vec_free(&timeline->touches);
    vec_free(&timeline->clock_ticks_by_thread);
}
