#include "library/monitor.h"

#include "record/clock.h"
#include "record/linux/capture.h"
#include "record/linux/counters.h"
#include "record/linux/machine_features.h"
#include "record/run/live.h"

#include <errno.h>

/* With nobody reading, names and maps stop piling up here too. */
enum {
    LARGEST_OVERFLOW = 64 << 20
};

struct monitor {
    struct record_sink sink; /* between the unwinder and the writer */
    struct backlog *backlog;
    event_list events;
    struct scope scope;

    struct counters *counters; /* either these */
    struct counts at_start;

    struct capture *capture; /* or the rest */
    struct live *live;
    written_event_list written;
    struct writer writer;
    uint64_t unreported_losses;
    struct out made;
};

void monitor_request_free(struct monitor_request *request)
{
    measure_options_free(&request->options);
    vec_free(&request->periods);
    arena_free(&request->texts);
}

static void report_losses(struct monitor *monitor)
{
    if (!monitor->unreported_losses)
        return;
    record_begin(&monitor->made, PERF_RECORD_LOST, 0);
    out_u64(&monitor->made, 0);
    out_u64(&monitor->made, monitor->unreported_losses);
    record_send(&monitor->made, &(struct record_origin){.time = record_clock_ns()},
                &monitor->writer.sink);
    monitor->unreported_losses = 0;
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct monitor *monitor = (struct monitor *)sink;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    size_t needed = backlog_size(monitor->backlog) + monitor->writer.pending.size + record->size;
    if (needed > monitor->backlog->capacity + (is_sample ? 0 : LARGEST_OVERFLOW)) {
        bool is_loss = record->type == PERF_RECORD_LOST;
        monitor->unreported_losses += is_loss ? ((const struct lost_record *)record)->count : 1;
        return;
    }
    report_losses(monitor);
    monitor->writer.sink.take(&monitor->writer.sink, record);
}

static void hand_over(struct monitor *monitor)
{
    writer_flush(&monitor->writer);
    backlog_add(monitor->backlog, monitor->writer.pending.data, monitor->writer.pending.size);
    monitor->writer.pending.size = 0;
}

static struct error *open_capture(struct monitor *monitor, const struct monitor_request *request)
{
    for (size_t i = 0; i < monitor->events.count; i++) {
        struct linux_event *event = &monitor->events.items[i];
        event->attr.sample_period = request->periods.items[i] * event->divisor;
    }
    TRY(capture_open(&monitor->events, &monitor->scope, &request->options, &monitor->capture));
    const written_event_list *opened = capture_events(monitor->capture);
    for (size_t i = 0; i < opened->count; i++)
        vec_push(&monitor->written,
                 live_describe_event(&monitor->events.items[i], &opened->items[i]));
    monitor->live = live_new(
        &(struct live_setup){.events = &monitor->events, .opened = opened, .next = &monitor->sink});
    return NULL;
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
        request->is_sampling ? open_capture(monitor, request) : open_counters(monitor);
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
    live_free(monitor->live);
    capture_close(monitor->capture);
    writer_free(&monitor->writer);
    written_events_free(&monitor->written);
    out_abandon(&monitor->made);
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
    writer_free(&monitor->writer);
    writer_begin(&monitor->writer,
                 &(struct writer_setup){.events = &monitor->written,
                                        .file = -1,
                                        .is_pipe_form = true,
                                        .section = section,
                                        .describe_machine = describe_this_machine});
    capture_start(monitor->capture, live_sink(monitor->live));
    hand_over(monitor);
}

void monitor_stop(struct monitor *monitor)
{
    if (monitor->counters) {
        counters_stop(monitor->counters);
        return;
    }
    capture_stop(monitor->capture, live_sink(monitor->live));
    report_losses(monitor);
    hand_over(monitor);
}

int monitor_wake_file(const struct monitor *monitor)
{
    return monitor->counters ? counters_wake_file(monitor->counters)
                             : capture_wake_file(monitor->capture);
}

void monitor_drain(struct monitor *monitor)
{
    if (monitor->counters) {
        counters_drain(monitor->counters);
        return;
    }
    capture_drain(monitor->capture, live_sink(monitor->live));
    hand_over(monitor);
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
