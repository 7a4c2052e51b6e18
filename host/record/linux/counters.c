#include "record/linux/counters.h"

#include "base/table.h"
#include "record/linux/access.h"
#include "record/linux/attach.h"
#include "record/linux/kernel_files.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    SWITCH_RING_BYTES = 512 << 10
};

/* What read(2) gives. The times are in ns. */
struct reading {
    uint64_t value, enabled, running;
};

struct counter {
    struct linux_event *event;
    descriptor_list descriptors;
    struct reading *start, *interval_start; /* for each descriptor */
};

/* What switch records have shown of one CPU. */
struct scheduling {
    uint64_t switches, migrations;
    uint64_t lost; /* records, of which each switch makes two */
};

struct counted_thread {
    uint32_t tid;
    struct task_stat stat;
    struct scheduling scheduling, scheduling_at_interval;
};

struct counters {
    struct record_sink sink;
    const struct scope *scope;
    bool is_per_cpu;
    VEC(struct counter) counters;

    descriptor_list switch_recorders;
    struct rings rings;
    struct scheduling *scheduling, *scheduling_at_interval; /* by the CPU's number */
    size_t cpu_limit;
    struct id_map cpu_of_task;

    VEC(struct counted_thread) threads; /* empty unless they are told apart */
    struct id_map thread_of_task, thread_of_recorder;
};

static void count_switch(struct record_sink *sink, const struct perf_event_header *record)
{
    struct counters *counters = (struct counters *)sink;
    const struct record_origin *origin = record_origin(record);
    struct scheduling *cpu = &counters->scheduling[MIN(origin->cpu, counters->cpu_limit - 1)];
    uint32_t thread = id_map_get(&counters->thread_of_recorder, origin->id);
    struct scheduling *own =
        thread == NO_ID ? &(struct scheduling){0} : &counters->threads.items[thread].scheduling;
    if (record->type == PERF_RECORD_LOST) {
        cpu->lost += ((const struct lost_record *)record)->count;
    } else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        cpu->switches++;
        own->switches++;
    } else if (origin->tid) { /* the idle tasks all have id 0 */
        uint32_t *last_cpu = id_map_at(&counters->cpu_of_task, origin->tid);
        bool has_moved = *last_cpu != NO_ID && *last_cpu != origin->cpu;
        cpu->migrations += has_moved;
        own->migrations += has_moved;
        *last_cpu = origin->cpu;
    }
}

static struct error *open_switch_records(struct counters *counters, const struct scope *scope)
{
    /* Two events may need them. */
    descriptor_list *recorders = &counters->switch_recorders;
    if (recorders->count && (!scope->selection || vec_last(recorders)->tid == scope->tids.items[0]))
        return NULL;
    if (!counters->rings.size)
        TRY(rings_open(&counters->rings, &counters->scope->cpus, SWITCH_RING_BYTES));
    struct linux_event recorder = {.attr = dummy_attr(), .opens_running = scope->selection};
    recorder.attr.context_switch = true;
    rings_prepare_attr(&recorder.attr);
    TRY(descriptors_open(recorders, &recorder, scope, true, NULL));
    return recorder.opens_running ? NULL : rings_connect(&counters->rings, recorders);
}

/* An event's failure is its own problem, and no error. */
static struct error *open_for_scope(void *context, const struct scope *scope)
{
    struct counters *counters = context;
    const descriptor_list *leader = NULL;
    vec_each(counter, &counters->counters) {
        struct linux_event *event = counter->event;
        event->attr.sample_type = event->attr.sample_period = event->attr.freq = 0;
        event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        event->opens_running = scope->selection;
        event->uses_switch_records = event_needs_switch_records(event);
        if (!event->joins_group)
            leader = NULL;
        bool is_per_cpu = counters->is_per_cpu || scope_omits_cpus(counters->scope);
        event_set_problem(
            event, event->uses_switch_records
                       ? open_switch_records(counters, scope)
                       : descriptors_open(&counter->descriptors, event, scope, is_per_cpu, leader));
        if (!leader && counter->descriptors.count)
            leader = &counter->descriptors;
    }
    return NULL;
}

static void close_events(struct counters *counters)
{
    vec_each(counter, &counters->counters)
        descriptors_close(&counter->descriptors);
    descriptors_close(&counters->switch_recorders);
}

static void close_for_task(void *context, uint32_t tid)
{
    struct counters *counters = context;
    vec_each(counter, &counters->counters)
        descriptors_close_task(&counter->descriptors, tid);
    descriptors_close_task(&counters->switch_recorders, tid);
}

static struct error *open_events(struct counters *counters, struct scope *scope)
{
    if (scope->selection)
        return attach_to_selection(
            scope, &(struct attacher){open_for_scope, close_for_task, counters, NULL});
    TRY(open_for_scope(counters, scope));
    for (int i = 1; i < MAX_ATTACH_ATTEMPTS && scope_refresh(scope); i++) {
        close_events(counters);
        TRY(open_for_scope(counters, scope));
    }
    return NULL;
}

/* Not being allowed near the tasks is a failure of the whole, rather than of each event. */
static struct error *check_scope(const struct scope *scope)
{
    descriptor_list probes = {0};
    struct error *error =
        descriptors_open(&probes, &(struct linux_event){.attr = dummy_attr()}, scope, false, NULL);
    descriptors_close(&probes);
    return error;
}

struct error *counters_open(event_list *events, struct scope *scope, bool is_per_cpu,
                            struct counters **result)
{
    *result = NULL;
    if (!scope->starts_at_exec && !scope->selection)
        TRY(check_scope(scope));
    struct counters *counters = *result = mem_new(struct counters);
    *counters =
        (struct counters){.sink.take = count_switch, .scope = scope, .is_per_cpu = is_per_cpu};
    vec_each(cpu, &scope->cpus)
        counters->cpu_limit = MAX(counters->cpu_limit, *cpu + 1);
    counters->scheduling = mem_array(struct scheduling, counters->cpu_limit);
    counters->scheduling_at_interval = mem_array(struct scheduling, counters->cpu_limit);
    vec_each(event, events)
        vec_add(&counters->counters)->event = event;

    struct error *error = open_events(counters, scope);
    if (error) {
        counters_close(counters);
        *result = NULL;
        return error;
    }
    vec_each(counter, &counters->counters) {
        counter->start = mem_array(struct reading, counter->descriptors.count);
        counter->interval_start = mem_array(struct reading, counter->descriptors.count);
    }
    return NULL;
}

static uint32_t add_thread(struct counters *counters, uint32_t tid)
{
    uint32_t *index = id_map_at(&counters->thread_of_task, tid);
    if (*index == NO_ID) {
        *index = (uint32_t)counters->threads.count;
        struct counted_thread *thread = vec_add(&counters->threads);
        thread->tid = tid;
        task_read_stat(tid, &thread->stat);
    }
    return *index;
}

void counters_split_by_thread(struct counters *counters)
{
    vec_each(counter, &counters->counters) {
        vec_each(descriptor, &counter->descriptors)
            add_thread(counters, descriptor->tid);
    }
    vec_each(recorder, &counters->switch_recorders) {
        uint64_t id = 0;
        ioctl(recorder->file, PERF_EVENT_IOC_ID, &id);
        *id_map_at(&counters->thread_of_recorder, id) = add_thread(counters, recorder->tid);
    }
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    close_events(counters);
    rings_close(&counters->rings);
    vec_each(counter, &counters->counters) {
        free(counter->start);
        free(counter->interval_start);
    }
    vec_free(&counters->counters);
    free(counters->scheduling);
    free(counters->scheduling_at_interval);
    id_map_free(&counters->cpu_of_task);
    vec_free(&counters->threads);
    id_map_free(&counters->thread_of_task);
    id_map_free(&counters->thread_of_recorder);
    free(counters);
}

static void enable(const struct counters *counters, bool is_enabled)
{
    vec_each(counter, &counters->counters)
        descriptors_enable(&counter->descriptors, is_enabled);
    descriptors_enable(&counters->switch_recorders, is_enabled);
}

/* For events that run from their opening: see attach.h. */
static void start_from_readings(struct counters *counters)
{
    vec_each(counter, &counters->counters) {
        for (size_t i = 0; i < counter->descriptors.count; i++) {
            struct reading now;
            if (read(counter->descriptors.items[i].file, &now, sizeof now) == sizeof now)
                counter->start[i] = counter->interval_start[i] = now;
        }
    }
    rings_connect_late(&counters->rings, &counters->switch_recorders, false);
}

void counters_start(struct counters *counters)
{
    if (counters->scope->selection)
        start_from_readings(counters);
    else if (!counters->scope->starts_at_exec)
        enable(counters, true);
}

void counters_stop(struct counters *counters)
{
    enable(counters, false);
}

int counters_wake_file(const struct counters *counters)
{
    return counters->rings.size ? counters->rings.wake_file : -1;
}

void counters_drain(struct counters *counters)
{
    rings_drain(&counters->rings, &counters->sink);
}

/* An event's count on each CPU, and in the last place the count that no CPU is known for. */
struct tally {
    double *counts;
    double *by_thread;
    double seen, missed; /* in any unit */
    bool is_unreadable;
};

static void tally_switch_records(const struct counters *counters, const struct linux_event *event,
                                 enum count_span span, struct tally *tally)
{
    for (size_t cpu = 0; cpu < counters->cpu_limit; cpu++) {
        const struct scheduling *now = &counters->scheduling[cpu];
        const struct scheduling *start = span == SINCE_OPENING
                                             ? &(struct scheduling){0}
                                             : &counters->scheduling_at_interval[cpu];
        double switches = (double)(now->switches - start->switches);
        double lost_switches = (double)(now->lost - start->lost) / 2;
        tally->counts[cpu] = event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS
                                 ? (double)(now->migrations - start->migrations)
                                 : switches + lost_switches;
        tally->seen += switches;
        tally->missed += lost_switches;
    }
    for (size_t i = 0; i < counters->threads.count; i++) {
        const struct counted_thread *thread = &counters->threads.items[i];
        struct scheduling start =
            span == SINCE_OPENING ? (struct scheduling){0} : thread->scheduling_at_interval;
        tally->by_thread[i] = (double)(event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS
                                           ? thread->scheduling.migrations - start.migrations
                                           : thread->scheduling.switches - start.switches);
    }
}

/*
 * Descriptors that take turns: those of one task, which runs on one CPU and one kind of core at
 * a time. With no tasks, those of one CPU.
 */
struct turns {
    uint64_t owner;
    uint64_t enabled, running;
};

static void tally_descriptors(const struct counters *counters, struct counter *counter,
                              enum count_span span, struct tally *tally)
{
    TABLE(struct turns) turns = {0};
    size_t count = counter->descriptors.count;
    uint64_t *values = mem_array(uint64_t, count);
    uint32_t *turn_of = mem_array(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        const struct descriptor *descriptor = &counter->descriptors.items[i];
        struct reading start =
            span == SINCE_OPENING ? counter->start[i] : counter->interval_start[i];
        struct reading now = start;
        tally->is_unreadable |= read(descriptor->file, &now, sizeof now) != sizeof now;
        if (span == SINCE_LAST_INTERVAL)
            counter->interval_start[i] = now;

        struct turns key = {.owner = descriptor->tid == NO_ID ? descriptor->cpu : descriptor->tid};
        turn_of[i] = table_intern(&turns, &key, sizeof key.owner);
        struct turns *shared = &turns.items[turn_of[i]];
        shared->enabled = MAX(shared->enabled, now.enabled - start.enabled);
        shared->running += now.running - start.running;
        values[i] = now.value - start.value;
    }
    /* On some CPUs only, time on the others cannot be told from time without a counter. */
    bool is_scaled = (event_is_hardware(counter->event) || counter->event->joins_group) &&
                     !(scope_omits_cpus(counters->scope) && counters->scope->tids.count);
    vec_each(shared, &turns) {
        if (!is_scaled || shared->running > shared->enabled)
            shared->running = shared->enabled;
        tally->seen += (double)shared->running;
        tally->missed += (double)(shared->enabled - shared->running);
    }
    for (size_t i = 0; i < count; i++) {
        const struct turns *shared = &turns.items[turn_of[i]];
        double factor = shared->running ? (double)shared->enabled / (double)shared->running : 1;
        size_t cpu = MIN(counter->descriptors.items[i].cpu, counters->cpu_limit);
        tally->counts[cpu] += (double)values[i] * factor;
        uint32_t thread = id_map_get(&counters->thread_of_task, counter->descriptors.items[i].tid);
        if (thread != NO_ID)
            tally->by_thread[thread] += (double)values[i] * factor;
    }
    free(values);
    free(turn_of);
    table_free(&turns);
}

static const char *missing_count_reason(const struct linux_event *event, const struct tally *tally,
                                        double total, enum count_span span)
{
    if (event->problem)
        return event->problem;
    if (tally->is_unreadable || (tally->missed > 0 && tally->seen <= 0))
        return "other events held the counters all the time";
    if (event->is_allocator && total <= 0 && span == SINCE_OPENING)
        return "no call of malloc was seen, so the program may have an allocator of its own";
    if (event->attr.type == PERF_TYPE_TRACEPOINT && event->has_modes &&
        event->attr.exclude_kernel && total <= 0)
        return "most tracepoints fire only in the kernel, which :u leaves out";
    return NULL;
}

static void add_rows(const struct counters *counters, const struct linux_event *event,
                     const struct tally *tally, enum count_span span, struct counts *counts)
{
    double total = 0;
    for (size_t cpu = 0; cpu <= counters->cpu_limit; cpu++)
        total += tally->counts[cpu];
    const char *reason = missing_count_reason(event, tally, total, span);
    /* The prescaler changes the unit of a period, but not that of a count. */
    double divisor = event->role == ROLE_CYCLES ? 1 : (double)event->divisor;

    struct count_row *row = counts_add(counts, event->name);
    row->reason = reason ? arena_string(&counts->texts, reason) : NULL;
    row->count = (uint64_t)(total / divisor + 0.5);
    row->role = event->role;
    row->unit = event->unit ? arena_string(&counts->texts, event->unit) : NULL;
    row->scale = event->scale;
    row->missed_share = tally->missed > 0 ? tally->missed / (tally->seen + tally->missed) : 0;
    /* A clock runs on in the kernel, and the tracepoints that get here fire in user mode. */
    row->omits_kernel = event->omits_kernel && !reason && !event_is_clock(event) &&
                        event->attr.type != PERF_TYPE_TRACEPOINT;

    struct count_row whole = *row, on_cpu = *row;
    for (size_t i = 0; counters->is_per_cpu && i < counters->scope->cpus.count; i++) {
        on_cpu.cpu = counters->scope->cpus.items[i];
        on_cpu.count = (uint64_t)(tally->counts[on_cpu.cpu] / divisor + 0.5);
        vec_push(&counts->rows, on_cpu);
    }
    for (size_t i = 0; i < counters->threads.count; i++) {
        struct count_row of_thread = whole;
        of_thread.tid = counters->threads.items[i].tid;
        of_thread.task = arena_string(&counts->texts, counters->threads.items[i].stat.name);
        of_thread.count = (uint64_t)(tally->by_thread[i] / divisor + 0.5);
        vec_push(&counts->rows, of_thread);
    }
}

void counters_read(struct counters *counters, enum count_span span, struct counts *counts)
{
    counters_drain(counters);
    vec_each(counter, &counters->counters) {
        struct tally tally = {.counts = mem_array(double, counters->cpu_limit + 1),
                              .by_thread = mem_array(double, counters->threads.count + 1)};
        if (counter->event->uses_switch_records)
            tally_switch_records(counters, counter->event, span, &tally);
        else
            tally_descriptors(counters, counter, span, &tally);
        add_rows(counters, counter->event, &tally, span, counts);
        free(tally.counts);
        free(tally.by_thread);
    }
    if (span != SINCE_LAST_INTERVAL)
        return;
    memcpy(counters->scheduling_at_interval, counters->scheduling,
           counters->cpu_limit * sizeof *counters->scheduling);
    vec_each(thread, &counters->threads)
        thread->scheduling_at_interval = thread->scheduling;
}
