#include "record/run/off_cpu.h"

#include "base/text.h"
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

/* The registers that still hold a system call's first arguments while it waits, likewise. */
#if defined(__x86_64__)
static const int argument_registers[] = {5, 4, 3};
#elif defined(__aarch64__) || defined(__arm__)
static const int argument_registers[] = {0, 1, 2};
#else
static const int argument_registers[] = {-1};
#endif

enum {
    /* The scheduler's own frames are among this many at the leaf. */
    SCHEDULER_FRAMES = 4
};

/* A sample of the event, once it is unwound. Registers may follow the chain. */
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

void off_cpu_keep_arguments(struct linux_event *event)
{
    if (event->is_injected || argument_registers[0] < 0)
        return;
    event->attr.sample_type |= PERF_SAMPLE_REGS_USER;
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        event->attr.sample_regs_user |= 1ULL << argument_registers[i];
}

void off_cpu_describe(struct written_event *written, size_t event)
{
    written->attr.config = PERF_COUNT_SW_BPF_OUTPUT; /* as in perf's own files */
    written->attr.sample_type = MADE_SAMPLE_FIELDS | PERF_SAMPLE_CALLCHAIN;
    written->attr.sample_regs_user = 0;
    if (written->ids.items[0] != made_event_id(event))
        vec_push(&written->ids, made_event_id(event));
}

static struct task_wait *task_of(struct off_cpu *off_cpu, uint32_t tid)
{
    uint32_t index = table_intern(&off_cpu->tasks, &(struct task_wait){.tid = tid}, sizeof tid);
    return &off_cpu->tasks.items[index];
}

/*
 * Where a chain's frames of interest start, after its first marker. Every wait ends in the
 * scheduler, so the leaf is the function that called it. Kernel frames without names say nothing.
 */
static size_t first_kept_frame(struct off_cpu *off_cpu, const struct switch_sample *sample)
{
    const uint64_t *chain = sample->chain;
    size_t user = 0, first = 1;
    while (user < sample->chain_length && chain[user] != PERF_CONTEXT_USER)
        user++;
    struct record_origin origin = {.pid = sample->head.pid, .time = sample->head.time};
    for (size_t i = 1; i <= SCHEDULER_FRAMES && i + 1 < user; i++) {
        const char *function = code_name(&off_cpu->names, MODE_KERNEL, &origin, chain[i]);
        if (i == 1 && !*function && user + 1 < sample->chain_length)
            return user + 1;
        if (text_equals(function, "schedule") || text_equals(function, "__schedule"))
            first = i + 1;
    }
    return first;
}

static void keep_arguments(const struct off_cpu *off_cpu, struct system_call *call,
                           const struct switch_sample *sample)
{
    const uint64_t *abi = sample->chain + sample->chain_length, *values = abi + 1;
    *call = (struct system_call){.number = -1};
    call->has_arguments = off_cpu->register_mask && *abi == NATIVE_REGISTERS;
    for (size_t i = 0; call->has_arguments && i < COUNT_OF(argument_registers); i++) {
        uint64_t before = off_cpu->register_mask & ((1ULL << argument_registers[i]) - 1);
        call->arguments[i] = values[__builtin_popcountll(before)];
    }
}

static void take_sample(struct off_cpu *off_cpu, const struct switch_sample *sample)
{
    struct task_wait *task = task_of(off_cpu, sample->head.tid);
    keep_arguments(off_cpu, &task->call, sample);
    task->chain.count = 0;
    if (!sample->chain_length)
        return;
    size_t first = first_kept_frame(off_cpu, sample);
    const uint64_t *before = &sample->chain[first - 1];
    vec_push(&task->chain, *before == PERF_CONTEXT_USER ? *before : sample->chain[0]);
    vec_append(&task->chain, sample->chain + first, sample->chain_length - first);
}

/* Without the kernel's frames, only /proc names the system call. */
static bool needs_look(const struct off_cpu *off_cpu, const struct task_wait *task)
{
    return !task->chain.count || (off_cpu->observer && task->chain.items[0] == PERF_CONTEXT_USER);
}

static void begin_wait(struct off_cpu *off_cpu, struct task_wait *task,
                       const struct record_origin *origin)
{
    task->is_waiting = true;
    task->start = *origin;
    task->stack_time = 0;
    if (!needs_look(off_cpu, task)) {
        if (off_cpu->observer)
            off_cpu->observer->take(off_cpu->observer, task, 0);
    } else if (!task->wants_look) {
        task->wants_look = true;
        vec_push(&off_cpu->looks, (uint32_t)(task - off_cpu->tasks.items));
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
        take_sample(off_cpu, sample);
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

void off_cpu_begin(struct off_cpu *off_cpu, struct live *live, uint32_t event,
                   const struct perf_event_attr *attr, bool keeps_switches,
                   struct record_sink *next)
{
    *off_cpu = (struct off_cpu){.sink.take = take_record,
                                .next = next,
                                .live = live,
                                .event = event,
                                .keeps_switches = keeps_switches,
                                .register_mask = attr->sample_regs_user,
                                .names.live = live};
    if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        code_names_prepare_kernel(&off_cpu->names);
}

void off_cpu_free(struct off_cpu *off_cpu)
{
    vec_each(task, &off_cpu->tasks)
        vec_free(&task->chain);
    table_free(&off_cpu->tasks);
    vec_free(&off_cpu->looks);
    code_names_free(&off_cpu->names);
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

/*
 * The file gives the system call and its six arguments, or -1, and then the stack pointer and the
 * PC. Or else it says "running".
 */
static void look_at(struct off_cpu *off_cpu, struct task_wait *task)
{
    enum {
        MOST_NUMBERS = 9
    };
    char *text = kernel_text("/proc/%u/syscall", task->tid);
    uint64_t numbers[MOST_NUMBERS];
    size_t count = 0;
    for (char *next = text, *end; next && count < MOST_NUMBERS; next = end, count++) {
        numbers[count] = strtoull(next, &end, 0);
        if (end == next)
            break;
    }
    free(text);
    if (count < 3)
        return;
    uint64_t values[2];
    values[!PC_INDEX] = numbers[count - 2];
    values[PC_INDEX] = numbers[count - 1];
    /* A 32-bit process on a 64-bit kernel numbers its calls in another way. */
    bool is_native = sizeof(long) == 4 || values[!PC_INDEX] > UINT32_MAX;
    task->call =
        count == MOST_NUMBERS && is_native
            ? (struct system_call){(long)numbers[0], true, {numbers[1], numbers[2], numbers[3]}}
            : (struct system_call){.number = -1};
    if (!task->chain.count) {
        struct made_sample sample = {.origin = task->start, .has_chain = true};
        live_locate_task(off_cpu->live, SP_AND_PC, values, &sample);
        vec_append(&task->chain, sample.chain, sample.chain_length);
        task->stack_time = record_clock_ns();
    }
    if (off_cpu->observer)
        off_cpu->observer->take(off_cpu->observer, task, record_clock_ns());
}

void off_cpu_read_stacks(struct off_cpu *off_cpu)
{
    vec_each(index, &off_cpu->looks) {
        struct task_wait *task = &off_cpu->tasks.items[*index];
        task->wants_look = false;
        if (task->is_waiting && needs_look(off_cpu, task))
            look_at(off_cpu, task);
    }
    off_cpu->looks.count = 0;
}

void off_cpu_end_waits(struct off_cpu *off_cpu, uint64_t time)
{
    vec_each(task, &off_cpu->tasks)
        end_wait(off_cpu, task, time);
}
