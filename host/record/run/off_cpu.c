#include "record/run/off_cpu.h"

#include "record/clock.h"
#include "record/linux/access.h"
#include "record/linux/kernel_files.h"

/* The stack pointer and the PC, in perf's numbering, and which of them comes first. */
#if defined(__x86_64__) || defined(__i386__)
#define SP_AND_PC (1ULL << 7 | 1ULL << 8)
#elif defined(__aarch64__)
#define SP_AND_PC (1ULL << 31 | 1ULL << 32)
#elif defined(__arm__)
#define SP_AND_PC (1ULL << 13 | 1ULL << 15)
#elif defined(__riscv)
#define SP_AND_PC (1ULL << 0 | 1ULL << 2)
#else
#define SP_AND_PC 0ULL
#endif
#define PC_INDEX (SP_AND_PC & 1 ? 0 : 1)

/* A sample of the event, once it is unwound. */
struct switch_sample {
    struct sample_head head;
    uint64_t cpu, period, chain_length;
    uint64_t chain[];
};

void off_cpu_add_event(event_list *events, bool may_sample)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CONTEXT_SWITCHES};
    bool is_injected = !may_sample || !access_accepts(attr);
    if (is_injected)
        attr.config = PERF_COUNT_SW_DUMMY;
    attr.sample_period = 1;
    struct linux_event *event = events_add(events, "offcpu-time", &attr);
    event->is_injected = is_injected;
    event->is_wait = true;
}

void off_cpu_describe(struct written_event *written, size_t event)
{
    written->attr.config = PERF_COUNT_SW_BPF_OUTPUT; /* as in perf's own files */
    written->attr.sample_type = MADE_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN;
    if (written->ids.items[0] != made_event_id(event))
        vec_push(&written->ids, made_event_id(event));
}

static struct task_wait *task_of(struct off_cpu *off_cpu, uint32_t tid)
{
    uint32_t index = table_intern(&off_cpu->tasks, &(struct task_wait){.tid = tid}, sizeof tid);
    return &off_cpu->tasks.items[index];
}

/* The kernel's part ends in the scheduler every time, so only a kernel thread keeps it. */
static void keep_chain(struct task_wait *task, const uint64_t *chain, size_t length)
{
    size_t start = 0;
    while (start < length && chain[start] != PERF_CONTEXT_USER)
        start++;
    if (start + 1 >= length)
        start = 0;
    task->chain.count = 0;
    vec_append(&task->chain, chain + start, length - start);
}

static void begin_wait(struct off_cpu *off_cpu, struct task_wait *task,
                       const struct record_origin *origin)
{
    task->is_waiting = true;
    task->start = *origin;
    task->stack_time = 0;
    if (!task->chain.count && !task->wants_stack) {
        task->wants_stack = true;
        vec_push(&off_cpu->stackless, (uint32_t)(task - off_cpu->tasks.items));
    }
}

static void end_wait(struct off_cpu *off_cpu, struct task_wait *task, uint64_t time)
{
    if (task->stack_time > time) /* the task had moved on by then */
        task->chain.count = 0;
    if (task->is_waiting && time > task->start.time) {
        struct made_sample sample = {.origin = task->start,
                                     .ip = task->chain.count > 1 ? task->chain.items[1] : 0,
                                     .period = time - task->start.time,
                                     .has_chain = true,
                                     .chain = task->chain.items,
                                     .chain_length = task->chain.count};
        sample.origin.id = made_event_id(off_cpu->event);
        sample.origin.time = time;
        off_cpu->waited_ns += sample.period;
        off_cpu->stackless_ns += sample.chain_length ? 0 : sample.period;
        record_send_sample(&off_cpu->made, &sample, off_cpu->next);
    }
    task->is_waiting = false;
    task->chain.count = 0;
}

static void take_switch(struct off_cpu *off_cpu, const struct perf_event_header *record)
{
    const struct record_origin *origin = record_origin(record);
    if (origin->tid == 0 || origin->tid == NO_ID) /* idle, or all but gone */
        return;
    struct task_wait *task = task_of(off_cpu, origin->tid);
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        end_wait(off_cpu, task, origin->time);
    else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT || task->has_ended)
        task->is_waiting = false;
    else
        begin_wait(off_cpu, task, origin);
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct off_cpu *off_cpu = (struct off_cpu *)sink;
    const struct switch_sample *sample = (const struct switch_sample *)record;
    if (record->type == PERF_RECORD_SAMPLE &&
        live_event(off_cpu->live, sample->head.id) == off_cpu->event) {
        keep_chain(task_of(off_cpu, sample->head.tid), sample->chain, sample->chain_length);
        return;
    }
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        struct task_wait *task = task_of(off_cpu, ((const struct fork_record *)record)->tid);
        task->has_ended = record->type == PERF_RECORD_EXIT;
        task->is_waiting = false;
        vec_free(&task->chain);
    }
    if (record_is_switch(record))
        take_switch(off_cpu, record);
    if (!record_is_switch(record) || off_cpu->keeps_switches)
        off_cpu->next->take(off_cpu->next, record);
}

void off_cpu_begin(struct off_cpu *off_cpu, struct live *live, uint32_t event, bool keeps_switches,
                   struct record_sink *next)
{
    *off_cpu = (struct off_cpu){.sink.take = take_record,
                                .next = next,
                                .live = live,
                                .event = event,
                                .keeps_switches = keeps_switches};
}

void off_cpu_free(struct off_cpu *off_cpu)
{
    vec_each(task, &off_cpu->tasks)
        vec_free(&task->chain);
    table_free(&off_cpu->tasks);
    vec_free(&off_cpu->stackless);
    out_abandon(&off_cpu->made);
}

void off_cpu_find_waiting(struct off_cpu *off_cpu, const id_list *tids)
{
    vec_each(tid, tids) {
        struct record_origin origin = {.tid = *tid, .time = record_clock_ns()};
        struct task_stat stat;
        if (!task_read_stat(*tid, &stat) || !task_is_waiting(&stat))
            continue;
        origin.pid = (uint32_t)task_status_number(*tid, "Tgid", *tid);
        origin.cpu = stat.cpu;
        begin_wait(off_cpu, task_of(off_cpu, *tid), &origin);
    }
}

/* The file's last two numbers are the stack pointer and the PC; or else it says "running". */
static void read_stack(struct off_cpu *off_cpu, struct task_wait *task)
{
    char *call = kernel_text("/proc/%u/syscall", task->tid);
    uint64_t values[2];
    size_t found = 0;
    for (char *space; call && found < 2 && (space = strrchr(call, ' ')); found++) {
        values[found ? !PC_INDEX : PC_INDEX] = strtoull(space, NULL, 16);
        *space = '\0';
    }
    free(call);
    if (found < 2)
        return;
    struct made_sample sample = {.origin = task->start, .has_chain = true};
    live_locate_task(off_cpu->live, SP_AND_PC, values, &sample);
    keep_chain(task, sample.chain, sample.chain_length);
    task->stack_time = record_clock_ns();
}

void off_cpu_read_stacks(struct off_cpu *off_cpu)
{
    vec_each(index, &off_cpu->stackless) {
        struct task_wait *task = &off_cpu->tasks.items[*index];
        task->wants_stack = false;
        if (task->is_waiting && !task->chain.count)
            read_stack(off_cpu, task);
    }
    off_cpu->stackless.count = 0;
}

void off_cpu_end_waits(struct off_cpu *off_cpu, uint64_t time)
{
    vec_each(task, &off_cpu->tasks)
        end_wait(off_cpu, task, time);
}
