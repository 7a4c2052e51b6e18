/*
 * A stopped thread shows where it is, but it may only just have woken there, or been let go from an
 * earlier stop. So a stop is a sample only if the thread was at work when the timer struck.
 */
#include "base/hash.h"
#include "record/clock.h"
#include "record/linux/kernel_files.h"
#include "record/linux/rings.h"
#include "record/linux/sampling.h"
#include "record/linux/snapshot.h"
#include "record/run/cpu_ledger.h"
#include "record/run/sampler.h"
#include "record/run/tracee.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    USUAL_FREQUENCY = 499,
    SHORTEST_PERIOD_NS = 100000,
    /* Unless a rate is asked for, the first ticks come faster, or a short run would have too few.
     */
    HURRIED_TICKS = 4000,
    HURRY_FACTOR = 4,
    /* Past this, the maps that were sent are forgotten, and those still in use are sent again. */
    MOST_REMEMBERED_MAPS = 1 << 14,
    /* For the timer to get going once it has a CPU, or to hear of a stop. */
    LATENCY_NS = 50000,
    /* What a thread spends in the kernel on getting away from a stop. */
    RESUMING_NS = 50000,
};

struct thread {
    uint32_t pid, tid;
    struct cpu_account account;
    struct schedule seen;  /* when it was last asleep, stopped, or asked to stop */
    uint64_t resumed_ns;   /* its CPU time at its last stop for anything but a sample */
    int64_t sleeps;        /* its voluntary switches, at its last interruption */
    uint64_t interrupt_ns; /* when the timer struck, if it has been asked to stop; else 0 */
    bool shares_cpu;       /* with the timer and no other thread, at that time */
    bool is_asleep;
    uint64_t name_hash;
};

struct timer {
    struct sampler sampler; /* first, so that its functions can find the rest */
    struct record_sink map_filter;
    const struct scope *scope;
    const struct measure_options *options;
    written_event_list written;
    uint64_t period_ns, tick_ns, due_ns;
    uint32_t hurried_ticks; /* that are still to come */
    struct cpu_ledger ledger;

    VEC(struct thread) threads;
    /* By pid: a hash of its size when its maps were last read, and one of when it began. */
    struct id_map size_at_snapshot, birth;
    struct id_map sent_maps;
    struct out made;
};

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

/*
 * A thread that was queued in the middle of its own code had been preempted there, which is as
 * good as a tick. One that was queued in a system call may have woken there, or have woken another,
 * so it counts only if it was the timer that took its CPU.
 */
static bool was_at_work(struct thread *thread, const struct schedule *now, uint64_t pc,
                        uint64_t stop_ns)
{
    int64_t sleeps = task_status_number(thread->tid, "voluntary_ctxt_switches", 0);
    bool has_slept = sleeps > thread->sleeps + 1; /* this stop is one */
    thread->sleeps = sleeps;
    if (!now->turns || !tracee_is_in_system_call(thread->tid, pc))
        return true;
    if (now->cpu_ns - thread->resumed_ns < RESUMING_NS)
        return false;
    if (now->turns == thread->seen.turns)
        return true;
    uint64_t queued_since = stop_ns - (now->queued_ns - thread->seen.queued_ns);
    return thread->shares_cpu && !has_slept && queued_since + LATENCY_NS >= thread->interrupt_ns &&
           queued_since <= thread->interrupt_ns + LATENCY_NS;
}

static void take_sample(struct timer *timer, struct thread *thread, const struct schedule *now)
{
    uint64_t stop_ns = record_clock_ns();
    struct task_stat stat;
    if (!task_read_stat(thread->tid, &stat))
        return;
    struct made_sample sample = {.origin = observe(timer, thread, &stat),
                                 .has_chain = timer->options->call_graph != CALL_GRAPH_NONE};
    sample.origin.id = made_event_id(0);
    uint64_t registers[TRACEE_REGISTER_COUNT];
    if (tracee_read_registers(thread->tid, registers))
        live_locate_task(timer->sampler.live, UNWIND_REGISTERS, registers, &sample);
    if (!was_at_work(thread, now, sample.ip, stop_ns))
        return;
    sample.period = now->turns ? cpu_ledger_charge(&timer->ledger, &thread->account, now->cpu_ns,
                                                   timer->tick_ns)
                               : timer->tick_ns;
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

static void remove_thread(struct timer *timer, uint32_t tid, uint64_t cpu_ns)
{
    struct thread *thread = find_thread(timer, tid);
    if (!thread)
        return;
    end_sleep(timer, thread);
    cpu_ledger_settle(&timer->ledger, &thread->account, cpu_ns);
    history_exit(&live_recording(timer->sampler.live)->history, record_clock_ns(), tid);
    *thread = timer->threads.items[--timer->threads.count];
}

static void visit(struct timer *timer, struct thread *thread, uint64_t tick_ns)
{
    if (thread->interrupt_ns)
        return;
    struct schedule now = tracee_schedule(thread->tid);
    /* One that has not run since it slept or was stopped would be blamed for that place. */
    struct task_stat stat;
    if ((now.turns && now.turns == thread->seen.turns) || !task_read_stat(thread->tid, &stat))
        return;
    end_sleep(timer, thread);
    if (stat.state == 'R' && tracee_interrupt(thread->tid)) {
        thread->seen = now;
        thread->interrupt_ns = tick_ns;
        thread->shares_cpu = (int)stat.cpu == sched_getcpu();
    } else if (task_is_waiting(&stat)) {
        thread->seen = now;
        thread->is_asleep = true;
        if (timer->options->wants_switches) {
            struct record_origin origin = observe(timer, thread, &stat);
            send_switch(timer, &origin, true);
        }
    }
}

/* If several threads are waiting for the timer's CPU, nothing tells which of them had it. */
static void visit_all(struct timer *timer, uint64_t tick_ns)
{
    size_t waiting = 0;
    vec_each(thread, &timer->threads) {
        visit(timer, thread, tick_ns);
        waiting += thread->interrupt_ns && thread->shares_cpu;
    }
    vec_each(thread, &timer->threads)
        thread->shares_cpu &= waiting == 1;
}

static void handle_exec(struct timer *timer, const struct tracee_change *change)
{
    /* The thread that called exec lives on under the id of its process. */
    const struct thread *former = find_thread(timer, change->former_tid);
    struct thread *leader = find_thread(timer, change->tid);
    if (former && leader && former != leader) {
        leader->account.counted_ns = former->account.counted_ns;
        remove_thread(timer, change->former_tid, 0);
    }
    struct task_stat stat;
    task_read_stat(change->tid, &stat);
    struct record_origin origin = {change->tid, change->tid, record_clock_ns(), stat.cpu, 0, 0};
    snapshot_name(&origin, stat.name, true, live_sink(timer->sampler.live));
    forget_maps(timer, change->tid);
}

static void handle_change(struct timer *timer, const struct tracee_change *change)
{
    if (change->kind == TRACEE_ENDED) {
        remove_thread(timer, change->tid, change->schedule.cpu_ns);
        return;
    }
    if (change->kind == TRACEE_EXECUTED)
        handle_exec(timer, change);
    struct thread *thread = find_thread(timer, change->tid);
    if (!thread)
        thread = add_thread(timer, change->tid);
    end_sleep(timer, thread);
    if (change->kind == TRACEE_EXECUTED) {
        /* What the old program used must not go to the new one's code. */
        cpu_ledger_settle(&timer->ledger, &thread->account, change->schedule.cpu_ns);
    } else if (change->kind == TRACEE_INTERRUPTED && thread->interrupt_ns) {
        take_sample(timer, thread, &change->schedule);
    }
    if (change->kind != TRACEE_INTERRUPTED || !thread->interrupt_ns)
        thread->resumed_ns = change->schedule.cpu_ns;
    thread->interrupt_ns = 0; /* any stop cancels the one that was asked for */
    thread->seen = change->schedule;
    tracee_resume(change);
}

/*
 * The period varies by a quarter, so as not to keep step with a loop. It does not count from a late
 * tick, which the program's own doings may have timed.
 */
static void plan_tick(struct timer *timer, uint64_t now)
{
    timer->tick_ns = timer->period_ns / (timer->hurried_ticks ? HURRY_FACTOR : 1);
    timer->hurried_ticks -= timer->hurried_ticks > 0;
    uint64_t interval = timer->tick_ns * 3 / 4 + hash_word(now) % (timer->tick_ns / 2);
    timer->due_ns = now + interval - (now - timer->due_ns) % interval;
}

/* The tick comes first, or it would tend to find the threads that have just been let go. */
static uint64_t step(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    uint64_t now = record_clock_ns();
    if (now >= timer->due_ns) {
        visit_all(timer, now);
        plan_tick(timer, now);
    }
    struct tracee_change change;
    for (size_t i = 0; i <= timer->threads.count && tracee_next(timer->scope->child, &change); i++)
        handle_change(timer, &change);
    return timer->due_ns - MIN(record_clock_ns(), timer->due_ns);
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
    if (!options.period && !options.frequency) {
        options.frequency = USUAL_FREQUENCY;
        timer->hurried_ticks = HURRIED_TICKS;
    }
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
                add_thread(timer, *tid)->account.counted_ns = tracee_schedule(*tid).cpu_ns;
            error_free(error);
        }
        if (!scope_refresh(scope))
            break;
    }
    return NULL;
}

/* Since Linux 6.12, such a thread gets a busy CPU as soon as it wakes. Older kernels ignore this.
 */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) != 0 || attr.policy != SCHED_OTHER)
        return;
    attr.slice_ns = SHORTEST_PERIOD_NS;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void start(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    ask_for_short_slices();
    timer->due_ns = record_clock_ns();
    plan_tick(timer, timer->due_ns);
}

static void let_go(struct timer *timer)
{
    vec_each(thread, &timer->threads)
        tracee_detach(thread->tid);
    vec_free(&timer->threads);
}

static bool stop(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    vec_each(thread, &timer->threads) {
        uint64_t cpu_ns = MAX(tracee_schedule(thread->tid).cpu_ns, thread->seen.cpu_ns);
        cpu_ledger_settle(&timer->ledger, &thread->account, cpu_ns);
    }
    let_go(timer);
    cpu_ledger_tell_of_unseen(&timer->ledger, timer->tick_ns);
    return false;
}

static void close_timer(struct sampler *sampler)
{
    struct timer *timer = (struct timer *)sampler;
    let_go(timer);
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
