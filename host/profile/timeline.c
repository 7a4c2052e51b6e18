/* Pairs task switches into runs, and sums the runs into each task's share of the CPU. */
#include "base/sort.h"
#include "profile/builder.h"

static void add_run(struct builder *builder, uint32_t source, const struct task_switch *in,
                    uint64_t end)
{
    const struct filter *filter = &builder->options.filter;
    struct run run = {.start = in->time, .end = end};
    if (filter->has_time) {
        run.start = MAX(run.start, filter->first_time);
        run.end = MIN(run.end, filter->last_time);
    }
    if (run.start > run.end)
        return;
    const struct history *history = &builder->profile->sources->items[source].recording->history;
    struct context context = {
        .task = history_task_name(history, in->tid, end, &ALL_TIME),
        .event = NO_ID,
        .pid = in->pid,
        .tid = in->tid,
        .cpu = in->cpu,
        .section = in->section,
        .source = source,
    };
    run.context = merge_context(builder, context);
    vec_push(&builder->profile->runs, run);
}

void timeline_add_runs(struct builder *builder, uint32_t source, switch_list *switches)
{
    vec_sort_by(switches, time);
    struct id_map running = {0};
    for (uint32_t i = 0; i < switches->count; i++) {
        const struct task_switch *change = &switches->items[i];
        /* A CPU runs one task, so a switch in whose switch out was lost makes no run. */
        uint32_t *in =
            id_map_at(&running, change->cpu == NO_ID ? id_pair(NO_ID, change->tid) : change->cpu);
        if (*in != NO_ID && switches->items[*in].tid == change->tid)
            add_run(builder, source, &switches->items[*in], change->time);
        *in = change->is_out ? NO_ID : i;
    }
    id_map_free(&running);
}

static int largest_first(const void *left, const void *right)
{
    const struct cpu_share *a = left;
    const struct cpu_share *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time)
           : a->tid != b->tid ? COMPARE(a->tid, b->tid)
           : a->pid != b->pid ? COMPARE(a->pid, b->pid)
                              : strcmp(a->task, b->task);
}

void timeline_sum_shares(struct profile *profile)
{
    TABLE(struct cpu_share) shares = {0};
    vec_each(run, &profile->runs) {
        const struct context *context = &profile->contexts.items[run->context];
        struct cpu_share share = {context->task, context->pid, context->tid, 0, 0};
        uint32_t id = table_intern(&shares, &share, offsetof(struct cpu_share, time));
        shares.items[id].time += run->end - run->start;
        shares.items[id].run_count++;
    }
    vec_append(&profile->shares, shares.items, shares.count);
    vec_sort(&profile->shares, largest_first);
    table_free(&shares);
}
