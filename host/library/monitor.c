#include "library/monitor.h"

#include "library/on_demand.h"
#include "record/linux/counters.h"
#include "record/linux/machine_features.h"
#include "record/run/pipeline.h"

#include <errno.h>

struct monitor {
    struct record_sink sink; /* after the unwinder */
    struct backlog *backlog;
    event_list events;
    struct scope scope;

    struct counters *counters; /* either these */
    struct counts at_start;

    struct pipeline pipeline; /* or the rest */
    struct on_demand held;
};

void monitor_request_free(struct monitor_request *request)
{
    measure_options_free(&request->options);
    vec_free(&request->periods);
    arena_free(&request->texts);
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct monitor *monitor = (struct monitor *)sink;
    if (monitor->scope.tids.count)
        backlog_add(monitor->backlog, record);
    else
        on_demand_add(&monitor->held, record, monitor->backlog);
}

static struct error *open_pipeline(struct monitor *monitor, const struct monitor_request *request)
{
    for (size_t i = 0; i < monitor->events.count; i++) {
        struct linux_event *event = &monitor->events.items[i];
        event->attr.sample_period = request->periods.items[i] * event->divisor;
    }
    return pipeline_open(&monitor->pipeline, &monitor->events, &monitor->scope, &request->options,
                         (struct live_setup){.next = &monitor->sink});
}

static struct error *open_counters(struct monitor *monitor)
{
    TRY(counters_open(&monitor->events, &monitor->scope, true, &monitor->counters));
    vec_each(event, &monitor->events) {
        if (event->problem)
            return error_new("cannot count %s: %s", event->name, event->problem);
    }
    return NULL;
}

static struct error *set_up(struct monitor *monitor, const struct monitor_request *request)
{
    TRY(events_parse_options(&monitor->events, &request->options));
    TRY(scope_resolve(&monitor->scope, &request->options, 0));
    struct error *error =
        request->is_sampling ? open_pipeline(monitor, request) : open_counters(monitor);
    if (error)
        error->number = ENODEV;
    return error;
}

struct error *monitor_open(const struct monitor_request *request, struct backlog *backlog,
                           struct monitor **result)
{
    struct monitor *monitor = mem_new(struct monitor);
    monitor->sink.take = take_record;
    monitor->backlog = backlog;
    struct error *error = set_up(monitor, request);
    if (error)
        monitor_close(monitor);
    *result = error ? NULL : monitor;
    return error;
}

void monitor_close(struct monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->counters)
        counters_close(monitor->counters);
    counts_free(&monitor->at_start);
    pipeline_close(&monitor->pipeline);
    on_demand_clear(&monitor->held);
    events_free(&monitor->events);
    scope_free(&monitor->scope);
    free(monitor);
}

void monitor_start(struct monitor *monitor, uint32_t section)
{
    if (monitor->counters) {
        counts_free(&monitor->at_start);
        monitor->at_start = (struct counts){0};
        counters_read(monitor->counters, SINCE_OPENING, &monitor->at_start);
        counters_start(monitor->counters);
        return;
    }
    struct writer writer;
    writer_begin(&writer, &(struct writer_setup){.events = &monitor->pipeline.written,
                                                 .file = -1,
                                                 .is_pipe_form = true,
                                                 .section = section,
                                                 .describe_machine = describe_this_machine});
    backlog_begin_section(monitor->backlog, writer.pending.data, writer.pending.size);
    writer_free(&writer);
    monitor->pipeline.sampler->start(monitor->pipeline.sampler);
    backlog_end_round(monitor->backlog);
}

void monitor_stop(struct monitor *monitor)
{
    if (monitor->counters) {
        counters_stop(monitor->counters);
        return;
    }
    monitor->pipeline.sampler->stop(monitor->pipeline.sampler);
    on_demand_clear(&monitor->held);
    backlog_end_section(monitor->backlog);
}

int monitor_wake_file(const struct monitor *monitor)
{
    return monitor->counters ? counters_wake_file(monitor->counters)
                             : monitor->pipeline.sampler->wake_file;
}

void monitor_drain(struct monitor *monitor)
{
    if (monitor->counters) {
        counters_drain(monitor->counters);
        return;
    }
    monitor->pipeline.sampler->step(monitor->pipeline.sampler);
    backlog_end_round(monitor->backlog);
}

void monitor_read_counts(struct monitor *monitor, struct counts *counts)
{
    if (!monitor->counters)
        return;
    size_t first = counts->rows.count;
    counters_read(monitor->counters, SINCE_OPENING, counts);
    for (size_t i = 0; i < monitor->at_start.rows.count && first + i < counts->rows.count; i++) {
        uint64_t *count = &counts->rows.items[first + i].count;
        *count -= MIN(*count, monitor->at_start.rows.items[i].count);
    }
}
