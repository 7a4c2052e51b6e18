#include "profile/overview.h"

/* Past these sizes, time gets coarser. */
enum {
    MOST_EXACT_SAMPLES = 500000,
    MOST_EXACT_RUNS = 200000,
    ENTRY_BUDGET = 4000000,
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 1 << 30,
    MERGED_RUN_STEPS = 4096,
};

static void divide_time(struct overview *overview)
{
    const struct profile *profile = overview->profile;
    struct time_span time = profile->time;
    vec_each(run, &profile->runs) {
        time.first = MIN(time.first, run->start);
        time.last = MAX(time.last, run->end);
    }
    time.first = MIN(time.first, time.last);
    uint64_t slots = MOST_SLOTS;
    if (profile->samples.count > MOST_EXACT_SAMPLES)
        slots = MAX(ENTRY_BUDGET / MAX(profile->tallies.count, 1), FEWEST_SLOTS);
    overview->time = time;
    overview->slot_ns = (time.last - time.first) / slots + 1;
}

struct task_key {
    const char *name;
    uint32_t source, tid;
};

typedef TABLE(struct task_key) task_keys;

static uint32_t task_of(task_keys *keys, const struct context *context)
{
    struct task_key key = {context->task, context->source, context->tid};
    return table_intern(keys, &key, sizeof key);
}

static struct ranked_task *add_task(struct overview *overview, task_keys *keys, uint32_t context_id)
{
    const struct context *context = &overview->profile->contexts.items[context_id];
    uint32_t id = task_of(keys, context);
    if (id == overview->tasks.count)
        vec_add(&overview->tasks)->context = context;
    return &overview->tasks.items[id];
}

static int busiest_first(const void *left, const void *right)
{
    const struct ranked_task *a = left;
    const struct ranked_task *b = right;
    int order = COMPARE(b->samples, a->samples);
    order = order ? order : COMPARE(b->run_time, a->run_time);
    order = order ? order : COMPARE(a->context->source, b->context->source);
    order = order ? order : COMPARE(a->context->tid, b->context->tid);
    return order ? order : strcmp(a->context->task, b->context->task);
}

static void rank_tasks(struct overview *overview)
{
    const struct profile *profile = overview->profile;
    task_keys keys = {0};
    vec_each(tally, &profile->tallies)
        add_task(overview, &keys, tally->context)->samples += tally->total.samples;
    vec_each(run, &profile->runs)
        add_task(overview, &keys, run->context)->run_time += run->end - run->start;
    table_free(&keys);
    vec_sort(&overview->tasks, busiest_first);

    task_keys ranks = {0};
    vec_each(task, &overview->tasks)
        task_of(&ranks, task->context);
    overview->task_of_context = mem_array(uint32_t, profile->contexts.count);
    for (size_t i = 0; i < profile->contexts.count; i++) {
        uint32_t rank = task_of(&ranks, &profile->contexts.items[i]);
        overview->task_of_context[i] = rank < overview->tasks.count ? rank : 0;
    }
    table_free(&ranks);
}

static void mark_namesakes(struct overview *overview)
{
    struct id_map others = {0};
    vec_each(task, &overview->tasks)
        ++*id_map_at(&others, (uintptr_t)task->context->task); /* NO_ID wraps to 0 */
    vec_each(task, &overview->tasks)
        task->needs_tid =
            id_map_get(&others, (uintptr_t)task->context->task) && task->context->tid != NO_ID;
    id_map_free(&others);
}

static void merge_runs(struct overview *overview)
{
    const struct profile *profile = overview->profile;
    uint64_t step = (overview->time.last - overview->time.first) / MERGED_RUN_STEPS;
    bool merges = profile->runs.count > MOST_EXACT_RUNS;
    size_t *count_at_newest = mem_array(size_t, overview->tasks.count);
    vec_each(run, &profile->runs) {
        uint32_t task = overview->task_of_context[run->context];
        struct stretch *newest = merges && count_at_newest[task]
                                     ? &overview->stretches.items[count_at_newest[task] - 1]
                                     : NULL;
        if (newest && run->end - newest->start <= step) {
            newest->pauses += run->start - MIN(run->start, newest->end);
            newest->end = MAX(newest->end, run->end);
        } else {
            vec_push(&overview->stretches, (struct stretch){run->start, run->end, 0, task});
            count_at_newest[task] = overview->stretches.count;
        }
    }
    free(count_at_newest);
}

static void place_nodes(struct overview *overview)
{
    uint32_t *of_tally = flame_add(&overview->flame, overview->profile, NULL);
    overview->node_order = flame_order(&overview->flame);
    uint32_t *place_of = mem_array(uint32_t, overview->flame.nodes.count);
    for (uint32_t place = 0; place < overview->flame.nodes.count; place++)
        place_of[overview->node_order[place]] = place;
    for (size_t i = 0; i < overview->profile->tallies.count; i++)
        of_tally[i] = place_of[of_tally[i]];
    overview->node_place_of_tally = of_tally;
    free(place_of);
}

void overview_build(struct overview *overview, const struct profile *profile)
{
    *overview = (struct overview){.profile = profile};
    divide_time(overview);
    rank_tasks(overview);
    mark_namesakes(overview);
    merge_runs(overview);
    place_nodes(overview);
}

static uint64_t slot_of(const struct overview *overview, const struct kept_sample *sample)
{
    uint64_t time = MIN(MAX(sample->time, overview->time.first), overview->time.last);
    return (time - overview->time.first) / overview->slot_ns;
}

void overview_each_entry(const struct overview *overview,
                         void (*take)(void *owner, const struct slot_entry *entry), void *owner)
{
    const struct profile *profile = overview->profile;
    struct id_map tally_ids = {0};
    for (uint32_t i = 0; i < profile->tallies.count; i++) {
        const struct tally *tally = &profile->tallies.items[i];
        *id_map_at(&tally_ids, id_pair(tally->context, tally->stack)) = i;
    }
    struct total *sums = mem_array(struct total, profile->tallies.count);
    id_list in_slot = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct kept_sample *sample = &profile->samples.items[i];
        uint32_t id = id_map_get(&tally_ids, id_pair(sample->context, sample->stack));
        if (!sums[id].samples)
            vec_push(&in_slot, id);
        total_add(&sums[id], kept_sample_total(sample));
        uint64_t slot = slot_of(overview, sample);
        if (i + 1 < profile->samples.count && slot_of(overview, sample + 1) == slot)
            continue;
        vec_each(tally, &in_slot) {
            take(owner, &(struct slot_entry){slot, profile->tallies.items[*tally].context,
                                             overview->node_place_of_tally[*tally], sums[*tally]});
            sums[*tally] = (struct total){0};
        }
        in_slot.count = 0;
    }
    vec_free(&in_slot);
    free(sums);
    id_map_free(&tally_ids);
}

void overview_free(struct overview *overview)
{
    vec_free(&overview->tasks);
    free(overview->task_of_context);
    vec_free(&overview->stretches);
    flame_free(&overview->flame);
    free(overview->node_order);
    free(overview->node_place_of_tally);
}
