#include "base/hash.h"
#include "record/clock.h"
#include "record/linux/kernel_files.h"
#include "record/linux/rings.h"
#include "record/linux/sampling.h"
#include "record/linux/snapshot.h"
#include "record/run/sampler.h"
#include "record/run/tracee.h"

#include <unistd.h>

enum {
    USUAL_FREQUENCY = 499,
    SHORTEST_PERIOD_NS = 100000,
    /* Past this, the maps that were sent are forgotten, and those still in use are sent again. */
    MOST_REMEMBERED_MAPS = 1 << 14,
};

struct thread {
    uint32_t pid, tid;
    uint64_t cpu_ns; /* at its last sample */
    uint64_t turns;  /* on a CPU, when it was last seen asleep */
    bool is_asleep;
    bool is_interrupted;
    uint64_t name_hash;
};

struct timer {
    struct sampler sampler; /* first, so that its functions can find the rest */
    struct record_sink map_filter;
    const struct scope *scope;
    const struct measure_options *options;
    written_event_list written;
    uint64_t period_ns, due_ns;

    VEC(struct thread) threads;
    /* By pid: a hash of its size when its maps were last read, and one of when it began. */
    struct id_map size_at_snapshot, birth;
    struct id_map sent_maps;
    struct out made;
};

struct schedule {
    bool is_known;
    uint64_t cpu_ns, turns;
};

static struct schedule read_schedule(uint32_t tid)
{
    char *text = kernel_text("/proc/%u/task/%u/schedstat", tid, tid);
    struct schedule schedule = {0};
    if (text) {
        char *next = text;
        schedule.cpu_ns = strtoull(next, &next, 10);
        strtoull(next, &next, 10); /* time spent queueing */
        schedule.turns = strtoull(next, &next, 10);
        schedule.is_known = schedule.turns > 0;
    }
    free(text);
    return schedule;
}

static struct thread *find_thread(struct timer *timer, uint32_t tid)
{
    vec_each(thread, &timer->threads) {
        if (thread->tid == tid)
            return thread;
    }
    return NULL;
}

static void forget_all_maps(struct timer *timer)
{
    id_map_free(&timer->size_at_snapshot);
    id_map_free(&timer->birth);
    id_map_free(&timer->sent_maps);
}

/* Makes the next sample describe all of the process's maps. */
static void forget_maps(struct timer *timer, uint32_t pid)
{
    if (timer->sent_maps.count + timer->birth.count > MOST_REMEMBERED_MAPS)
        forget_all_maps(timer);
    *id_map_at(&timer->size_at_snapshot, pid) = NO_ID;
    *id_map_at(&timer->birth, pid) = (uint32_t)hash_word(record_clock_ns());
}

static struct thread *add_thread(struct timer *timer, uint32_t tid)
{
    struct thread *thread = vec_add(&timer->threads);
    thread->tid = tid;
    thread->pid = (uint32_t)task_status_number(tid, "Tgid", tid);
    thread->cpu_ns = read_schedule(tid).cpu_ns;
    if (thread->pid == tid)
        forget_maps(timer, tid);
    return thread;
}

static void pass_new_map(struct record_sink *sink, const struct perf_event_header *record)
{
    struct timer *timer = (struct timer *)((char *)sink - offsetof(struct timer, map_filter));
    uint32_t birth = id_map_get(&timer->birth, ((const struct mmap2_record *)record)->pid);
    uint64_t key = hash_bytes(record, record->size - sizeof(struct record_origin));
    uint32_t *sent_in = id_map_at(&timer->sent_maps, key);
    if (*sent_in != (birth & INT32_MAX))
        live_sink(timer->sampler.live)->take(live_sink(timer->sampler.live), record);
    *sent_in = birth & INT32_MAX;
}

/* Nothing tells of a new name or map, so look for signs of one before each sample. */
static struct record_origin observe(struct timer *timer, struct thread *thread,
                                    const struct task_stat *stat)
{
    struct record_origin origin = {
        .pid = thread->pid, .tid = thread->tid, .time = record_clock_ns(), .cpu = stat->cpu};
    uint64_t name_hash = hash_bytes(stat->name, strlen(stat->name));
    if (name_hash != thread->name_hash)
        snapshot_name(&origin, stat->name, false, live_sink(timer->sampler.live));
    thread->name_hash = name_hash;
    uint32_t size_hash = (uint32_t)hash_word(stat->mapped_bytes) & INT32_MAX;
    if (size_hash != id_map_get(&timer->size_at_snapshot, thread->pid))
        snapshot_maps(thread->pid, origin.time, false, &timer->map_filter);
    *id_map_at(&timer->size_at_snapshot, thread->pid) = size_hash;
    return origin;
}

static void take_sample(struct timer *timer, struct thread *thread)
{
    struct schedule schedule = read_schedule(thread->tid);
    struct task_stat stat;
    if (!task_read_stat(thread->tid, &stat))
        return;
    struct made_sample sample = {.origin = observe(timer, thread, &stat),
                                 .has_chain = timer->options->call_graph != CALL_GRAPH_NONE,
                                 .period = schedule.is_known ? schedule.cpu_ns - thread->cpu_ns
                                                             : timer->period_ns};
    sample.origin.id = made_event_id(0);
    thread->cpu_ns = schedule.cpu_ns;
    uint64_t registers[TRACEE_REGISTER_COUNT];
    if (tracee_read_registers(thread->tid, registers))
        live_locate_task(timer->sampler.live, UNWIND_REGISTERS, registers, &sample);
    if (sample.period)
        record_send_sample(&timer->made, &sample, live_sink(timer->sampler.live));
}

static void send_switch(struct timer *timer, const struct record_origin *origin, bool is_out)
{
    record_begin(&timer->made, PERF_RECORD_SWITCH, is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0);
    record_send(&timer->made, origin, live_sink(timer->sampler.live));
}

static void end_sleep(struct timer *timer, struct thread *thread)
{
    if (thread->is_asleep && timer->options->wants_switches)
        send_switch(timer,
                    &(struct record_origin){thread->pid, thread->tid, record_clock_ns(), 0, 0, 0},
                    false);
    thread->is_asleep = false;
}

static void remove_thread(struct timer *timer, uint32_t tid)
{
    struct thread *thread = find_thread(timer, tid);
    if (!thread)
        return;
    end_sleep(timer, thread);
    history_exit(&live_recording(timer->sampler.live)->history, record_clock_ns(), tid);
    *thread = timer->threads.items[--timer->threads.count];
}

static void visit(struct timer *timer, struct thread *thread)
{
    uint64_t turns = read_schedule(thread->tid).turns;
    /* One that has woken but not yet run would be blamed for the place where it slept. */
    if (thread->is_interrupted || (thread->is_asleep && turns && turns == thread->turns))
        return;
    struct task_stat stat;
    if (!task_read_stat(thread->tid, &stat))
        return;
    end_sleep(timer, thread);
    if (stat.state == 'R') {
        thread->is_interrupted = tracee_interrupt(thread->tid);
    } else if (task_is_waiting(&stat)) {
        thread->is_asleep = true;
        thread->turns = turns;
        if (timer->options->wants_switches) {
            struct record_origin origin = observe(timer, thread, &stat);
            send_switch(timer, &origin, true);
        }
    }
}

static void handle_exec(struct timer *timer, const struct tracee_change *change)
{
    if (change->former_tid != change->tid)
        remove_thread(timer, change->former_tid);
    struct task_stat stat;
    task_read_stat(change->tid, &stat);
    struct record_origin origin = {change->tid, change->tid, record_clock_ns(), stat.cpu, 0, 0};
    snapshot_name(&origin, stat.name, true, live_sink(timer->sampler.live));
    forget_maps(timer, change->tid);
}

static void handle_change(struct timer *timer, const struct tracee_change *change)
{
    if (change->kind == TRACEE_ENDED) {
        remove_thread(timer, change->tid);
        return;
    }
    if (change->kind == TRACEE_EXECUTED)
        handle_exec(timer, change);
    struct thread *thread = find_thread(timer, change->tid);
    if (!thread)
        thread = add_thread(timer, change->tid);
    end_sleep(timer, thread);
    if (change->kind == TRACEE_EXECUTED)
        thread->cpu_ns = read_schedule(thread->tid).cpu_ns;
    else if (thread->is_interrupted)
        take_sample(timer, thread);
    thread->is_interrupted = false; /* any stop takes the place of the one that was asked for */
    tracee_resume(change);
}

static uint64_t step(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    struct tracee_change change;
    for (size_t i = 0; i <= timer->threads.count && tracee_next(timer->scope->child, &change); i++)
        handle_change(timer, &change);
    uint64_t now = record_clock_ns();
    if (now >= timer->due_ns) {
        vec_each(thread, &timer->threads)
            visit(timer, thread);
        /* The period varies by a quarter, so as not to keep step with a loop. */
        timer->due_ns = now + timer->period_ns * 3 / 4 + hash_word(now) % (timer->period_ns / 2);
    }
    return timer->due_ns - now;
}

static struct error *choose_period(struct timer *timer, event_list *events)
{
    struct linux_event *clock = &events->items[0];
    vec_each(event, events) {
        if (event == clock ? !event_is_clock(event) : !event->is_injected)
            return error_usage("the timer samples one clock and nothing else, so not %s",
                               event->name);
    }
    if (!timer->scope->tids.count || scope_omits_cpus(timer->scope))
        return error_usage("the timer samples tasks, so it needs a command, -P or -t, and no -a");
    struct measure_options options = *timer->options;
    if (!options.period && !options.frequency)
        options.frequency = USUAL_FREQUENCY;
    TRY(sampling_choose_rate(clock, &options));
    uint64_t period_ns =
        clock->attr.freq ? NS_PER_SECOND / clock->attr.sample_freq : clock->attr.sample_period;
    timer->period_ns = MAX(period_ns, SHORTEST_PERIOD_NS);

    vec_each(event, events) {
        rings_prepare_attr(&event->attr);
        event->attr.sample_type =
            MADE_SAMPLE_FIELDS | (options.call_graph ? PERF_SAMPLE_CALLCHAIN : 0);
        event->attr.exclude_kernel = true;
        struct written_event *written = vec_add(&timer->written);
        *written = (struct written_event){.name = event->name, .attr = event->attr};
        vec_push(&written->ids, made_event_id(timer->written.count - 1));
    }
    return NULL;
}

/*
 * Whether a failure to attach loses nothing. A thread that an attached one has made meanwhile is
 * attached already, and will report itself.
 */
static bool needs_no_attaching(uint32_t tid)
{
    struct task_stat stat;
    return task_status_number(tid, "TracerPid", 0) == gettid() || !task_read_stat(tid, &stat) ||
           task_has_exited(&stat);
}

static struct error *attach(struct timer *timer, struct scope *scope)
{
    for (int attempt = 0; attempt < MAX_ATTACH_ATTEMPTS; attempt++) {
        vec_each(tid, &scope->tids) {
            if (find_thread(timer, *tid))
                continue;
            struct error *error = tracee_attach(*tid, scope->inherits);
            bool is_last_chance = !timer->threads.count && tid == vec_last(&scope->tids);
            if (error && (is_last_chance || !needs_no_attaching(*tid)))
                return error;
            if (!error)
                add_thread(timer, *tid);
            error_free(error);
        }
        if (!scope_refresh(scope))
            break;
    }
    return NULL;
}

static void start(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    timer->due_ns = record_clock_ns() + timer->period_ns;
}

/* Lets every thread go. */
static bool stop(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    vec_each(thread, &timer->threads)
        tracee_detach(thread->tid);
    vec_free(&timer->threads);
    return false;
}

static void close_timer(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    stop(sampler);
    written_events_free(&timer->written);
    forget_all_maps(timer);
    out_abandon(&timer->made);
    free(timer);
}

struct error *timer_sampler_open(event_list *events, struct scope *scope,
                                 const struct measure_options *options, struct sampler **result)
{
    struct timer *timer = mem_new(struct timer);
    *timer = (struct timer){.sampler = {&timer->written, -1, NULL, start, step, stop, close_timer},
                            .map_filter.take = pass_new_map,
                            .scope = scope,
                            .options = options};
    struct error *error = choose_period(timer, events);
    if (!error)
        error = attach(timer, scope);
    if (error)
        close_timer(&timer->sampler);
    *result = error ? NULL : &timer->sampler;
    return error;
}
