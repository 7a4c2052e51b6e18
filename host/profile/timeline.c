/*
 * The ordered pass: pairs switches into intervals, takes each handler's time out of what it
 * interrupted, and sums the runs that are left into each task's share of the CPU.
 */
#include "base/sort.h"
#include "profile/builder.h"
#include "profile/timing/span_windows.h"

static void pair_switches(struct timeline *timeline)
{
    vec_sort_by(&timeline->switches, time);
    const struct task_switch *switches = timeline->switches.items;
    struct id_map running = {0};
    for (uint32_t i = 0; i < timeline->switches.count; i++) {
        const struct task_switch *change = &switches[i];
        /* A CPU runs one task, so a switch in whose switch out was lost makes no run. */
        uint32_t *id =
            id_map_at(&running, change->cpu == NO_ID ? id_pair(NO_ID, change->tid) : change->cpu);
        const struct task_switch *in = *id == NO_ID ? NULL : &switches[*id];
        if (in && in->tid == change->tid)
            vec_push(&timeline->intervals,
                     (struct interval){in->time, change->time, INTERVAL_RUN, in->pid, in->tid,
                                       in->cpu, in->section, 0});
        *id = change->is_out ? NO_ID : i;
    }
    id_map_free(&running);
}

/* Goes back through one CPU's time, and so meets a handler before what is nested in it. */
struct sweep {
    struct builder *builder;
    uint32_t source;
    uint64_t time;                         /* all after it has been given out */
    const struct interval *task;           /* the run that was met last, or NULL */
    VEC(const struct interval *) handlers; /* outermost first */
    TABLE(struct context) contexts;        /* as the history gives them */
    id_list merged;                        /* the profile's id for each */
};

/* With a filter of spans, only what lies in them. */
static void add_run(struct builder *builder, const struct recording *recording,
                    const struct interval *holder, struct run run)
{
    const struct span_windows *windows = builder->options.filter.windows;
    if (!windows) {
        vec_push(&builder->profile->runs, run);
        return;
    }
    struct window_range range = span_windows_after(
        windows, recording, holder->kind == INTERVAL_HANDLER, holder->tid, run.start);
    for (; range.first != range.end && range.first->start < run.end; range.first++)
        vec_push(&builder->profile->runs,
                 (struct run){MAX(run.start, range.first->start), MIN(run.end, range.first->end),
                              run.context});
}

/* Gives the time back to `start` to whoever has the CPU, as far as it had begun by then. */
static void give_out(struct sweep *sweep, uint64_t start)
{
    const struct interval *holder =
        sweep->handlers.count ? *vec_last(&sweep->handlers) : sweep->task;
    struct interval part = {.start = holder ? MAX(start, holder->start) : 0, .end = sweep->time};
    sweep->time = start;
    struct builder *builder = sweep->builder;
    if (!holder || !filter_clip(&builder->options.filter, &part))
        return;
    const struct recording *recording = builder->profile->sources->items[sweep->source].recording;
    struct context context = context_of_task(&recording->history, holder->pid, holder->tid,
                                             holder->kind == INTERVAL_HANDLER, part.end, &ALL_TIME);
    context.event = NO_ID;
    context.cpu = holder->cpu;
    context.section = holder->section;
    context.source = sweep->source;
    uint32_t id = table_intern(&sweep->contexts, &context, sizeof context);
    if (id == sweep->merged.count)
        vec_push(&sweep->merged, merge_context(builder, context));
    add_run(builder, recording, holder,
            (struct run){part.start, part.end, sweep->merged.items[id]});
}

/* Passes the starts of the handlers that began after `next` ended; with NULL, of all. */
static void leave_handlers(struct sweep *sweep, const struct interval *next)
{
    for (; sweep->handlers.count; sweep->handlers.count--) {
        const struct interval *handler = *vec_last(&sweep->handlers);
        /* A coarse clock gives equal times, and then the nesting tells. */
        if (next && (handler->start != next->end ? handler->start < next->end
                                                 : handler->nesting < next->nesting))
            break;
        give_out(sweep, handler->start);
    }
}

static void meet(struct sweep *sweep, const struct interval *interval)
{
    leave_handlers(sweep, interval);
    if (interval->kind == INTERVAL_HANDLER) {
        give_out(sweep, interval->end);
        vec_push(&sweep->handlers, interval);
        return;
    }
    if (!sweep->handlers.count) {
        give_out(sweep, 0);
        sweep->time = interval->end;
    }
    sweep->task = interval;
}

void timeline_add_runs(struct builder *builder, uint32_t source, struct timeline *timeline)
{
    size_t first_run = builder->profile->runs.count;
    pair_switches(timeline);
    vec_free(&timeline->switches);
    vec_sort_by(&timeline->intervals, cpu);

    struct sweep sweep = {.builder = builder, .source = source};
    const struct interval *intervals = timeline->intervals.items;
    for (size_t i = timeline->intervals.count; i-- > 0;) {
        meet(&sweep, &intervals[i]);
        if (i && intervals[i - 1].cpu == intervals[i].cpu)
            continue;
        leave_handlers(&sweep, NULL);
        give_out(&sweep, 0);
        sweep.task = NULL;
    }
    vec_free(&sweep.handlers);
    table_free(&sweep.contexts);
    vec_free(&sweep.merged);
    vec_free(&timeline->intervals);

    /* Forwards again, so that runs with one start stay in their order. */
    struct run *runs = builder->profile->runs.items;
    for (size_t low = first_run, high = builder->profile->runs.count; low + 1 < high; low++) {
        struct run later = runs[low];
        runs[low] = runs[--high];
        runs[high] = later;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct cpu_share *a = left;
    const struct cpu_share *b = right;
    return a->time != b->time   ? COMPARE(b->time, a->time)
           : a->tid != b->tid   ? COMPARE(a->tid, b->tid)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
           : a->pid != b->pid   ? COMPARE(a->pid, b->pid)
                                : strcmp(a->task, b->task);
}

void timeline_sum_shares(struct profile *profile)
{
    TABLE(struct cpu_share) shares = {0};
    vec_each(run, &profile->runs) {
        const struct context *context = &profile->contexts.items[run->context];
        struct cpu_share share = {context->task, context->pid, context->tid, context->kind, 0, 0};
        uint32_t id = table_intern(&shares, &share, offsetof(struct cpu_share, time));
        shares.items[id].time += run->end - run->start;
        shares.items[id].run_count++;
    }
    vec_append(&profile->shares, shares.items, shares.count);
    vec_sort(&profile->shares, largest_first);
    table_free(&shares);
}
