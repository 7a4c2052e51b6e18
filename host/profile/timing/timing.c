#include "profile/timing/steps.h"

static case_list cases_to_explain(const struct timing *timing, bool with_suspects)
{
    case_list cases = {0};
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        const struct timing_table *table = &timing->tables[kind];
        for (size_t i = 0; i < MIN(table->rows.count, MOST_EXPLAINED_ROWS); i++) {
            vec_each(worst, &table->rows.items[i].worst)
                vec_push(&cases, worst);
            if (with_suspects && table->rows.items[i].suspect)
                vec_push(&cases, table->rows.items[i].suspect);
        }
    }
    return cases;
}

static bool is_same_inversion(const struct timing *timing, const struct inversion *a,
                              const struct inversion *b)
{
    return timing_actor_name(timing, a->wait.actor) == timing_actor_name(timing, b->wait.actor) &&
           timing_actor_name(timing, a->holder) == timing_actor_name(timing, b->holder) &&
           timing_actor_name(timing, a->intruder) == timing_actor_name(timing, b->intruder) &&
           timing_object_name(timing, a->wait.object) == timing_object_name(timing, b->wait.object);
}

static int longest_first(const void *left, const void *right)
{
    const struct inversion *a = left, *b = right;
    int order = COMPARE(b->time, a->time);
    return order ? order : COMPARE(a->wait.start, b->wait.start);
}

static void add_inversion(struct timing *timing, const struct inversion *added)
{
    vec_each(known, &timing->inversions) {
        if (is_same_inversion(timing, known, added)) {
            *known = longest_first(added, known) < 0 ? *added : *known;
            return;
        }
    }
    vec_push(&timing->inversions, *added);
}

static struct error *explain(struct timing *timing, const source_list *sources,
                             struct source_timeline *timelines,
                             const struct timing_options *options)
{
    case_list cases = cases_to_explain(timing, true);
    struct error *error = NULL;
    for (uint32_t source = 0; !error && source < sources->count; source++)
        error = explain_cases(timing, &timelines[source], &cases);
    vec_each(worst, &cases) {
        if ((*worst)->inversion.intruder != NO_ID)
            add_inversion(timing, &(*worst)->inversion);
    }
    vec_sort(&timing->inversions, longest_first);
    vec_free(&cases);

    cases = cases_to_explain(timing, false);
    if (!error)
        error = stacks_attach(timing, sources, timelines, &cases, options);
    vec_free(&cases);
    return error;
}

struct error *timing_build(struct timing *timing, const source_list *sources,
                           const struct timing_options *options)
{
    *timing = (struct timing){0};
    struct source_timeline *timelines = mem_array(struct source_timeline, sources->count);
    for (uint32_t i = 0; i < sources->count; i++)
        timelines[i] = source_timeline_of(sources, i);
    struct error *error = tables_fill(timing, sources, timelines, options);
    bool was_misled = false;
    for (size_t i = 0; i < sources->count; i++)
        was_misled |= timelines[i].playback.has_misled;
    if (!error && was_misled) {
        timing_free(timing);
        *timing = (struct timing){0};
        error = tables_fill(timing, sources, timelines, options);
    }
    if (!error && timing->moment_count && options->worst_count)
        error = explain(timing, sources, timelines, options);
    for (size_t i = 0; i < sources->count; i++)
        source_timeline_free(&timelines[i]);
    free(timelines);
    return error;
}

void timing_free(struct timing *timing)
{
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        vec_each(row, &timing->tables[kind].rows)
            timing_row_free(row);
        vec_free(&timing->tables[kind].rows);
    }
    vec_free(&timing->inversions);
    vec_free(&timing->episodes);
    profile_free(&timing->sampled);
    cast_free(&timing->cast);
}
