#include "profile/timing/playback.h"

#include "base/notice.h"
#include "base/parallel.h"
#include "base/sort.h"

enum {
    MOST_BATCHED_SLICES = 4,
    FARTHEST_INSERTION = 32,
    /* Without a survey, no moment is expected to precede all of this many slices before its own. */
    HELD_SLICES = 2,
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

/* One slice, as it was read. */
struct queue {
    struct sink sink;
    const struct recording *recording;
    struct slice_extent extent;
    struct time_span samples;
    bool has_waits;

    VEC(struct moment) moments;
    VEC(struct ticket) tickets;
    size_t patience; /* how far back a new ticket may move */
    size_t next;     /* ticket */
};

static void survey_sample(struct sink *sink, const struct sample *sample)
{
    struct queue *queue = (struct queue *)sink;
    bool is_wait = queue->recording->events.items[sample->event].kind == EVENT_WAIT;
    uint64_t time = is_wait ? sample_wait(sample).start : sample->time;
    queue->samples.first = MIN(queue->samples.first, time);
    queue->samples.last = MAX(queue->samples.last, time);
}

static void survey_moment(struct sink *sink, const struct moment *moment)
{
    struct queue *queue = (struct queue *)sink;
    queue->extent.first = MIN(queue->extent.first, moment->time);
    queue->extent.last = MAX(queue->extent.last, moment->time);
    queue->extent.count++;
    queue->has_waits |= moment->kind == MOMENT_BLOCK;
}

static void enqueue_moment(struct sink *sink, const struct moment *moment)
{
    struct queue *queue = (struct queue *)sink;
    survey_moment(sink, moment);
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
    free(queue);
}

static struct turn next_turn(const struct queue *queue)
{
    return (struct turn){queue->tickets.items[queue->next].time, queue->extent.slice};
}

/* Merges the slices that are in memory. */
struct merger {
    struct playback *playback;
    struct playback_listener *listener; /* NULL in a survey */
    VEC(struct queue *) open;           /* by their next turns, the soonest last */
    VEC(struct queue *) spare;          /* fresh memory would cost a fault for each page */
    struct queue *batch[MOST_BATCHED_SLICES];
    struct turn reached;
};

static struct queue *prepare_queue(struct merger *merger, uint32_t slice)
{
    struct queue *queue =
        merger->spare.count ? merger->spare.items[--merger->spare.count] : mem_new(struct queue);
    queue->sink = (struct sink){.sample = survey_sample,
                                .moment = merger->listener ? enqueue_moment : survey_moment,
                                .ignores_samples = merger->playback->is_surveyed,
                                .ignores_stacks = true};
    queue->recording = merger->playback->recording;
    queue->extent = (struct slice_extent){.first = UINT64_MAX, .slice = slice};
    queue->samples = (struct time_span){UINT64_MAX, 0};
    queue->patience = FARTHEST_INSERTION;
    queue->moments.count = queue->tickets.count = queue->next = 0;
    return queue;
}

static struct error *fill_queue(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct queue *queue = ((struct merger *)context)->batch[index];
    TRY(recording_read_slice(queue->recording, queue->extent.slice, &queue->sink));
    if (!queue->patience)
        vec_sort_by(&queue->tickets, time);
    return NULL;
}

/* Reads the slices on several cores at once. */
static struct error *fill_batch(struct merger *merger, const uint32_t *slices, size_t count)
{
    const struct recording *recording = merger->playback->recording;
    notice_status("timing %s: %zu%%", recording->name,
                  100 * (size_t)slices[0] / recording->slice_count);
    for (size_t i = 0; i < count; i++)
        merger->batch[i] = prepare_queue(merger, slices[i]);
    struct error *error = parallel_for(count, fill_queue, merger);
    if (error)
        vec_append(&merger->spare, merger->batch, count);
    return error;
}

static size_t batch_size(size_t left)
{
    return MIN(left, MIN(parallel_worker_count(), MOST_BATCHED_SLICES));
}

/* Moves the last open queue to its place, or closes it if it is used up. */
static void settle_last(struct merger *merger)
{
    struct queue **place = vec_last(&merger->open), *moved = *place;
    if (moved->next == moved->tickets.count) {
        vec_push(&merger->spare, moved);
        merger->open.count--;
        return;
    }
    for (; place > merger->open.items && comes_before(next_turn(place[-1]), next_turn(moved));
         place--)
        place[0] = place[-1];
    *place = moved;
}

static void open_queue(struct merger *merger, struct queue *queue)
{
    while (queue->next < queue->tickets.count && comes_before(next_turn(queue), merger->reached))
        queue->next++;
    vec_push(&merger->open, queue);
    settle_last(merger);
}

static void drain(struct merger *merger, struct turn limit)
{
    struct playback_listener *listener = merger->listener;
    if (!listener || !comes_before(merger->reached, limit))
        return;
    while (merger->open.count && comes_before(next_turn(*vec_last(&merger->open)), limit)) {
        struct queue **place = vec_last(&merger->open), *queue = *place;
        struct turn end = limit;
        if (merger->open.count > 1 && comes_before(next_turn(place[-1]), limit))
            end = next_turn(place[-1]);
        while (queue->next < queue->tickets.count && comes_before(next_turn(queue), end))
            listener->moment(listener,
                             &queue->moments.items[queue->tickets.items[queue->next++].index]);
        settle_last(merger);
    }
    merger->reached = limit;
    if (listener->reached)
        listener->reached(listener, limit);
}

static struct turn first_turn(const struct slice_extent *extent)
{
    return (struct turn){extent->first, extent->slice};
}

static void explore_queue(struct merger *merger, struct queue *queue)
{
    struct playback *playback = merger->playback;
    struct slice_extent extent = queue->extent;
    playback->sample_times[extent.slice] = queue->samples;
    playback->has_waits |= queue->has_waits;
    playback->moment_count += extent.count;
    playback->last_time = MAX(playback->last_time, extent.last);
    if (extent.count)
        vec_push(&playback->extents, extent);
    if (extent.count && comes_before(first_turn(&extent), merger->reached)) {
        playback->has_misled = true;
        merger->listener = NULL;
    }
    if (!merger->listener) {
        vec_push(&merger->spare, queue);
        return;
    }
    open_queue(merger, queue);
    if (playback->extents.count <= HELD_SLICES)
        return;
    struct turn limit = NEVER;
    for (size_t i = playback->extents.count - HELD_SLICES; i < playback->extents.count; i++) {
        struct turn first = first_turn(&playback->extents.items[i]);
        limit = comes_before(first, limit) ? first : limit;
    }
    drain(merger, limit);
}

/* In the order of the file. */
static struct error *explore(struct merger *merger)
{
    struct playback *playback = merger->playback;
    size_t count = playback->recording->has_timeline ? playback->recording->slice_count : 0;
    playback->has_waits = playback->recording->marks_blocks;
    playback->sample_times = count ? mem_array(struct time_span, count) : NULL;
    for (uint32_t next = 0; next < count;) {
        uint32_t slices[MOST_BATCHED_SLICES] = {0};
        size_t size = batch_size(count - next);
        for (size_t i = 0; i < size; i++)
            slices[i] = next++;
        TRY(fill_batch(merger, slices, size));
        for (size_t i = 0; i < size; i++)
            explore_queue(merger, merger->batch[i]);
    }
    drain(merger, NEVER);
    vec_sort_by(&playback->extents, first);
    playback->is_surveyed = true;
    return NULL;
}

/* In the order of the slices' first moments. */
static struct error *revisit(struct merger *merger, uint64_t until)
{
    const struct playback *playback = merger->playback;
    id_list slices = {0};
    VEC(struct turn) limits = {0}; /* what is safe to give once each slice is in memory */
    vec_each(extent, &playback->extents) {
        if (extent->first > until ||
            comes_before((struct turn){extent->last, extent->slice}, merger->reached))
            continue;
        if (limits.count)
            *vec_last(&limits) = first_turn(extent);
        vec_push(&slices, extent->slice);
        vec_push(&limits, (struct turn){until, NO_ID});
    }
    struct error *error = NULL;
    for (size_t next = 0, size; !error && next < slices.count; next += size) {
        size = batch_size(slices.count - next);
        error = fill_batch(merger, &slices.items[next], size);
        for (size_t i = 0; !error && i < size; i++) {
            open_queue(merger, merger->batch[i]);
            drain(merger, limits.items[next + i]);
        }
    }
    vec_free(&slices);
    vec_free(&limits);
    return error;
}

struct error *playback_run(struct playback *playback, struct turn from, uint64_t until,
                           struct playback_listener *listener)
{
    struct merger merger = {playback, listener, .reached = from};
    playback->has_misled = false;
    struct error *error = playback->is_surveyed ? revisit(&merger, until) : explore(&merger);
    vec_append(&merger.spare, merger.open.items, merger.open.count);
    vec_each(queue, &merger.spare)
        queue_free(*queue);
    vec_free(&merger.open);
    vec_free(&merger.spare);
    notice_clear_status();
    return error;
}

struct error *playback_survey(struct playback *playback)
{
    return playback_run(playback, (struct turn){0}, UINT64_MAX, NULL);
}

void playback_free(struct playback *playback)
{
    vec_free(&playback->extents);
    free(playback->sample_times);
}
