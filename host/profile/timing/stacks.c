/*
 * The last pass: sums the samples that fell in the worst cases' parts. A task's time is cut at the
 * ends of all its parts, and a sample is tagged with its piece, so memory follows stacks and
 * pieces.
 */
#include "base/sort.h"
#include "profile/timing/steps.h"

enum {
    MOST_STACKS_OF_PART = 5
};

/* A task's samples of running, or its samples of waiting. */
struct lane {
    uint32_t first_cut, end_cut;
};

/* A piece runs from one cut to the next, and has the first's index as its tag. */
struct cut {
    uint64_t time;
    uint32_t lane;
    int32_t open; /* the parts that begin here less those that end; later, those that are open */
};

struct claim {
    struct part *part;
    uint32_t lane;
};

struct piece_tally {
    uint32_t piece, stack;
    struct total total;
};

struct gatherer {
    const source_list *sources;
    struct source_timeline *timelines;
    VEC(struct lane) lanes;
    struct id_map *lane_ids; /* for each source: safe to read from many threads */
    VEC(struct cut) cuts;
    VEC(struct claim) claims;
    VEC(struct piece_tally) tallies; /* by piece */
};

static uint64_t lane_key(bool is_wait, bool is_interrupt, uint32_t tid)
{
    return id_pair((uint32_t)is_wait << 1 | is_interrupt, tid);
}

/* A wait's sample may be from the very end of a short wait. */
static uint64_t end_of(const struct part *part)
{
    return part->when.last + (part->kind == PART_BLOCKED && part->when.last < UINT64_MAX);
}

static void claim_parts(struct gatherer *gatherer, const struct cast *cast, part_list *parts,
                        uint32_t own_actor)
{
    vec_each(part, parts) {
        bool is_wait = part->kind == PART_BLOCKED;
        if (!is_wait && part->other == NO_ID)
            continue;
        const struct actor *actor = &cast->actors.items[is_wait ? own_actor : part->other];
        bool is_interrupt = actor->kind == TASK_INTERRUPT;
        uint32_t *lane = id_map_at(
            &gatherer->lane_ids[actor->source],
            lane_key(is_wait, is_interrupt, is_interrupt ? actor->interrupt : actor->tid));
        if (*lane == NO_ID) {
            *lane = (uint32_t)gatherer->lanes.count;
            vec_add(&gatherer->lanes);
        }
        vec_push(&gatherer->claims, (struct claim){part, *lane});
        vec_push(&gatherer->cuts, (struct cut){part->when.first, *lane, 1});
        vec_push(&gatherer->cuts, (struct cut){end_of(part), *lane, -1});
    }
}

static void order_cuts(struct gatherer *gatherer)
{
    vec_sort_by(&gatherer->cuts, time);
    vec_sort_by(&gatherer->cuts, lane);
    int32_t open = 0;
    for (uint32_t i = 0; i < gatherer->cuts.count; i++) {
        struct cut *cut = &gatherer->cuts.items[i];
        struct lane *lane = &gatherer->lanes.items[cut->lane];
        cut->open = open += cut->open;
        lane->first_cut = lane->end_cut ? lane->first_cut : i;
        lane->end_cut = i + 1;
    }
}

/* The piece that holds the time; NO_ID before the first. */
static uint32_t piece_at(const struct gatherer *gatherer, uint32_t lane, uint64_t time)
{
    uint32_t first = gatherer->lanes.items[lane].first_cut, low = first;
    for (uint32_t high = gatherer->lanes.items[lane].end_cut; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (gatherer->cuts.items[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low == first ? NO_ID : low - 1;
}

static bool is_of_waits(const struct event *event)
{
    return event->kind == EVENT_WAIT || event->kind == EVENT_BLOCK;
}

static bool classify(void *classifier, const struct source *source, const struct sample *sample,
                     uint64_t *tag)
{
    const struct gatherer *gatherer = classifier;
    const struct event *event = &source->recording->events.items[sample->event];
    uint32_t lane =
        id_map_get(&gatherer->lane_ids[source - gatherer->sources->items],
                   lane_key(is_of_waits(event), sample->fields & IN_INTERRUPT, sample->tid));
    if (lane == NO_ID || !(sample->fields & HAS_TIME))
        return false;
    *tag = piece_at(gatherer, lane,
                    event->kind == EVENT_WAIT ? sample_wait(sample).start : sample->time);
    return *tag != NO_ID && gatherer->cuts.items[*tag].open > 0;
}

static bool wants_slice(void *classifier, const struct source *source, size_t slice)
{
    const struct gatherer *gatherer = classifier;
    const struct time_span *times =
        gatherer->timelines[source - gatherer->sources->items].playback.sample_times;
    vec_each(claim, &gatherer->claims) {
        if (times && claim->part->when.first <= times[slice].last &&
            claim->part->when.last >= times[slice].first)
            return true;
    }
    return false;
}

/* A clock says most about time. Failing that, any event that counts what a task does. */
static uint32_t running_event(const struct profile *profile, const char *name)
{
    if (name)
        return profile_find_event(profile, name);
    uint32_t found = NO_ID;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.items[i];
        if (!event->fields || is_of_waits(&event->about) || event->about.heap_measure)
            continue;
        if (event->about.kind == EVENT_CLOCK || event->about.kind == EVENT_CYCLES)
            return i;
        found = MIN(found, i);
    }
    return found;
}

static int commonest_first(const void *left, const void *right)
{
    const struct sampled_stack *a = left, *b = right;
    int order = COMPARE(b->total.period, a->total.period);
    return order ? order : COMPARE(a->stack, b->stack);
}

static size_t first_tally_from(const struct gatherer *gatherer, uint32_t piece)
{
    size_t low = 0;
    for (size_t high = gatherer->tallies.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (gatherer->tallies.items[middle].piece >= piece)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void fill_part(const struct gatherer *gatherer, const struct claim *claim)
{
    struct part *part = claim->part;
    size_t end = first_tally_from(gatherer, piece_at(gatherer, claim->lane, end_of(part)));
    TABLE(struct sampled_stack) stacks = {0};
    for (size_t i = first_tally_from(gatherer, piece_at(gatherer, claim->lane, part->when.first));
         i < end; i++) {
        const struct piece_tally *tally = &gatherer->tallies.items[i];
        uint32_t id = table_intern(&stacks, &(struct sampled_stack){.stack = tally->stack},
                                   sizeof tally->stack);
        total_add(&stacks.items[id].total, tally->total);
        part->samples += tally->total.samples;
    }
    vec_sort(&stacks, commonest_first);
    vec_append(&part->stacks, stacks.items, MIN(stacks.count, MOST_STACKS_OF_PART));
    table_free(&stacks);
}

static void fill_parts(struct gatherer *gatherer, const struct profile *profile, uint32_t event)
{
    vec_each(tally, &profile->tallies) {
        const struct context *context = &profile->contexts.items[tally->context];
        if (context->event == event || is_of_waits(&profile->events.items[context->event].about))
            vec_push(&gatherer->tallies,
                     (struct piece_tally){(uint32_t)context->tag, tally->stack, tally->total});
    }
    vec_sort_by(&gatherer->tallies, piece);
    vec_each(claim, &gatherer->claims)
        fill_part(gatherer, claim);
}

struct error *stacks_attach(struct timing *timing, const source_list *sources,
                            struct source_timeline *timelines, const case_list *cases,
                            const struct timing_options *options)
{
    struct gatherer gatherer = {sources, timelines,
                                .lane_ids = mem_array(struct id_map, sources->count)};
    vec_each(worst, cases) {
        claim_parts(&gatherer, &timing->cast, &(*worst)->parts, (*worst)->episode.actor);
        vec_each(holdup, &(*worst)->holdups)
            claim_parts(&gatherer, &timing->cast, &holdup->parts, holdup->wait.other);
    }
    order_cuts(&gatherer);
    /* The stacks that explain one task's time are often another's, so only these filters hold. */
    struct profile_options wanted = {
        .filter = {.objects = options->filter.objects,
                   .functions = options->filter.functions,
                   .through = options->filter.through},
        .with_inlines = options->with_inlines,
        .ignores_runs = true,
        .classify = classify,
        .wants_slice = wants_slice,
        .classifier = &gatherer,
    };
    struct error *error = profile_build(&timing->sampled, sources, &wanted);
    if (!error)
        fill_parts(&gatherer, &timing->sampled,
                   running_event(&timing->sampled, options->event_name));
    for (size_t i = 0; i < sources->count; i++)
        id_map_free(&gatherer.lane_ids[i]);
    free(gatherer.lane_ids);
    vec_free(&gatherer.lanes);
    vec_free(&gatherer.cuts);
    vec_free(&gatherer.claims);
    vec_free(&gatherer.tallies);
    return error;
}
