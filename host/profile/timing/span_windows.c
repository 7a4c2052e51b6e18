#include "profile/timing/span_windows.h"

#include "base/notice.h"
#include "base/text.h"
#include "profile/timing/stray_spans.h"
#include "profile/timing/tracker.h"

#include <inttypes.h>

enum {
    MOST_LISTED_NAMES = 10
};

typedef VEC(struct span_window) window_list;

struct source_windows {
    const struct recording *recording;
    struct id_map list_of_task; /* by whether it is an interrupt, and its id */
    VEC(window_list) lists;
};

struct span_windows {
    VEC(struct source_windows) sources;
    bool has_several_tasks;
};

struct chooser {
    struct tracker tracker;
    const struct filter *filter;
    struct source_windows *windows;
    struct names seen;
    struct stray_spans strays;
    uint64_t complete, chosen, omitted;
};

static bool has_name(const text_list *names, const char *name)
{
    vec_each(listed, names) {
        if (text_equals(*listed, name))
            return true;
    }
    return false;
}

/* Spans end in order, so only the last windows can overlap a new one. */
static void add_window(struct source_windows *windows, uint64_t task, struct span_window window)
{
    uint32_t *index = id_map_at(&windows->list_of_task, task);
    if (*index == NO_ID) {
        *index = (uint32_t)windows->lists.count;
        vec_add(&windows->lists);
    }
    window_list *list = &windows->lists.items[*index];
    for (; list->count && vec_last(list)->end > window.start; list->count--)
        window.start = MIN(window.start, vec_last(list)->start);
    vec_push(list, window);
}

static void choose_span(struct tracker *tracker, struct episode *span, const struct episode *wait)
{
    (void)wait;
    struct chooser *chooser = (struct chooser *)tracker;
    const struct filter *filter = chooser->filter;
    names_add(&chooser->seen, span->name);
    if (filter->spans.count && !has_name(&filter->spans, span->name))
        return;
    if (span->omission) {
        chooser->omitted++;
        stray_spans_note(&chooser->strays, span);
        return;
    }
    chooser->complete++;
    if (filter->has_span_limit && span->duration <= filter->span_limit)
        return;
    chooser->chosen++;
    const struct agent *agent = &tracker->state.agents.items[span->agent];
    add_window(chooser->windows, id_pair(agent->kind == AGENT_HANDLER, agent->tid),
               (struct span_window){span->start, span->end});
}

/* Where there is one task, a sample that names none is that task's. */
static void lend_to_taskless(struct source_windows *windows, uint32_t tid)
{
    uint32_t list = id_map_get(&windows->list_of_task, tid);
    if (list != NO_ID)
        *id_map_at(&windows->list_of_task, NO_ID) = list;
}

static struct error *check_names(const struct filter *filter, const text_list *seen)
{
    if (!seen->count)
        return error_new("the recording has no spans; mark them with bareperf_span_begin() and "
                         "bareperf_span_end(), and record with --timeline or BAREPERF_TIMELINE");
    vec_each(wanted, &filter->spans) {
        if (has_name(seen, *wanted))
            continue;
        struct out names = {0};
        for (size_t i = 0; i < MIN(seen->count, MOST_LISTED_NAMES); i++)
            out_format(&names, "%s'%s'", i ? ", " : "", seen->items[i]);
        struct error *error =
            error_new("the recording has no span '%s'; it has %s%s", *wanted, out_string(&names),
                      seen->count > MOST_LISTED_NAMES ? " and more" : "");
        out_abandon(&names);
        return error;
    }
    return NULL;
}

static struct error *choose_in(struct chooser *chooser, struct span_windows *windows,
                               const source_list *sources, uint32_t source)
{
    struct source_timeline timeline = source_timeline_of(sources, source);
    chooser->windows = vec_add(&windows->sources);
    chooser->windows->recording = sources->items[source].recording;
    struct error *error = playback_survey(&timeline.playback);
    if (!error)
        error = tracker_run(&chooser->tracker, &timeline, NULL, UINT64_MAX);
    windows->has_several_tasks |= chooser->tracker.state.task_count > 1;
    if (chooser->tracker.state.task_count == 1)
        lend_to_taskless(chooser->windows, chooser->tracker.state.newest_tid);
    source_timeline_free(&timeline);
    return error;
}

struct error *span_windows_new(const source_list *sources, const struct filter *filter,
                               struct span_windows **windows)
{
    struct cast cast = {0};
    struct chooser chooser = {
        {.ended = choose_span, .cast = &cast, .wanted_kinds = 1U << EPISODE_SPAN},
        .filter = filter};
    *windows = mem_new(struct span_windows);
    struct error *error = NULL;
    for (uint32_t source = 0; !error && source < sources->count; source++)
        error = choose_in(&chooser, *windows, sources, source);
    if (!error)
        error = check_names(filter, &chooser.seen.texts);
    if (!error && filter->has_span_limit)
        notice_note("--slower-than keeps %" PRIu64 " of the spans' %" PRIu64 " instances",
                    chooser.chosen, chooser.complete);
    if (!error && chooser.omitted)
        notice_warning("the spans' incomplete instances (%" PRIu64 ") are left out with their "
                       "samples; `bareperf latency` says why they are incomplete",
                       chooser.omitted);
    if (!error)
        stray_spans_warn(&chooser.strays);
    stray_spans_free(&chooser.strays);
    names_free(&chooser.seen);
    cast_free(&cast);
    return error;
}

void span_windows_free(struct span_windows *windows)
{
    if (!windows)
        return;
    vec_each(source, &windows->sources) {
        vec_each(list, &source->lists)
            vec_free(list);
        vec_free(&source->lists);
        id_map_free(&source->list_of_task);
    }
    vec_free(&windows->sources);
    free(windows);
}

struct window_range span_windows_after(const struct span_windows *windows,
                                       const struct recording *recording, bool is_interrupt,
                                       uint32_t tid, uint64_t time)
{
    const struct source_windows *source = windows->sources.items;
    while (source->recording != recording)
        source++;
    uint32_t index = id_map_get(&source->list_of_task, id_pair(is_interrupt, tid));
    if (index == NO_ID)
        return (struct window_range){0};
    const window_list *list = &source->lists.items[index];
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return (struct window_range){list->items + low, list->items + list->count};
}

bool span_windows_hold_sample(const struct span_windows *windows, const struct recording *recording,
                              const struct sample *sample)
{
    struct window_range range = span_windows_after(
        windows, recording, sample->fields & IN_INTERRUPT, sample->tid, sample->time);
    return range.first != range.end && range.first->start <= sample->time;
}

struct error *span_windows_check_fields(const struct span_windows *windows, uint32_t fields)
{
    if (fields && !(fields & HAS_TIME))
        return error_new("the samples have no times, so they cannot be placed in spans; record "
                         "them with PERF_RECORD_TIME");
    if (fields && !(fields & HAS_TASK) && windows->has_several_tasks)
        return error_new("the samples do not name their tasks, so they cannot be placed in spans; "
                         "record them with PERF_RECORD_TID");
    return NULL;
}
