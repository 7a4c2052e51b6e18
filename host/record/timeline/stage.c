#include "record/timeline/stage.h"

#include "base/notice.h"
#include "record/linux/kernel_files.h"
#include "record/linux/snapshot.h"
#include "record/timeline/scheduler.h"
#include "record/timeline/span_reader.h"
#include "record/timeline/span_ring.h"
#include "record/timeline/span_switches.h"

#include <inttypes.h>

/* A new thread often sets its priority, and an old one seldom does. */
#define FIRST_PRIORITY_INTERVAL_NS NS_PER_MS
#define LAST_PRIORITY_INTERVAL_NS (128 * NS_PER_MS)

struct timeline_stage {
    struct record_sink sink;
    struct wait_observer observer;
    struct off_cpu *off_cpu;
    const struct workload *workload;
    char *setting, *lacks;

    struct timeline_tasks tasks;
    struct entries entries;
    struct scheduler *scheduler; /* or NULL */
    struct span_reader spans;
    struct span_switches switches;
    id_list unsettled;      /* tasks of whose wait something is yet to be seen or told */
    id_list priorities_due; /* tasks, if there is no scheduler */
};

static void read_priority(struct timeline_stage *stage, uint32_t tid)
{
    struct task_stat stat;
    if (!stage->scheduler && task_read_stat(tid, &stat) && !task_has_exited(&stat))
        task_tell_priority(timeline_task(&stage->tasks, tid), &stage->entries, record_clock_ns(),
                           stat.priority);
}

static void tell_cause(struct timeline_stage *stage, const struct timeline_task *task)
{
    const struct wait_cause *cause = &task->cause;
    struct entries *entries = &stage->entries;
    entries_add(
        entries, task_id_of(task), cause->call ? TIMELINE_WAIT_IN_CALL : TIMELINE_WAIT_AT_ADDRESS,
        task->block_time, cause->kind,
        cause->call ? entries_name(entries, cause->call, strlen(cause->call)) : cause->address);
}

/* Tells what was seen of a wait that is now known to have lasted until `time`. */
static void settle(struct timeline_stage *stage, struct timeline_task *task, uint64_t time)
{
    if (task->cause_time && task->cause_time <= time) {
        tell_cause(stage, task);
        task->cause_time = 0;
    }
    /* From the wake-up on, the mutex may be anyone's. */
    time = task->ready_time ? MIN(time, task->ready_time) : time;
    if (task->holder_time && task->holder_time <= time) {
        entries_add(&stage->entries, (struct task_id){task->pid, task->holder}, TIMELINE_HOLDER,
                    task->holder_time, task->cause.address, 0);
        task->holder_time = 0;
    }
}

static void forget_wait(struct timeline_task *task)
{
    task->block_time = task->cause_time = task->holder_time = 0;
    task->cause.holder_place = HOLDER_NOWHERE;
}

/* The timer may not have met the thread yet. */
static bool is_thread_of(struct timeline_stage *stage, uint32_t tid, uint32_t pid)
{
    return timeline_task(&stage->tasks, tid)->pid == pid ||
           task_status_number(tid, "Tgid", -1) == pid;
}

/* Only a thread of the same process is believed. Between two holders, a mutex names none. */
static void look_for_holder(struct timeline_stage *stage, uint32_t tid)
{
    struct timeline_task waiter = *timeline_task(&stage->tasks, tid);
    uint32_t holder = wait_cause_read_holder(&waiter.cause, tid);
    uint64_t time = record_clock_ns();
    bool is_believed = holder && is_thread_of(stage, holder, waiter.pid);
    struct timeline_task *task = timeline_task(&stage->tasks, tid);
    task->cause.holder_place = HOLDER_NOWHERE;
    if (!is_believed)
        return;
    task->holder = holder;
    task->holder_time = time;
    read_priority(stage, holder);
}

static bool is_unsettled(const struct timeline_task *task)
{
    return task->cause_time || task->holder_time || task->cause.holder_place != HOLDER_NOWHERE;
}

static void take_wait(struct wait_observer *observer, const struct task_wait *wait,
                      uint64_t look_time)
{
    struct timeline_stage *stage =
        (struct timeline_stage *)((char *)observer - offsetof(struct timeline_stage, observer));
    struct timeline_task *task = timeline_task(&stage->tasks, wait->tid);
    if (task->block_time != wait->start.time) /* it began before the recording */
        return;
    task->cause = wait_cause_of(wait, &stage->off_cpu->names);
    task->cause_time = look_time;
    if (!look_time)
        tell_cause(stage, task);
    if (is_unsettled(task) && !task->is_listed) {
        task->is_listed = true;
        vec_push(&stage->unsettled, task->tid);
    }
    /* The task was waiting a moment ago, so now is the best time. */
    if (look_time && task->cause.holder_place != HOLDER_NOWHERE)
        look_for_holder(stage, wait->tid);
}

static void take_switch(struct timeline_stage *stage, const struct perf_event_header *record)
{
    const struct record_origin *origin = record_origin(record);
    if (origin->tid == 0 || origin->tid == NO_ID)
        return;
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = is_out && record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (stage->scheduler)
        scheduler_take_switch(stage->scheduler, origin, is_out);
    struct timeline_task *task = timeline_task(&stage->tasks, origin->tid);
    if (!is_out)
        settle(stage, task, origin->time);
    forget_wait(task);
    task->pid = origin->pid;
    task->is_running = !is_out;
    task->ready_time = is_preempted ? origin->time : 0;
    task->block_time = is_out && !is_preempted ? origin->time : 0;
    if (!stage->scheduler && origin->time >= task->priority_due) {
        task->priority_interval = MIN(MAX(2 * task->priority_interval, FIRST_PRIORITY_INTERVAL_NS),
                                      LAST_PRIORITY_INTERVAL_NS);
        task->priority_due = origin->time + task->priority_interval;
        vec_push(&stage->priorities_due, task->tid);
    }
}

static struct timeline_task *renew_task(struct timeline_stage *stage, uint32_t pid, uint32_t tid)
{
    struct timeline_task *task = timeline_task(&stage->tasks, tid);
    *task = (struct timeline_task){
        .tid = tid, .pid = pid, .is_measured = true, .is_listed = task->is_listed};
    return task;
}

static void take_fork(struct timeline_stage *stage, const struct fork_record *fork)
{
    if (!stage->workload->scope.inherits && !stage->tasks.measures_all)
        return;
    renew_task(stage, fork->pid, fork->tid);
    if (stage->scheduler)
        scheduler_take_fork(stage->scheduler, fork);
}

static void take_name(struct timeline_stage *stage, const struct perf_event_header *record)
{
    /* Its origin is the task that gave the name. */
    const struct task_id *named = (const struct task_id *)(record + 1);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        renew_task(stage, named->pid, named->tid)->is_running = true;
    else
        timeline_task(&stage->tasks, named->tid)->pid = named->pid;
}

/* The switch that would have ended a wait may be among the lost. */
static void take_loss(struct timeline_stage *stage)
{
    vec_each(task, &stage->tasks.table) {
        forget_wait(task);
        task->ready_time = 0;
        task->is_running = task->was_woken_early = false;
    }
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct timeline_stage *stage = (struct timeline_stage *)sink;
    if (record->type == PERF_RECORD_SAMPLE && stage->scheduler) {
        uint64_t id = ((const struct sample_head *)record)->id;
        if (scheduler_take_sample(stage->scheduler, live_event(stage->off_cpu->live, id), record))
            return;
    } else if (record_is_switch(record)) {
        take_switch(stage, record);
    } else if (record->type == PERF_RECORD_FORK) {
        take_fork(stage, (const struct fork_record *)record);
    } else if (record->type == PERF_RECORD_COMM) {
        take_name(stage, record);
    } else if (record->type == PERF_RECORD_MMAP2) {
        span_switches_take_map(&stage->switches, (const struct mmap2_record *)record);
    } else if (record->type == PERF_RECORD_LOST) {
        take_loss(stage);
    }
    stage->off_cpu->sink.take(&stage->off_cpu->sink, record);
}

/* `refusal` is why the scheduler cannot be traced, or NULL. */
static char *describe_lacks(const struct measure_options *options, bool samples_switches,
                            const struct error *refusal)
{
    if (options->uses_timer)
        return mem_string("on a timer, spans are exact, but the timeline has waits only to the "
                          "nearest tick, counts preempted time as running, and lacks wake-ups "
                          "and kernel frames");
    if (samples_switches && !kernel_text_address())
        return mem_format("the timeline lacks %skernel frames, and perhaps the object of a wait "
                          "under 4 ms, since the kernel hides its symbols; record as root, with "
                          "kernel.kptr_restrict below 2",
                          refusal ? "wake-ups, wakers, other programs' runs, " : "");
    if (!refusal)
        return NULL;
    const char *more = samples_switches ? ""
                                        : ", kernel frames, and perhaps the stack and object of a "
                                          "wait under 2 ms";
    return mem_format("the timeline lacks wake-ups, wakers, other programs' runs%s; %s", more,
                      geteuid() ? "record as root to get them" : refusal->message);
}

struct error *timeline_stage_new(event_list *events, struct workload *workload,
                                 struct timeline_stage **result)
{
    const struct measure_options *options = workload->options;
    struct timeline_stage *stage = *result = mem_new(struct timeline_stage);
    stage->sink.take = take_record;
    stage->observer.take = take_wait;
    stage->workload = workload;
    stage->spans.tasks = &stage->tasks;
    stage->spans.entries = &stage->entries;
    stage->switches.listener = &stage->spans.listener;
    if (options->cpus.count)
        return error_usage("--timeline cannot go with -C, since a task on another CPU would seem "
                           "to wait; use -a, or confine the program with taskset");
    TRY(shared_memory_listen(&stage->spans.listener));
    if (!measure_names_tasks(options)) {
        stage->setting = mem_format(SPAN_VARIABLE "=%s", stage->spans.listener.address);
        vec_push(&workload->environment, stage->setting);
        stage->switches.is_address_inherited = true;
    }

    off_cpu_keep_arguments(vec_last(events));
    bool samples_switches = !vec_last(events)->is_injected;
    struct error *refusal = options->uses_timer ? NULL
                                                : scheduler_new(events, &stage->tasks,
                                                                &stage->entries, &stage->scheduler);
    stage->lacks = describe_lacks(options, samples_switches, refusal);
    error_free(refusal);
    return NULL;
}

void timeline_stage_free(struct timeline_stage *stage)
{
    if (!stage)
        return;
    shared_memory_close(&stage->spans.listener);
    vec_free(&stage->switches.pending);
    scheduler_free(stage->scheduler);
    entries_free(&stage->entries);
    table_free(&stage->tasks.table);
    vec_free(&stage->unsettled);
    vec_free(&stage->priorities_due);
    free(stage->setting);
    free(stage->lacks);
    free(stage);
}

struct record_sink *timeline_stage_sink(struct timeline_stage *stage)
{
    return &stage->sink;
}

void timeline_stage_begin(struct timeline_stage *stage, struct off_cpu *off_cpu, uint64_t event_id)
{
    const struct scope *scope = &stage->workload->scope;
    stage->off_cpu = off_cpu;
    off_cpu->observer = &stage->observer;
    stage->entries.next = off_cpu->next;
    stage->entries.event_id = event_id;
    /* The timer does not say which tasks are new. */
    stage->tasks.measures_all =
        !scope->tids.count || (scope->inherits && stage->workload->options->uses_timer);
    /* Until its exec, the command's process is the recorder's. */
    vec_each(tid, &scope->tids)
        timeline_task(&stage->tasks, *tid)->is_measured |=
            !scope->starts_at_exec || !stage->scheduler;
    if (stage->lacks)
        entries_send_update(&stage->entries, PERF_UPDATE_TIMELINE_LACKS, stage->lacks,
                            strlen(stage->lacks) + 1);
}

static void settle_waits(struct timeline_stage *stage, uint64_t drain_time)
{
    vec_each(tid, &stage->unsettled) {
        struct timeline_task *task = timeline_task(&stage->tasks, *tid);
        settle(stage, task, drain_time);
        if (task->cause.holder_place != HOLDER_NOWHERE)
            look_for_holder(stage, *tid);
        task = timeline_task(&stage->tasks, *tid);
        task->is_listed = is_unsettled(task);
    }
    vec_keep(tid, &stage->unsettled, timeline_task(&stage->tasks, *tid)->is_listed);
}

void timeline_stage_step(struct timeline_stage *stage, uint64_t drain_time)
{
    settle_waits(stage, drain_time);
    vec_each(tid, &stage->priorities_due)
        read_priority(stage, *tid);
    stage->priorities_due.count = 0;
    span_switches_turn_on(&stage->switches);
    span_reader_drain(&stage->spans, drain_time);
    entries_flush(&stage->entries);
}

void timeline_stage_end(struct timeline_stage *stage, uint64_t end_time)
{
    settle_waits(stage, end_time);
    span_switches_close(&stage->switches);
    span_reader_close(&stage->spans, end_time);
    entries_flush(&stage->entries);
    if (stage->spans.lost)
        entries_send_update(&stage->entries, PERF_UPDATE_LOST_SPANS, &stage->spans.lost,
                            sizeof stage->spans.lost);
}

const char *timeline_stage_lacks(const struct timeline_stage *stage)
{
    return stage->lacks;
}

void timeline_stage_tell_of_spans(const struct timeline_stage *stage, bool is_quiet)
{
    const struct span_reader *spans = &stage->spans;
    if (spans->lost)
        notice_warning("%" PRIu64 " begins and ends of spans were lost, against %" PRIu64 " kept; "
                       "mark fewer and longer spans, or leave a CPU free for the recorder",
                       spans->lost, spans->kept);
    else if (spans->kept && !is_quiet)
        notice_note("recorded %" PRIu64 " begins and ends of spans", spans->kept);
    if (spans->refused_rings)
        notice_warning("%" PRIu64 " threads could not share their spans with the recorder; each "
                       "needs two free descriptors for a moment, and 1 MB of memory",
                       spans->refused_rings);
}
