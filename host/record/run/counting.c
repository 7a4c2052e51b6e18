#include "record/run/counting.h"

#include "base/notice.h"
#include "record/linux/counters.h"
#include "record/run/workload.h"

struct counting {
    const struct counting_setup *setup;
    struct workload workload;
    event_list events;
    bool is_abandoned;
};

static struct error *choose_events(const struct measure_options *options, event_list *events)
{
    static const char *const usual[] = {"task-switch",  "cpu-migrations", "page-faults",  "cycles",
                                        "instructions", "branches",       "branch-misses"};
    TRY(events_parse_options(events, options));
    if (events->count)
        return NULL;
    bool has_tasks = measure_names_tasks(options) || options->is_per_thread ||
                     !(options->is_system_wide || options->cpus.count);
    TRY(events_parse(events, has_tasks ? "task-clock" : "cpu-clock", NULL));
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        TRY(events_parse(events, usual[i], NULL));
    return NULL;
}

/* What the kernel tells any parent about its child; -1 if the event is not among that. */
static double count_from_usage(const struct linux_event *event, const struct rusage *usage)
{
    if (event->attr.type != PERF_TYPE_SOFTWARE || event->has_modes)
        return -1;
    switch (event->attr.config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return (timeval_seconds(usage->ru_utime) + timeval_seconds(usage->ru_stime)) * 1e9;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return (double)(usage->ru_nvcsw + usage->ru_nivcsw);
    case PERF_COUNT_SW_PAGE_FAULTS:
        return (double)(usage->ru_minflt + usage->ru_majflt);
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return (double)usage->ru_minflt;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return (double)usage->ru_majflt;
    default:
        return -1;
    }
}

static void add_usage(const struct counting *counting, struct counts *counts)
{
    const struct workload *workload = &counting->workload;
    if (!workload->has_child_ended || !workload->scope.starts_at_exec)
        return;
    counts->has_cpu_times = true;
    counts->user_s = timeval_seconds(workload->usage.ru_utime);
    counts->system_s = timeval_seconds(workload->usage.ru_stime);
    if (counting->setup->is_per_cpu || !workload->scope.inherits)
        return;
    /* Where perf_event_open is forbidden, a few counts can still be had. */
    for (size_t i = 0; i < counts->rows.count; i++) {
        const struct linux_event *event = &counting->events.items[i];
        double count = count_from_usage(event, &workload->usage);
        if (event->problem && count >= 0) {
            counts->rows.items[i].reason = NULL;
            counts->rows.items[i].count = (uint64_t)count / event->divisor;
        }
    }
}

static void show_interval(struct counting *counting, struct counters *counters, uint64_t *start_ns)
{
    uint64_t now = record_clock_ns();
    struct counts counts = {.elapsed_s = (double)(now - *start_ns) / 1e9};
    counters_read(counters, SINCE_LAST_INTERVAL, &counts);
    counting->is_abandoned = !counting->setup->show_interval(
        counting->setup->context, (double)(now - counting->workload.start_ns) / 1e9, &counts);
    counts_free(&counts);
    *start_ns = now;
}

static struct error *count_until_end(struct counting *counting, struct counters *counters,
                                     struct counts *counts)
{
    struct workload *workload = &counting->workload;
    counters_start(counters);
    workload_release(workload);
    TRY(workload_confirm(workload));

    uint64_t interval_ns = counting->setup->interval_ms * NS_PER_MS;
    uint64_t interval_start = workload->start_ns;
    uint64_t due = interval_start + interval_ns;
    for (uint64_t now = interval_start; !counting->is_abandoned;) {
        uint64_t timeout_ns = interval_ns ? due - MIN(now, due) : NO_TIMEOUT;
        if (!workload_wait(workload, timeout_ns, counters_wake_file(counters), -1))
            break;
        counters_drain(counters);
        now = record_clock_ns();
        if (interval_ns && now >= due) {
            show_interval(counting, counters, &interval_start);
            due += ((now - due) / interval_ns + 1) * interval_ns;
        }
    }
    counts->elapsed_s = (double)(record_clock_ns() - workload->start_ns) / 1e9;
    counters_stop(counters);
    if (interval_ns)
        show_interval(counting, counters, &interval_start);
    counters_read(counters, SINCE_OPENING, counts);
    add_usage(counting, counts);
    return NULL;
}

static struct error *count_once(struct counting *counting, struct counts *counts, int *status)
{
    struct workload *workload = &counting->workload;
    struct counters *counters = NULL;
    struct error *error = workload_prepare(workload, false);
    if (!error)
        error = counters_open(&counting->events, &workload->scope, counting->setup->is_per_cpu,
                              &counters);
    if (!error && counting->setup->options->is_per_thread)
        counters_split_by_thread(counters);
    if (!error)
        error = count_until_end(counting, counters, counts);
    counters_close(counters);
    int latest = workload_end(workload);
    *status = latest ? latest : *status;
    return error;
}

static struct error *count_all_runs(struct counting *counting, counts_list *runs, int *status)
{
    TRY(choose_events(counting->setup->options, &counting->events));
    vec_each(event, &counting->events) {
        if (event_is_clock(event) && (event->attr.exclude_user || event->attr.exclude_kernel))
            notice_warning("%s counts user and kernel time alike; only sampling tells them apart",
                           event->name);
    }
    do {
        TRY(count_once(counting, vec_add(runs), status));
    } while (runs->count < counting->setup->run_count && !counting->workload.signals.stop_signal &&
             !counting->is_abandoned);
    /* A run that was cut short would pull the mean down. */
    if (counting->workload.signals.stop_signal && runs->count > 1)
        counts_free(&runs->items[--runs->count]);
    return NULL;
}

struct error *counting_run(const struct counting_setup *setup, struct counts *counts,
                           int *command_status)
{
    struct counting counting = {.setup = setup};
    counts_list runs = {0};
    struct error *error = workload_open(&counting.workload, setup->options);
    if (!error)
        error = count_all_runs(&counting, &runs, command_status);
    if (!error)
        counts_average(&runs, counts);
    vec_each(run, &runs)
        counts_free(run);
    vec_free(&runs);
    events_free(&counting.events);
    workload_close(&counting.workload);
    return error;
}
