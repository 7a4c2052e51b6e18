/* The first pass: every episode goes into its row, which keeps the longest few. */
#include "profile/timing/span_windows.h"
#include "profile/timing/steps.h"
#include "profile/timing/stray_spans.h"

enum {
    RECENT_ROWS = 1024
};

struct summer {
    struct tracker tracker;
    struct timing *timing;
    const struct timing_options *options;
    bool filters_actors;
    struct stray_spans strays;
    uint64_t after_gap; /* the first time beyond the source's last one */
    TABLE(struct timing_row) rows;
    uint32_t recent[RECENT_ROWS]; /* guesses, by a hash that is cheaper than the table's */
};

static const size_t ROW_KEY_SIZE = offsetof(struct timing_row, durations);

static uint32_t row_of(struct summer *summer, const struct episode *episode)
{
    const struct actor *actors = summer->timing->cast.actors.items;
    bool is_of_actor = episode->kind == EPISODE_HANDLER || episode->kind == EPISODE_WAKEUP;
    bool is_held = episode->kind == EPISODE_WAIT && episode_has_holder(episode);
    const char *name = episode->kind == EPISODE_SPAN ? episode->name : actors[episode->actor].name;
    const char *holder = is_held ? actors[episode->other].name : NULL;
    uint32_t actor = is_of_actor ? episode->actor : NO_ID;
    uint64_t mix = (uintptr_t)name + 3 * (uintptr_t)holder +
                   id_pair(episode->object + actor, (uint32_t)episode->kind << 8 | episode->wait);
    uint32_t *guess = &summer->recent[hash_word(mix) % RECENT_ROWS];
    const struct timing_row *row = summer->rows.count ? &summer->rows.items[*guess] : NULL;
    if (!row || row->name != name || row->holder != holder || row->actor != actor ||
        row->object != episode->object || row->kind != episode->kind ||
        row->wait != episode->wait) {
        struct timing_row wanted = {
            name, holder, actor, episode->object, episode->kind, .wait = episode->wait};
        *guess = table_intern(&summer->rows, &wanted, ROW_KEY_SIZE);
    }
    return *guess;
}

static struct worst_case case_of(const struct episode *episode, const struct episode *longest_wait)
{
    struct worst_case worst = {*episode, .held.other = NO_ID, .inversion.intruder = NO_ID};
    if (episode->kind == EPISODE_WAIT)
        worst.held = *episode;
    else if (longest_wait)
        worst.held = *longest_wait;
    return worst;
}

static bool is_worse(const struct episode *a, const struct episode *b)
{
    return a->duration != b->duration ? a->duration > b->duration : a->start < b->start;
}

static bool is_among_worst(const struct timing_row *row, const struct episode *episode, size_t most)
{
    return row->worst.count < most || (most && is_worse(episode, &vec_last(&row->worst)->episode));
}

static void add_case(struct timing_row *row, struct worst_case worst, size_t most)
{
    if (row->worst.count < most) {
        row->worst.capacity = ++row->worst.count; /* there may be very many rows */
        row->worst.items = mem_resize(row->worst.items, row->worst.count, sizeof worst);
    }
    struct worst_case *place = vec_last(&row->worst);
    for (; place > row->worst.items && is_worse(&worst.episode, &place[-1].episode); place--)
        place[0] = place[-1];
    *place = worst;
}

static void suspect(struct timing_row *row, const struct episode *wait, uint64_t delay)
{
    if (delay <= row->suspect_delay)
        return;
    if (!row->suspect)
        row->suspect = mem_new(struct worst_case);
    *row->suspect = case_of(wait, NULL);
    row->suspect_delay = delay;
}

/* For how long the holder, if it is the less urgent, was ready during a wait that ends now. */
static uint64_t holder_delay(const struct tracker *tracker, const struct episode *wait)
{
    const struct agent *waiter = &tracker->state.agents.items[wait->agent];
    const struct agent *holder = &tracker->state.agents.items[wait->other_agent];
    return is_less_urgent(holder, waiter)
               ? tracker_ready_time(tracker, holder) - waiter->holder_ready_time
               : 0;
}

static void count_episode(struct summer *summer, struct episode *episode,
                          const struct episode *longest_wait)
{
    uint32_t index = row_of(summer, episode);
    struct timing_row *row = &summer->rows.items[index];
    if (episode->omission) {
        row->omitted++;
        if (episode->omission == OMITTED_UNFINISHED && episode->start >= row->latest_start)
            row->longest_open = MAX(row->longest_open, episode->duration);
        summer->timing->tables[episode->kind].omitted[episode->omission]++;
        return;
    }
    episode->row = index;
    row->latest_start = episode->start;
    distribution_add(&row->durations, episode->duration);
    size_t most = summer->options->worst_count;
    if (is_among_worst(row, episode, most))
        add_case(row, case_of(episode, longest_wait), most);
    if (row->holder && most)
        suspect(row, episode, holder_delay(&summer->tracker, episode));
}

static bool is_in_chosen_span(const struct summer *summer, const struct episode *episode)
{
    const struct tracker *tracker = &summer->tracker;
    const struct agent *agent = &tracker->state.agents.items[episode->agent];
    /* One window may end where the next begins, so look from just before the episode's end. */
    struct window_range range = span_windows_after(
        summer->options->filter.windows, tracker->timeline->source->recording,
        agent->kind == AGENT_HANDLER, agent->tid, episode->end - (episode->end > 0));
    return range.first != range.end && range.first->start <= episode->start;
}

/* Several CPUs or tasks may lose records at once. */
static void count_gap(struct summer *summer, uint64_t start, uint64_t end)
{
    summer->timing->gap_count += start >= summer->after_gap;
    if (end < summer->after_gap || end == UINT64_MAX)
        return;
    summer->timing->gap_time += end - (start >= summer->after_gap ? start : summer->after_gap - 1);
    summer->after_gap = end + 1;
}

static void take_episode(struct tracker *tracker, struct episode *episode,
                         const struct episode *longest_wait)
{
    struct summer *summer = (struct summer *)tracker;
    const struct filter *filter = &summer->options->filter;
    if (episode->omission && episode->kind == EPISODE_SPAN)
        stray_spans_note(&summer->strays, episode);
    if (episode->actor != NO_ID &&
        ((summer->filters_actors && !cast_admits(&summer->timing->cast, filter, episode)) ||
         (filter->windows && episode->kind != EPISODE_LOSS && !is_in_chosen_span(summer, episode))))
        return;
    struct time_span time =
        filter->has_time ? (struct time_span){filter->first_time, filter->last_time} : ALL_TIME;
    if (episode->kind < TABLE_COUNT && episode->start >= time.first && episode->end <= time.last)
        count_episode(summer, episode, longest_wait);
    if (episode->end < time.first || episode->start > time.last)
        return;
    if (episode->kind == EPISODE_LOSS && episode->omission == OMITTED_FOR_LOSS)
        count_gap(summer, MAX(episode->start, time.first), MIN(episode->end, time.last));
    if (summer->options->keeps_episodes)
        vec_push(&summer->timing->episodes, *episode);
}

static void free_parts(part_list *parts)
{
    vec_each(part, parts)
        vec_free(&part->stacks);
    vec_free(parts);
}

void worst_case_free(struct worst_case *worst)
{
    free_parts(&worst->parts);
    vec_each(holdup, &worst->holdups)
        free_parts(&holdup->parts);
    vec_free(&worst->holdups);
}

void timing_row_free(struct timing_row *row)
{
    distribution_free(&row->durations);
    vec_each(worst, &row->worst)
        worst_case_free(worst);
    vec_free(&row->worst);
    if (row->suspect)
        worst_case_free(row->suspect);
    free(row->suspect);
}

/* What tells rows apart for a user, whichever boot or recording they are from. */
struct row_identity {
    const char *name, *holder, *object;
    uint64_t address;
    uint32_t tid, object_pid, kind, wait; /* the key ends here */
    uint32_t row, place;                  /* among the summer's, and then in its table */
};

static struct row_identity identity_of(const struct cast *cast, const struct timing_row *row)
{
    const struct awaited *object = row->object == NO_ID ? NULL : &cast->objects.items[row->object];
    return (struct row_identity){
        .name = row->name,
        .holder = row->holder,
        .object = object ? object->name : NULL,
        .address = object ? object->address : 0,
        .tid = row->actor == NO_ID ? NO_ID : cast->actors.items[row->actor].tid,
        .object_pid = object ? object->pid : NO_ID,
        .kind = row->kind,
        .wait = row->wait,
    };
}

static void absorb(struct timing_row *row, struct timing_row *other, size_t most)
{
    distribution_merge(&row->durations, &other->durations);
    row->omitted += other->omitted;
    row->longest_open = MAX(row->longest_open, other->longest_open);
    vec_each(worst, &other->worst) {
        if (is_among_worst(row, &worst->episode, most))
            add_case(row, *worst, most);
    }
    if (other->suspect)
        suspect(row, &other->suspect->episode, other->suspect_delay);
    timing_row_free(other);
}

struct ranked_row {
    const struct timing_row *row;
    uint32_t identity;
};

static int compare_rows(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (!a->row->holder != !b->row->holder)
        return a->row->holder ? -1 : 1;
    int order = COMPARE(b->row->durations.max, a->row->durations.max);
    return order ? order : COMPARE(a->identity, b->identity);
}

/* Moves the rows into their tables. */
static void arrange(struct summer *summer)
{
    struct timing *timing = summer->timing;
    struct timing_row *rows = summer->rows.items;
    TABLE(struct row_identity) identities = {0};
    uint32_t *identity_of_row = mem_array(uint32_t, summer->rows.count);
    for (uint32_t i = 0; i < summer->rows.count; i++) {
        struct row_identity identity = identity_of(&timing->cast, &rows[i]);
        identity.row = i;
        identity_of_row[i] =
            table_intern(&identities, &identity, offsetof(struct row_identity, row));
        uint32_t first = identities.items[identity_of_row[i]].row;
        if (first != i)
            absorb(&rows[first], &rows[i], summer->options->worst_count);
    }
    VEC(struct ranked_row) ranking = {0};
    vec_each(identity, &identities) {
        distribution_finish(&rows[identity->row].durations);
        if (rows[identity->row].durations.count)
            vec_push(&ranking, (struct ranked_row){&rows[identity->row],
                                                   (uint32_t)(identity - identities.items)});
    }
    vec_sort(&ranking, compare_rows);
    vec_each(ranked, &ranking) {
        struct timing_table *table = &timing->tables[ranked->row->kind];
        identities.items[ranked->identity].place = (uint32_t)table->rows.count;
        vec_each(worst, &ranked->row->worst)
            worst->episode.row = (uint32_t)table->rows.count;
        vec_push(&table->rows, *ranked->row);
    }
    vec_each(episode, &timing->episodes) {
        if (episode->row != NO_ID)
            episode->row = identities.items[identity_of_row[episode->row]].place;
    }
    vec_free(&ranking);
    table_free(&identities);
    free(identity_of_row);
}

/* Amends the episodes from `first` on by what only the whole timeline tells. */
static void amend_episodes(struct timing *timing, size_t first, const struct playback *playback)
{
    size_t kept = first;
    for (size_t i = first; i < timing->episodes.count; i++) {
        struct episode episode = timing->episodes.items[i];
        if (episode.kind == EPISODE_LOSS && episode.end == UINT64_MAX) {
            episode.end = playback->last_time;
            episode.duration = episode.end - episode.start;
        }
        if (episode.kind != EPISODE_PREEMPTION || playback->has_waits)
            timing->episodes.items[kept++] = episode;
    }
    timing->episodes.count = kept;
}

struct error *tables_fill(struct timing *timing, const source_list *sources,
                          struct source_timeline *timelines, const struct timing_options *options)
{
    const struct filter *filter = &options->filter;
    struct summer summer = {
        .tracker = {.ended = take_episode,
                    .takes_snapshots = options->worst_count > 0,
                    .cast = &timing->cast,
                    .wanted_kinds = options->keeps_episodes
                                        ? ~0U
                                        : ((1U << TABLE_COUNT) - 1) | 1U << EPISODE_LOSS},
        .timing = timing,
        .options = options,
        .filters_actors = filter->tasks.count || filter->pids.count || filter->tids.count ||
                          filter->cpus.count || filter->sections.count,
    };
    struct error *error = NULL;
    for (uint32_t source = 0; !error && source < sources->count; source++) {
        const struct playback *playback = &timelines[source].playback;
        size_t first = timing->episodes.count;
        summer.after_gap = 0;
        error = tracker_run(&summer.tracker, &timelines[source], NULL, UINT64_MAX);
        amend_episodes(timing, first, playback);
        timing->has_readiness |= summer.tracker.state.has_readiness;
        timing->has_waits |= playback->has_waits;
        timing->moment_count += playback->moment_count;
    }
    cast_name_objects(&timing->cast, sources);
    arrange(&summer);
    if (!error && !filter->windows) /* which were chosen with the same warning */
        stray_spans_warn(&summer.strays);
    stray_spans_free(&summer.strays);
    table_free(&summer.rows);
    return error;
}
