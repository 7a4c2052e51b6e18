#include "record/timeline/scheduler.h"

#include "record/linux/access.h"
#include "record/linux/kernel_files.h"
#include "record/linux/snapshot.h"
#include "record/linux/tracefs.h"

#include <event-parse.h>
#include <sys/stat.h>

enum {
    /* Of a tracepoint's common_flags: a hard or soft interrupt, or an NMI. */
    IN_ANY_HANDLER = 0x08 | 0x10 | 0x40,
    /* For each CPU. Older runs are forgotten, and their time is then nobody's. */
    KEPT_RUNS = 256,
};

#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU

enum tracepoint {
    WAKING,
    SWITCH,
    TRACEPOINT_COUNT,
};

static const char *const tracepoints[] = {
    [WAKING] = "sched/sched_waking", [SWITCH] = "sched/sched_switch"};

enum field {
    WAKING_FLAGS,
    WOKEN_TID,
    WOKEN_PRIORITY,
    WOKEN_CPU,
    OLD_NAME,
    OLD_TID,
    OLD_PRIORITY,
    NEW_TID,
    NEW_PRIORITY,
    FIELD_COUNT,
};

static const struct {
    const char *name;
    enum tracepoint tracepoint;
    int size;
} fields[] = {
    [WAKING_FLAGS] = {"common_flags", WAKING, 1},
    [WOKEN_TID] = {"pid", WAKING, 4},
    [WOKEN_PRIORITY] = {"prio", WAKING, 4},
    [WOKEN_CPU] = {"target_cpu", WAKING, 4},
    [OLD_NAME] = {"prev_comm", SWITCH, TASK_NAME_SIZE},
    [OLD_TID] = {"prev_pid", SWITCH, 4},
    [OLD_PRIORITY] = {"prev_prio", SWITCH, 4},
    [NEW_TID] = {"next_pid", SWITCH, 4},
    [NEW_PRIORITY] = {"next_prio", SWITCH, 4},
};

struct trace_sample {
    struct sample_head head;
    uint32_t cpu, reserved;
    uint64_t period;
    uint32_t size;
    uint8_t data[];
};

/* Of a task that is not measured. */
struct other_run {
    uint64_t start, untold_end, end;
    struct task_id task;
    int32_t priority;
    char name[TASK_NAME_SIZE];
};

struct cpu_runs {
    uint64_t switch_time; /* of the latest switch; 0 before the first */
    size_t count;         /* in all */
    struct other_run runs[KEPT_RUNS];
};

struct scheduler {
    struct timeline_tasks *tasks;
    struct entries *entries;
    uint32_t first_event;
    uint32_t offsets[FIELD_COUNT];
    /* Tracepoints give the machine's own ids, which differ from those in a container. */
    bool is_in_container;
    struct id_map tid_of_machine_id;
    VEC(struct cpu_runs) cpus;
};

static struct error *find_fields(struct scheduler *scheduler, const char *root,
                                 enum tracepoint tracepoint)
{
    char *text = kernel_text("%s/events/%s/format", root, tracepoints[tracepoint]);
    struct tep_handle *parser = text ? tep_alloc() : NULL;
    struct tep_event *event = NULL;
    tep_set_loglevel(TEP_LOG_NONE);
    if (parser)
        tep_parse_format(parser, &event, text, strlen(text), "sched");
    const char *missing = NULL;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (fields[i].tracepoint != tracepoint)
            continue;
        struct tep_format_field *field = event ? tep_find_any_field(event, fields[i].name) : NULL;
        if (field && field->size == fields[i].size)
            scheduler->offsets[i] = (uint32_t)field->offset;
        else
            missing = fields[i].name;
    }
    if (parser)
        tep_free(parser);
    free(text);
    return missing ? error_new("the tracepoint %s does not have the usual field %s",
                               tracepoints[tracepoint], missing)
                   : NULL;
}

static struct error *describe_tracepoints(struct scheduler *scheduler,
                                          struct perf_event_attr *attrs)
{
    const char *root;
    TRY(access_check(ACCESS_ALL_CPUS));
    TRY(tracefs_root(&root));
    for (enum tracepoint i = 0; i < TRACEPOINT_COUNT; i++) {
        uint64_t id;
        TRY(tracefs_id(root, tracepoints[i], &id));
        TRY(find_fields(scheduler, root, i));
        attrs[i] = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                            .config = id,
                                            .sample_period = 1,
                                            .sample_type = PERF_SAMPLE_RAW};
        if (!access_accepts(attrs[i]))
            return error_new("the scheduler's tracepoints need root or CAP_PERFMON");
    }
    return NULL;
}

struct error *scheduler_new(event_list *events, struct timeline_tasks *tasks,
                            struct entries *entries, struct scheduler **result)
{
    struct scheduler scheduler = {tasks, entries, .first_event = (uint32_t)events->count};
    struct perf_event_attr attrs[TRACEPOINT_COUNT];
    TRY(describe_tracepoints(&scheduler, attrs));
    for (enum tracepoint i = 0; i < TRACEPOINT_COUNT; i++)
        events_add(events, tracepoints[i], &attrs[i])->watches_machine = true;
    struct stat space;
    scheduler.is_in_container =
        stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != FIRST_PID_NAMESPACE_INODE;
    *result = mem_new(struct scheduler);
    **result = scheduler;
    return NULL;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    id_map_free(&scheduler->tid_of_machine_id);
    vec_free(&scheduler->cpus);
    free(scheduler);
}

static int32_t number_in(const struct scheduler *scheduler, const struct trace_sample *sample,
                         enum field field)
{
    int32_t number;
    memcpy(&number, sample->data + scheduler->offsets[field], sizeof number);
    return number;
}

/* The idle task, one outside the container, and one that is all but gone have no id of use. */
static bool is_task(uint32_t tid)
{
    return tid != 0 && tid != NO_ID;
}

/* NULL unless it is measured. */
static struct timeline_task *task_in(struct scheduler *scheduler, const struct trace_sample *sample,
                                     enum field field)
{
    uint32_t tid = (uint32_t)number_in(scheduler, sample, field);
    if (scheduler->is_in_container)
        tid = id_map_get(&scheduler->tid_of_machine_id, tid);
    struct timeline_task *task = is_task(tid) ? timeline_task(scheduler->tasks, tid) : NULL;
    return task && task->is_measured ? task : NULL;
}

static struct cpu_runs *runs_of(struct scheduler *scheduler, uint32_t cpu)
{
    while (scheduler->cpus.count <= cpu)
        vec_add(&scheduler->cpus);
    return &scheduler->cpus.items[cpu];
}

static void tell_name(struct scheduler *scheduler, struct timeline_task *task, const char *name,
                      uint64_t time)
{
    if (strncmp(task->told_name, name, TASK_NAME_SIZE - 1) == 0)
        return;
    strncpy(task->told_name, name, TASK_NAME_SIZE - 1);
    snapshot_name(&(struct record_origin){.pid = task->pid, .tid = task->tid, .time = time},
                  task->told_name, false, scheduler->entries->next);
}

static void name_waker(struct scheduler *scheduler, struct task_id waker, uint64_t time)
{
    struct timeline_task *task = timeline_task(scheduler->tasks, waker.tid);
    if (task->is_measured || (*task->told_name && task->pid == waker.pid))
        return;
    task->pid = waker.pid;
    char *name = kernel_text("/proc/%u/comm", waker.tid);
    if (name)
        tell_name(scheduler, task, name, time);
    free(name);
}

static void tell_ready(struct scheduler *scheduler, struct timeline_task *task, uint64_t time,
                       uint32_t waker, uint32_t cpu)
{
    task->ready_time = time;
    entries_add(scheduler->entries, task_id_of(task), TIMELINE_READY, time, waker, cpu);
}

static void take_waking(struct scheduler *scheduler, const struct trace_sample *sample)
{
    struct timeline_task *task = task_in(scheduler, sample, WOKEN_TID);
    if (!task || task->ready_time)
        return;
    const struct sample_head *head = &sample->head;
    /* A handler's wake-up is not the doing of the task that it interrupted. */
    bool is_in_handler = sample->data[scheduler->offsets[WAKING_FLAGS]] & IN_ANY_HANDLER;
    uint32_t waker = is_in_handler || !is_task(head->tid) ? 0 : head->tid;
    task_tell_priority(task, scheduler->entries, head->time,
                       number_in(scheduler, sample, WOKEN_PRIORITY));
    task->was_woken_early = task->is_running;
    task->early_waker = waker;
    if (!task->is_running)
        tell_ready(scheduler, task, head->time, waker,
                   (uint32_t)number_in(scheduler, sample, WOKEN_CPU));
    if (waker)
        name_waker(scheduler, (struct task_id){head->pid, waker}, head->time);
}

static void take_leaving_task(struct scheduler *scheduler, const struct trace_sample *sample,
                              struct cpu_runs *cpu)
{
    const struct sample_head *head = &sample->head;
    if (scheduler->is_in_container)
        *id_map_at(&scheduler->tid_of_machine_id, (uint32_t)number_in(scheduler, sample, OLD_TID)) =
            head->tid;
    struct timeline_task *task = timeline_task(scheduler->tasks, head->tid);
    int32_t priority = number_in(scheduler, sample, OLD_PRIORITY);
    if (task->is_measured) {
        task_tell_priority(task, scheduler->entries, head->time, priority);
    } else if (cpu->switch_time) {
        struct other_run *run = &cpu->runs[cpu->count++ % KEPT_RUNS];
        *run = (struct other_run){cpu->switch_time,       head->time, head->time,
                                  {head->pid, head->tid}, priority,   ""};
        memcpy(run->name, sample->data + scheduler->offsets[OLD_NAME], TASK_NAME_SIZE - 1);
    }
}

static void take_switch_sample(struct scheduler *scheduler, const struct trace_sample *sample)
{
    struct cpu_runs *cpu = runs_of(scheduler, sample->cpu);
    if (is_task(sample->head.tid))
        take_leaving_task(scheduler, sample, cpu);
    cpu->switch_time = sample->head.time;
    struct timeline_task *task = task_in(scheduler, sample, NEW_TID);
    if (task)
        task_tell_priority(task, scheduler->entries, sample->head.time,
                           number_in(scheduler, sample, NEW_PRIORITY));
}

bool scheduler_take_sample(struct scheduler *scheduler, uint32_t event,
                           const struct perf_event_header *record)
{
    if (event < scheduler->first_event)
        return false;
    (event - scheduler->first_event == WAKING ? take_waking : take_switch_sample)(
        scheduler, (const struct trace_sample *)record);
    return true;
}

/* Tells the part of the run from `since` on, unless it has been told. */
static void tell_other_run(struct scheduler *scheduler, struct other_run *run, uint32_t cpu,
                           uint64_t since)
{
    uint64_t start = MAX(run->start, since);
    if (start >= run->untold_end)
        return;
    struct timeline_task *task = timeline_task(scheduler->tasks, run->task.tid);
    task->pid = run->task.pid;
    tell_name(scheduler, task, run->name, start);
    task_tell_priority(task, scheduler->entries, start, run->priority);
    /* Ends early by 1 ns, so as to be over before a later part, which was told earlier. */
    entries_add(scheduler->entries, run->task, TIMELINE_RUN, start, run->untold_end - start - 1,
                cpu);
    run->untold_end = start;
}

static void tell_other_runs(struct scheduler *scheduler, uint32_t cpu_number, uint64_t since)
{
    struct cpu_runs *cpu = runs_of(scheduler, cpu_number);
    size_t first = cpu->count;
    while (first && cpu->count - first < KEPT_RUNS &&
           cpu->runs[(first - 1) % KEPT_RUNS].end > since)
        first--;
    for (size_t i = first; i < cpu->count; i++)
        tell_other_run(scheduler, &cpu->runs[i % KEPT_RUNS], cpu_number, since);
}

void scheduler_take_switch(struct scheduler *scheduler, const struct record_origin *origin,
                           bool is_out)
{
    if (is_out) {
        /* This comes a little after the tracepoint, and two runs must not overlap. */
        runs_of(scheduler, origin->cpu)->switch_time = origin->time;
        return;
    }
    struct timeline_task *task = timeline_task(scheduler->tasks, origin->tid);
    if (task->was_woken_early && task->block_time && !task->ready_time)
        tell_ready(scheduler, task, task->block_time + 1, task->early_waker, origin->cpu);
    task->was_woken_early = false;
    if (task->ready_time)
        tell_other_runs(scheduler, origin->cpu, task->ready_time);
}

void scheduler_take_fork(struct scheduler *scheduler, const struct fork_record *fork)
{
    tell_ready(scheduler, timeline_task(scheduler->tasks, fork->tid), record_time(&fork->header),
               fork->parent_tid, NO_ID);
}
