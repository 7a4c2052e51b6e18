#include "read/stream/publish.h"

#include "los_perf.h"
#include "read/board_names.h"

#define NS_PER_SECOND 1000000000U

enum {
    NS_BETWEEN_BOOTS = 1000000,
    /* With fewer ticks in a sample, rounding could hide half of its cost. */
    LEAST_TICKS_PER_SAMPLE = 2,
};

const struct stream_target *stream_run_target(const struct stream_index *index,
                                              const struct stream_run *run)
{
    return run->target.is_known ? &run->target : &index->boots.items[run->boot].target;
}

uint64_t stream_ticks_to_time(const struct stream_target *target, uint64_t ticks)
{
    uint64_t rate = target->clock_rate;
    /* One division does for the first 18 billion ticks. */
    if (rate && ticks <= UINT64_MAX / NS_PER_SECOND)
        return ticks * NS_PER_SECOND / rate;
    return rate ? ticks / rate * NS_PER_SECOND + ticks % rate * NS_PER_SECOND / rate : ticks;
}

bool stream_clock_is_dead(const struct stream_index *index, const struct stream_run *run)
{
    if (run->first_ticks != run->last_ticks || run->samples < 2)
        return false;
    const struct stream_target *target = stream_run_target(index, run);
    uint64_t due = run->timer_microseconds * 1000 / MAX(target->cores, 1);
    return run->last_ticks == 0 || due > stream_ticks_to_time(target, 4);
}

bool stream_clock_is_usable(const struct stream_index *index, const struct stream_run *run)
{
    return stream_run_target(index, run)->clock_rate && !stream_clock_is_dead(index, run);
}

uint64_t stream_time(const struct stream_index *index, const struct stream_run *run, uint64_t ticks)
{
    return index->boots.items[run->boot].start +
           stream_ticks_to_time(stream_run_target(index, run), ticks);
}

static void publish_boots(struct stream_index *index)
{
    struct recording *recording = index->recording;
    if (index->published_boots == index->boots.count)
        return;
    vec_each(run, &index->runs) {
        uint64_t *length = &index->boots.items[run->boot].length;
        *length =
            MAX(*length, stream_ticks_to_time(stream_run_target(index, run), run->last_ticks));
    }
    for (size_t id = index->published_boots; id < index->boots.count; id++) {
        struct stream_boot *boot = &index->boots.items[id];
        if (id)
            boot->start = boot[-1].start + boot[-1].length + NS_BETWEEN_BOOTS;
        history_map_firmware(&recording->history, boot->start, &boot->target.build_id);
        if (recording->machine.arch == ARCH_UNKNOWN)
            recording->machine.arch = boot->target.arch;
        uint32_t cores = MIN(boot->target.cores, UINT8_MAX + 1U);
        recording->machine.cpu_count = MAX(recording->machine.cpu_count, cores);
    }
    index->published_boots = index->boots.count;
}

static void publish_event(struct recording *recording, struct stream_event *event)
{
    struct event about = board_event(event->type, event->id);
    if (event->index == BAREPERF_STREAM_EVENT_BLOCK)
        about.kind = EVENT_BLOCK;
    about.name = event->name;
    if (!about.name)
        about.name = names_format(&recording->history.names, "event-%u", event->index);
    about.is_auxiliary |= !event->is_sampled && !event->samples;
    event->published = recording_add_event(recording, about);
}

static void publish_events(struct stream_index *index)
{
    struct recording *recording = index->recording;
    /* The stacks of waits come last, so that no view takes them for what was asked for. */
    for (int are_blocks = 0; are_blocks <= 1; are_blocks++) {
        for (size_t id = index->published_events; id < index->events.count; id++) {
            if ((index->events.items[id].index == BAREPERF_STREAM_EVENT_BLOCK) == are_blocks)
                publish_event(recording, &index->events.items[id]);
        }
    }
    index->published_events = index->events.count;
    vec_each(count, &index->counts) {
        const struct stream_event *event = &index->events.items[count->event];
        count->value *= event->type == PERF_EVENT_TYPE_TIMED ? event->period : event->scale;
        count->event = event->published;
        vec_push(&recording->counts, *count);
    }
    index->counts.count = 0;
}

static int compare_changes(const void *left, const void *right)
{
    const struct stream_change *a = left;
    const struct stream_change *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* The first name or mapping also holds for the boot's earlier samples. */
static void publish_change(struct stream_index *index, const struct stream_change *change)
{
    struct history *history = &index->recording->history;
    uint32_t boot = index->runs.items[change->run].boot;
    uint64_t boot_start = index->boots.items[boot].start;
    if (change->task.name) {
        struct stream_task *task = stream_index_task(index, boot, change->id);
        history_describe_task(history, task->is_named ? change->time : boot_start, change->id,
                              change->task);
        task->is_named = true;
        return;
    }
    uint32_t *process = id_map_at(&index->processes, id_pair(boot, change->id));
    if (*process == NO_ID)
        history_exec(history, boot_start, change->id);
    *process = change->id;
    bool replaces =
        history_locate(history, MODE_USER, change->id, change->mapping.start, change->time) ||
        history_locate(history, MODE_USER, change->id, change->mapping.end - 1, change->time);
    history_map(history, replaces ? change->time : boot_start, change->id, change->mapping);
}

static void name_nameless_tasks(struct stream_index *index, uint32_t last_boot)
{
    struct history *history = &index->recording->history;
    for (; index->published_tasks < index->tasks.count; index->published_tasks++) {
        const struct stream_task *task = &index->tasks.items[index->published_tasks];
        if (task->boot > last_boot)
            break;
        const struct stream_boot *boot = &index->boots.items[task->boot];
        if (!task->is_named && task->tid != NO_ID)
            history_describe_task(
                history, boot->start, task->tid,
                (struct task){board_task_name(&history->names, task->tid), TASK_THREAD});
    }
}

static void publish_cost(struct stream_index *index)
{
    struct sampling_cost total = {0};
    vec_each(cost, &index->costs) {
        const struct stream_run *run = &index->runs.items[cost->run];
        const struct stream_target *target = stream_run_target(index, run);
        if (!run->samples)
            continue;
        /* A core that has had no sample rightly says 0, so the others judge the clock. */
        total.is_too_fine |= !stream_clock_is_usable(index, run) ||
                             run->spent_ticks < LEAST_TICKS_PER_SAMPLE * run->samples_at_cost;
        total.elapsed_ns += stream_ticks_to_time(target, cost->elapsed);
        total.spent_ns += stream_ticks_to_time(target, cost->spent);
        total.longest_ns = MAX(total.longest_ns, stream_ticks_to_time(target, cost->longest));
        total.halts += cost->halts;
    }
    total.is_emulated = index->recording->observer == BAREPERF_OBSERVER_EMULATOR;
    index->recording->cost = total.is_too_fine ? (struct sampling_cost){.is_too_fine = true}
                             : total.spent_ns  ? total
                                               : (struct sampling_cost){0};
}

void stream_publish(struct stream_index *index)
{
    publish_boots(index);
    publish_events(index);
    vec_each(change, &index->changes) {
        change->time =
            stream_time(index, &index->runs.items[change->run], change->ticks) + change->nudge;
    }
    vec_sort(&index->changes, compare_changes);
    vec_each(change, &index->changes) {
        /* The history takes its changes in order of time, so earlier boots are finished first. */
        uint32_t boot = index->runs.items[change->run].boot;
        if (boot)
            name_nameless_tasks(index, boot - 1);
        publish_change(index, change);
    }
    index->changes.count = 0;
    name_nameless_tasks(index, UINT32_MAX);
    index->recording->lost = stream_tally_lost(&index->tally);
    index->recording->overwritten = index->tally.overwritten;
    publish_cost(index);
}
