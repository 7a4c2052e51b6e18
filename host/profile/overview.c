#include "profile/overview.h"

#include "base/sort.h"

enum {
    MOST_EXACT_SAMPLES = 2000000, /* of one event */
    ENTRY_BUDGET = 4000000,
    FEWEST_SLOTS = 256,
};

static struct time_span whole_time(const struct profile *profile, struct time_span extent)
{
    struct time_span time = profile->time;
    if (extent.first <= extent.last)
        time = (struct time_span){MIN(time.first, extent.first), MAX(time.last, extent.last)};
    vec_each(run, &profile->runs) {
        time.first = MIN(time.first, run->start);
        time.last = MAX(time.last, run->end);
    }
    time.first = MIN(time.first, time.last);
    return time;
}

static uint32_t add_task(struct overview *overview, struct ranked_task task)
{
    return table_intern(&overview->tasks, &task, offsetof(struct ranked_task, kind));
}

uint32_t overview_task(struct overview *overview, const struct context *context)
{
    const char *name = names_add(&overview->task_names, context->task);
    return add_task(overview,
                    (struct ranked_task){name, context->tid, (enum task_kind)context->kind, 0, 0});
}

static struct ranked_task *task_of_context(struct overview *overview, uint32_t context)
{
    uint32_t id = overview_task(overview, &overview->profile->contexts.items[context]);
    return &overview->tasks.items[id];
}

static int busiest_first(const void *left, const void *right)
{
    const struct ranked_task *a = left;
    const struct ranked_task *b = right;
    int order = COMPARE(b->samples, a->samples);
    order = order ? order : COMPARE(b->run_time, a->run_time);
    order = order ? order : COMPARE(a->tid, b->tid);
    return order ? order : strcmp(a->name, b->name);
}

static void rank_tasks(struct overview *overview)
{
    vec_each(tally, &overview->profile->tallies)
        task_of_context(overview, tally->context)->samples += tally->total.samples;
    vec_each(run, &overview->profile->runs)
        task_of_context(overview, run->context)->run_time += run->end - run->start;
    VEC(struct ranked_task) ranked = {0};
    vec_append(&ranked, overview->tasks.items, overview->tasks.count);
    vec_sort(&ranked, busiest_first);
    table_free(&overview->tasks);
    vec_each(task, &ranked)
        add_task(overview, *task);
    vec_free(&ranked);
}

static void place_nodes(struct overview *overview)
{
    const struct profile *profile = overview->profile;
    uint32_t *of_tally = flame_add(&overview->flame, profile, NULL);
    overview->node_order = flame_order(&overview->flame);
    uint32_t *place_of = mem_array(uint32_t, overview->flame.nodes.count);
    for (uint32_t place = 0; place < overview->flame.nodes.count; place++)
        place_of[overview->node_order[place]] = place;
    for (size_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        *id_map_at(&overview->node_places, id_pair(tally->context, tally->stack)) =
            place_of[of_tally[i]];
    }
    free(of_tally);
    free(place_of);
}

struct numbered_spot {
    uint64_t offset, context_and_stack;
    size_t id;
};

static void list_sites(struct overview *overview)
{
    const struct spot *spots = overview->profile->spots.items;
    size_t count = overview->profile->spots.count;
    VEC(struct numbered_spot) sorted = {0};
    vec_reserve(&sorted, count);
    for (size_t id = 0; id < count; id++)
        vec_push(&sorted, (struct numbered_spot){spots[id].offset,
                                                 id_pair(spots[id].context, spots[id].stack), id});
    vec_sort_by(&sorted, offset);
    vec_sort_by(&sorted, context_and_stack);

    overview->site_of_spot = mem_array(uint32_t, count);
    vec_reserve(&overview->sites, count);
    vec_each(spot, &sorted) {
        if (spot > sorted.items && spot->offset == spot[-1].offset &&
            spot->context_and_stack == spot[-1].context_and_stack)
            total_add(&vec_last(&overview->sites)->total, spots[spot->id].total);
        else
            vec_push(&overview->sites, spots[spot->id]);
        overview->site_of_spot[spot->id] = (uint32_t)overview->sites.count - 1;
    }
    vec_free(&sorted);
}

void overview_build(struct overview *overview, const struct profile *profile,
                    struct time_span extent)
{
    *overview = (struct overview){.profile = profile, .time = whole_time(profile, extent)};
    rank_tasks(overview);
    place_nodes(overview);
    list_sites(overview);
}

void overview_free(struct overview *overview)
{
    table_free(&overview->tasks);
    vec_free(&overview->sites);
    free(overview->site_of_spot);
    names_free(&overview->task_names);
    flame_free(&overview->flame);
    free(overview->node_order);
    id_map_free(&overview->node_places);
}

static bool is_of_event(const struct overview *overview, uint32_t context, uint32_t event)
{
    return overview->profile->contexts.items[context].event == event;
}

uint64_t overview_slot_ns(const struct overview *overview, uint32_t event)
{
    const struct profile_event *about = &overview->profile->events.items[event];
    /* A range clips each wait, so waits cannot be summed beforehand. */
    if (about->total.samples <= MOST_EXACT_SAMPLES || about->about.kind == EVENT_WAIT)
        return 1;
    size_t site_count = 0;
    vec_each(site, &overview->sites)
        site_count += is_of_event(overview, site->context, event);
    uint64_t slots = MAX(ENTRY_BUDGET / MAX(site_count, 1), FEWEST_SLOTS);
    return (overview->time.last - overview->time.first) / slots + 1;
}

struct slot {
    uint64_t start;
    struct total *sums; /* by site */
    id_list sites;      /* those that have any */
};

static void empty_slot(struct slot *slot, void (*take)(void *, const struct site_entry *),
                       void *owner)
{
    vec_each(site, &slot->sites) {
        take(owner, &(struct site_entry){slot->start, *site, slot->sums[*site]});
        slot->sums[*site] = (struct total){0};
    }
    slot->sites.count = 0;
}

void overview_each_entry(const struct overview *overview, uint32_t event,
                         void (*take)(void *owner, const struct site_entry *entry), void *owner)
{
    const struct profile_event *about = &overview->profile->events.items[event];
    bool keeps_each = about->about.kind == EVENT_WAIT && about->fields & HAS_TIME;
    uint64_t slot_ns = overview_slot_ns(overview, event);
    struct slot slot = {.sums = mem_array(struct total, overview->sites.count)};
    vec_each(sample, &overview->profile->samples) {
        if (!is_of_event(overview, sample->context, event))
            continue;
        uint64_t time = MIN(MAX(sample->time, overview->time.first), overview->time.last);
        uint64_t start = (time - overview->time.first) / slot_ns * slot_ns;
        if (start != slot.start || keeps_each)
            empty_slot(&slot, take, owner);
        slot.start = start;
        uint32_t site = overview->site_of_spot[sample->spot];
        if (!slot.sums[site].samples)
            vec_push(&slot.sites, site);
        total_add(&slot.sums[site], kept_sample_total(sample));
    }
    empty_slot(&slot, take, owner);
    vec_free(&slot.sites);
    free(slot.sums);
}
