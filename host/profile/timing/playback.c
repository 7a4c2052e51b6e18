#include "profile/timing/playback.h"

#include "base/notice.h"
#include "base/parallel.h"
#include "base/sort.h"

enum {
    MOST_BATCHED_SLICES = 4,
    FARTHEST_INSERTION = 32,
};

static void ignore_sample(struct sink *sink, const struct sample *sample)
{
    (void)sink;
    (void)sample;
}

static struct error *read_moments(const struct recording *recording, size_t slice,
                                  struct sink *sink)
{
    sink->sample = ignore_sample;
    sink->ignores_samples = sink->ignores_stacks = true;
    return recording_read_slice(recording, slice, sink);
}

struct surveyor {
    struct sink sink;
    const struct recording *recording;
    struct slice_extent extent;
    struct time_span samples;
};

static void survey_sample(struct sink *sink, const struct sample *sample)
{
    struct surveyor *surveyor = (struct surveyor *)sink;
    bool is_wait = surveyor->recording->events.items[sample->event].kind == EVENT_WAIT;
    uint64_t time = is_wait ? sample_wait(sample).start : sample->time;
    surveyor->samples.first = MIN(surveyor->samples.first, time);
    surveyor->samples.last = MAX(surveyor->samples.last, time);
}

static void survey_moment(struct sink *sink, const struct moment *moment)
{
    struct slice_extent *extent = &((struct surveyor *)sink)->extent;
    extent->is_in_order &= moment->time >= extent->last;
    extent->first = MIN(extent->first, moment->time);
    extent->last = MAX(extent->last, moment->time);
    extent->has_waits |= moment->kind == MOMENT_BLOCK;
    extent->count++;
}

static struct error *survey_slice(void *context, size_t slice, unsigned worker)
{
    (void)worker;
    struct playback *playback = context;
    struct surveyor surveyor = {
        {.sample = survey_sample, .moment = survey_moment, .ignores_stacks = true},
        playback->recording,
        {.first = UINT64_MAX, .slice = (uint32_t)slice, .is_in_order = true},
        {UINT64_MAX, 0},
    };
    TRY(recording_read_slice(playback->recording, slice, &surveyor.sink));
    playback->sample_times[slice] = surveyor.samples;
    playback->extents.items[slice] = surveyor.extent;
    return NULL;
}

struct error *playback_prepare(struct playback *playback, const struct recording *recording)
{
    *playback = (struct playback){.recording = recording};
    if (!recording->has_timeline)
        return NULL;
    playback->sample_times = mem_array(struct time_span, recording->slice_count);
    for (size_t slice = 0; slice < recording->slice_count; slice++)
        vec_add(&playback->extents);
    TRY(parallel_for(recording->slice_count, survey_slice, playback));
    vec_keep(extent, &playback->extents, extent->count);
    vec_sort_by(&playback->extents, first);
    vec_each(extent, &playback->extents) {
        playback->moment_count += extent->count;
        playback->last_time = MAX(playback->last_time, extent->last);
        playback->has_waits |= extent->has_waits;
    }
    return NULL;
}

/* A moment's place in the order: those of one time go by slice. */
struct turn {
    uint64_t time;
    uint32_t slice;
};

static const struct turn NEVER = {UINT64_MAX, NO_ID};

static inline bool comes_before(struct turn a, struct turn b)
{
    return a.time != b.time ? a.time < b.time : a.slice < b.slice;
}

/* These are sorted in place of the moments, which are three times their size. */
struct ticket {
    uint64_t time, index;
};

/* The moments of a slice that overlaps others. */
struct queue {
    struct sink sink;
    VEC(struct moment) moments;
    VEC(struct ticket) tickets;
    size_t patience; /* how far back a new ticket may move */
    size_t next;     /* ticket */
    uint32_t slice;
};

typedef VEC(struct queue) queue_list; /* by their next turns, the soonest last */

static struct turn next_turn(const struct queue *queue)
{
    return (struct turn){queue->tickets.items[queue->next].time, queue->slice};
}

static void enqueue_moment(struct sink *sink, const struct moment *moment)
{
    struct queue *queue = (struct queue *)sink;
    size_t count = queue->tickets.count, place = count;
    vec_add(&queue->tickets);
    /* A moment is often just a few places late, and then the slice needs no sort. */
    struct ticket *tickets = queue->tickets.items;
    for (; place && count - place < queue->patience && tickets[place - 1].time > moment->time;
         place--)
        tickets[place] = tickets[place - 1];
    if (count - place == queue->patience)
        queue->patience = 0;
    tickets[place] = (struct ticket){moment->time, count};
    vec_append(&queue->moments, moment, 1);
}

static void queue_free(struct queue *queue)
{
    vec_free(&queue->moments);
    vec_free(&queue->tickets);
}

/* Moves the last queue to its place, or removes it if it is used up. */
static void settle_last(queue_list *queues)
{
    struct queue *place = vec_last(queues);
    struct queue moved = *place;
    if (moved.next == moved.moments.count) {
        queue_free(&moved);
        queues->count--;
        return;
    }
    for (; place > queues->items && comes_before(next_turn(place - 1), next_turn(&moved)); place--)
        place[0] = place[-1];
    *place = moved;
}

static void drain(queue_list *queues, struct turn limit, struct sink *listener)
{
    while (queues->count && comes_before(next_turn(vec_last(queues)), limit)) {
        struct queue *queue = vec_last(queues);
        struct turn end = limit;
        if (queues->count > 1 && comes_before(next_turn(queue - 1), limit))
            end = next_turn(queue - 1);
        while (queue->next < queue->moments.count && comes_before(next_turn(queue), end))
            listener->moment(listener,
                             &queue->moments.items[queue->tickets.items[queue->next++].index]);
        settle_last(queues);
    }
}

/* Slices that the cores decode and sort at the same time. */
struct batch {
    const struct recording *recording;
    const struct slice_extent *extents;
    struct queue queues[MOST_BATCHED_SLICES];
};

static struct error *fill_queue(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct batch *batch = context;
    const struct slice_extent *extent = &batch->extents[index];
    struct queue queue = {
        .sink.moment = enqueue_moment, .patience = FARTHEST_INSERTION, .slice = extent->slice};
    vec_reserve(&queue.moments, extent->count);
    vec_reserve(&queue.tickets, extent->count);
    struct error *error = read_moments(batch->recording, extent->slice, &queue.sink);
    vec_sort_by(&queue.tickets, time);
    batch->queues[index] = queue;
    return error;
}

static struct error *enqueue_slices(const struct playback *playback, size_t first, size_t count,
                                    queue_list *queues)
{
    struct batch batch = {playback->recording, .extents = &playback->extents.items[first]};
    struct error *error = parallel_for(count, fill_queue, &batch);
    for (size_t i = 0; i < count; i++) {
        vec_push(queues, batch.queues[i]);
        settle_last(queues);
    }
    return error;
}

/* The turn of the earliest moment in the slices from that one on. */
static struct turn first_turn_from(const struct playback *playback, size_t index)
{
    const struct slice_extent *extents = playback->extents.items;
    return index < playback->extents.count
               ? (struct turn){extents[index].first, extents[index].slice}
               : NEVER;
}

struct error *playback_run(const struct playback *playback, uint64_t until, struct sink *listener)
{
    queue_list queues = {0};
    struct error *error = NULL;
    size_t count = playback->extents.count;
    for (size_t next = 0; !error && next < count && playback->extents.items[next].first <= until;) {
        const struct slice_extent *extent = &playback->extents.items[next];
        notice_status("timing %s: %zu%%", playback->recording->name, 100 * next / count);
        /* One core's slices follow each other, and need no copy. */
        if (!queues.count && extent->is_in_order &&
            comes_before((struct turn){extent->last, extent->slice},
                         first_turn_from(playback, next + 1))) {
            error = read_moments(playback->recording, extent->slice, listener);
            next++;
            continue;
        }
        size_t batched = MIN(count - next, MIN(parallel_worker_count(), MOST_BATCHED_SLICES));
        error = enqueue_slices(playback, next, batched, &queues);
        next += batched;
        if (!error)
            drain(&queues, first_turn_from(playback, next), listener);
    }
    vec_each(queue, &queues)
        queue_free(queue);
    vec_free(&queues);
    notice_clear_status();
    return error;
}

void playback_free(struct playback *playback)
{
    vec_free(&playback->extents);
    free(playback->sample_times);
}
