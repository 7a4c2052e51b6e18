#include "record/linux/capture.h"

#include "base/notice.h"
#include "record/clock.h"
#include "record/linux/access.h"
#include "record/linux/attach.h"
#include "record/linux/kernel_files.h"
#include "record/linux/rings.h"
#include "record/linux/sampling.h"
#include "record/linux/snapshot.h"
#include "record/linux/traces.h"

#include <sys/ioctl.h>
#include <unistd.h>

struct source {
    struct linux_event *event;
    descriptor_list descriptors;
    uint64_t switches; /* since its last sample, if it is made from switch records */
};

struct losses {
    uint64_t in_records, reported;
};

struct capture {
    struct record_sink sink;
    struct record_sink *next; /* during a drain */
    struct scope *scope;
    bool keeps_switches, is_stopping;
    uint64_t start_time;         /* of the sampling; the tracker starts earlier */
    uint64_t delay_ns, due_time; /* the latter is 0 unless the sampling is yet to start */

    VEC(struct source) sources;
    /* Maps, names and forks come from an event of their own, which runs on every CPU. */
    struct linux_event tracker;
    descriptor_list trackers;
    struct rings rings;
    written_event_list written;

    /* Where there are side rings, the main ones can lose only samples. */
    struct losses lost, lost_samples;
    struct out made;
};

static void sample_switch(struct capture *capture, const struct record_origin *origin)
{
    vec_each(source, &capture->sources) {
        if (!source->event->uses_switch_records ||
            ++source->switches < source->event->attr.sample_period)
            continue;
        struct made_sample sample = {.origin = *origin, .period = source->switches};
        sample.origin.id = made_event_id((size_t)(source - capture->sources.items));
        record_send_sample(&capture->made, &sample, capture->next);
        source->switches = 0;
    }
}

/* Sends what is new of `total`, since a loss that a stop has reported may yet come in a record. */
static void report_loss(struct capture *capture, struct losses *losses, uint64_t total,
                        const struct record_origin *origin)
{
    if (total <= losses->reported)
        return;
    bool is_of_samples = losses == &capture->lost_samples;
    record_begin(&capture->made, is_of_samples ? PERF_RECORD_LOST_SAMPLES : PERF_RECORD_LOST, 0);
    if (!is_of_samples)
        out_u64(&capture->made, origin->id);
    out_u64(&capture->made, total - losses->reported);
    record_send(&capture->made, origin, capture->next);
    losses->reported = total;
}

static struct losses *losses_of(struct capture *capture, bool is_side)
{
    return capture->rings.has_sides && !is_side ? &capture->lost_samples : &capture->lost;
}

/* Of the ring that is being read. */
static void take_loss(struct capture *capture, uint64_t count, const struct record_origin *origin)
{
    struct losses *losses = losses_of(capture, capture->rings.current->is_side);
    losses->in_records += count;
    report_loss(capture, losses, losses->in_records, origin);
}

static bool is_open_on(const descriptor_list *descriptors, uint32_t cpu)
{
    vec_each(descriptor, descriptors) {
        if (descriptor->cpu == cpu)
            return true;
    }
    return false;
}

static void take_trace(struct capture *capture, const struct perf_event_header *record)
{
    vec_each(source, &capture->sources) {
        if (!source->event->decode_trace ||
            !is_open_on(&source->descriptors, record_origin(record)->cpu))
            continue;
        if (traces_take(&capture->rings, record, source->event, capture->next) &&
            !capture->is_stopping) {
            descriptors_enable(&source->descriptors, true);
            take_loss(capture, 1, record_origin(record)); /* at least */
        }
        return;
    }
}

static void expect_sample(struct record_sink *sink, uint64_t ip)
{
    struct record_sink *next = ((struct capture *)sink)->next;
    if (next->expect)
        next->expect(next, ip);
}

static void take_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct capture *capture = (struct capture *)sink;
    if (record->type == PERF_RECORD_LOST) {
        take_loss(capture, ((const struct lost_record *)record)->count, record_origin(record));
        return;
    }
    if (record->type == PERF_RECORD_AUX) {
        take_trace(capture, record);
        return;
    }
    if (record_is_switch(record)) {
        const struct record_origin *origin = record_origin(record);
        if (origin->time < capture->start_time ||
            (scope_omits_cpus(capture->scope) && !ids_hold(&capture->scope->cpus, origin->cpu)))
            return;
        if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
            sample_switch(capture, origin);
        if (!capture->keeps_switches)
            return;
    }
    capture->next->take(capture->next, record);
}

static struct error *choose_rates(event_list *events, const struct measure_options *options)
{
    vec_each(event, events) {
        event->uses_switch_records =
            event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
            event_needs_switch_records(event);
        if (!event->is_injected)
            TRY(error_within(sampling_choose_rate(event, options), "%s", event->name));
        if (event->uses_switch_records) {
            event->attr.sample_type = MADE_SAMPLE_FIELDS;
            event->attr.sample_period = event->attr.freq ? 1 : event->attr.sample_period;
            event->attr.freq = false;
        }
    }
    return NULL;
}

static bool is_opened(const struct linux_event *event)
{
    return !event->is_injected && !event->uses_switch_records;
}

static void prepare_attrs(struct capture *capture, const struct measure_options *options)
{
    struct perf_event_attr *tracker = &capture->tracker.attr;
    *tracker = dummy_attr();
    tracker->read_format = PERF_FORMAT_LOST; /* since Linux 6.0 */
    if (!access_accepts(*tracker))
        tracker->read_format = 0;
    tracker->build_id = true; /* since Linux 5.12 */
    if (tracker->read_format == 0 && !access_accepts(*tracker))
        tracker->build_id = false;
    tracker->mmap = tracker->mmap2 = tracker->comm = tracker->comm_exec = tracker->task = true;
    tracker->context_switch = options->wants_switches;
    /* Linux perf finds call-frame information through the maps that are not executable. */
    tracker->mmap_data = options->call_graph == CALL_GRAPH_DWARF;
    rings_prepare_attr(tracker);
    capture->tracker.opens_running = capture->scope->selection;

    vec_each(source, &capture->sources) {
        struct linux_event *event = source->event;
        struct perf_event_attr *attr = &event->attr;
        tracker->mmap_data |= attr->mmap_data;
        tracker->context_switch |= event->uses_switch_records;
        attr->mmap = attr->mmap2 = attr->mmap_data = attr->comm = attr->task = false;
        attr->read_format = tracker->read_format;
        attr->exclude_idle |= options->omits_idle && event_is_clock(event);
        rings_prepare_attr(attr);
        event->is_delayed = options->delay_ms;
        event->opens_running =
            capture->scope->selection && !event->watches_machine && !event->decode_trace;
        if (options->wants_branches && is_opened(event) && !event->watches_machine &&
            !event->is_wait) {
            attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
            attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
        }
        if (is_opened(event) && !event->watches_machine)
            sampling_choose_stacks(event, options, capture->rings.size);
    }
}

/* Each kind of core has a tracing PMU of its own, and all draw on the same locked memory. */
static struct error *open_traces(struct capture *capture)
{
    descriptor_list tracing = {0};
    vec_each(source, &capture->sources) {
        if (source->event->decode_trace)
            vec_append(&tracing, source->descriptors.items, source->descriptors.count);
    }
    struct error *error = traces_open(&capture->rings, &tracing);
    vec_free(&tracing);
    return error_within(error, "cannot sample into a trace");
}

static struct error *open_for_scope(void *context, const struct scope *scope)
{
    struct capture *capture = context;
    /* A process may bring its maps from outside a cgroup, so all are tracked. */
    struct scope everywhere = *scope;
    everywhere.cpus = everywhere.online_cpus;
    everywhere.has_cgroup = false;
    TRY(descriptors_open(&capture->trackers, &capture->tracker, &everywhere, true, NULL));

    const struct scope machine = {.cpus = everywhere.cpus};
    const descriptor_list *leader = NULL;
    vec_each(source, &capture->sources) {
        struct linux_event *event = source->event;
        if (!event->joins_group)
            leader = NULL;
        if (!is_opened(event) || (event->watches_machine && source->descriptors.count))
            continue;
        struct error *error = descriptors_open(
            &source->descriptors, event, event->watches_machine ? &machine : scope, true, leader);
        TRY(error_within(error, "cannot sample %s", event->name));
        if (!leader)
            leader = &source->descriptors;
    }
    return NULL;
}

static struct error *connect_events(struct capture *capture)
{
    if (!capture->tracker.opens_running)
        TRY(rings_connect_to_sides(&capture->rings, &capture->trackers));
    vec_each(source, &capture->sources) {
        if (source->event->opens_running)
            continue;
        TRY((source->event->watches_machine ? rings_connect_to_sides : rings_connect)(
            &capture->rings, &source->descriptors));
    }
    return open_traces(capture);
}

static void close_events(struct capture *capture)
{
    traces_close(&capture->rings);
    vec_each(source, &capture->sources)
        descriptors_close(&source->descriptors);
    descriptors_close(&capture->trackers);
}

static void close_for_task(void *context, uint32_t tid)
{
    struct capture *capture = context;
    vec_each(source, &capture->sources)
        descriptors_close_task(&source->descriptors, tid);
    descriptors_close_task(&capture->trackers, tid);
}

static struct error *open_events(struct capture *capture)
{
    struct scope *scope = capture->scope;
    if (scope->selection)
        return attach_to_selection(
            scope, &(struct attacher){open_for_scope, close_for_task, capture, &capture->rings});
    TRY(open_for_scope(capture, scope));
    for (int i = 1; i < MAX_ATTACH_ATTEMPTS && scope_refresh(scope); i++) {
        close_events(capture);
        TRY(open_for_scope(capture, scope));
    }
    return NULL;
}

static void add_ids(struct written_event *written, const descriptor_list *descriptors)
{
    vec_each(descriptor, descriptors)
        ioctl(descriptor->file, PERF_EVENT_IOC_ID, vec_add(&written->ids));
}

/* In the file, the first event stands for the tracker too. */
static void describe_events(struct capture *capture)
{
    vec_each(source, &capture->sources) {
        const struct linux_event *event = source->event;
        size_t index = capture->written.count;
        struct written_event *written = vec_add(&capture->written);
        *written = (struct written_event){event->name, event->tracepoint, event->attr, {0}};
        add_ids(written, &source->descriptors);
        if (!is_opened(event))
            vec_push(&written->ids, made_event_id(index));
        if (index)
            continue;
        add_ids(written, &capture->trackers);
        struct perf_event_attr *attr = &written->attr;
        attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
        attr->mmap_data = capture->tracker.attr.mmap_data;
        attr->build_id = capture->tracker.attr.build_id;
        attr->context_switch = capture->keeps_switches;
    }
}

static struct error *set_up(struct capture *capture, event_list *events, struct scope *scope,
                            const struct measure_options *options)
{
    TRY(choose_rates(events, options));
    const id_list *cpus = &scope->online_cpus;
    uint64_t ring_bytes = sampling_ring_bytes(events, options, cpus->count);
    vec_each(event, events) {
        if (event->decode_trace && !options->ring_bytes)
            ring_bytes = TRACED_RING_BYTES;
    }
    /* A lost switch spoils every span that is open, and the longest are the likeliest. */
    TRY((options->wants_timeline ? rings_open_with_sides : rings_open)(&capture->rings, cpus,
                                                                       ring_bytes));
    if (capture->rings.size < options->ring_bytes)
        notice_warning("each ring has only %zu KB; for more, raise 'ulimit -l' or "
                       "kernel.perf_event_mlock_kb",
                       capture->rings.size / 1024);
    prepare_attrs(capture, options);
    TRY(open_events(capture));
    TRY(connect_events(capture));
    describe_events(capture);
    return NULL;
}

struct error *capture_open(event_list *events, struct scope *scope,
                           const struct measure_options *options, struct capture **result)
{
    struct capture *capture = mem_new(struct capture);
    capture->sink = (struct record_sink){take_record, expect_sample};
    capture->scope = scope;
    capture->keeps_switches = options->wants_switches;
    capture->delay_ns = options->delay_ms * NS_PER_MS;
    vec_each(event, events)
        vec_add(&capture->sources)->event = event;
    struct error *error = set_up(capture, events, scope, options);
    if (error)
        capture_close(capture);
    *result = error ? NULL : capture;
    return error;
}

void capture_close(struct capture *capture)
{
    if (!capture)
        return;
    close_events(capture);
    rings_close(&capture->rings);
    vec_free(&capture->sources);
    written_events_free(&capture->written);
    out_abandon(&capture->made);
    free(capture);
}

const written_event_list *capture_events(const struct capture *capture)
{
    return &capture->written;
}

static void enable_sources(const struct capture *capture, bool is_enabled)
{
    vec_each(source, &capture->sources)
        descriptors_enable(&source->descriptors, is_enabled);
}

static bool sees_kernel(const struct capture *capture)
{
    vec_each(source, &capture->sources) {
        if (is_opened(source->event) && !source->event->attr.exclude_kernel)
            return true;
    }
    return false;
}

static void start_sampling(struct capture *capture)
{
    vec_each(source, &capture->sources) {
        if (source->event->opens_running)
            rings_connect_late(&capture->rings, &source->descriptors, false);
    }
    enable_sources(capture, true);
    capture->start_time = record_clock_ns();
    capture->due_time = 0;
}

uint64_t capture_end_delay(struct capture *capture)
{
    uint64_t now = record_clock_ns();
    if (capture->due_time && now >= capture->due_time)
        start_sampling(capture);
    return capture->due_time ? capture->due_time - now : UINT64_MAX;
}

/* The tracker starts before the snapshot and the sampling after it, so nothing falls between. */
void capture_start(struct capture *capture, struct record_sink *sink)
{
    struct scope *scope = capture->scope;
    if (sees_kernel(capture))
        snapshot_kernel(sink);
    if (capture->delay_ns) {
        capture->due_time = record_clock_ns() + capture->delay_ns;
        capture->start_time = UINT64_MAX;
    }
    if (scope->starts_at_exec) {
        vec_each(source, &capture->sources) {
            if (source->event->watches_machine)
                descriptors_enable(&source->descriptors, true);
        }
        return;
    }
    uint64_t time = record_clock_ns();
    if (capture->tracker.opens_running)
        rings_connect_late(&capture->rings, &capture->trackers, true);
    descriptors_enable(&capture->trackers, true);
    if (scope->selection)
        scope_refresh(scope);
    id_list everyone = {0};
    if (!scope->tids.count)
        kernel_numbered_entries(&everyone, "/proc");
    vec_each(pid, scope->tids.count ? &scope->pids : &everyone) {
        snapshot_names(*pid, time, sink);
        snapshot_maps(*pid, time, capture->tracker.attr.mmap_data, sink);
    }
    vec_free(&everyone);
    if (!capture->delay_ns)
        start_sampling(capture);
}

static uint64_t count_lost(const descriptor_list *descriptors)
{
    uint64_t lost = 0;
    vec_each(descriptor, descriptors) {
        struct {
            uint64_t value, lost;
        } reading;
        if (read(descriptor->file, &reading, sizeof reading) == sizeof reading)
            lost += reading.lost;
    }
    return lost;
}

void capture_stop(struct capture *capture, struct record_sink *sink)
{
    enable_sources(capture, false);
    descriptors_enable(&capture->trackers, false);
    capture->is_stopping = true;
    capture_drain(capture, sink);
    capture->is_stopping = false;

    /* The kernel reports a loss with the next record that fits, and there may never be one. */
    uint64_t lost = count_lost(&capture->trackers), lost_samples = 0;
    vec_each(source, &capture->sources) {
        bool is_of_samples = losses_of(capture, source->event->watches_machine) != &capture->lost;
        *(is_of_samples ? &lost_samples : &lost) += count_lost(&source->descriptors);
    }
    struct record_origin end = {.time = record_clock_ns()};
    report_loss(capture, &capture->lost, lost, &end);
    report_loss(capture, &capture->lost_samples, lost_samples, &end);
}

int capture_wake_file(const struct capture *capture)
{
    return capture->rings.wake_file;
}

void capture_drain(struct capture *capture, struct record_sink *sink)
{
    capture->next = sink;
    rings_drain(&capture->rings, &capture->sink);
}

bool capture_has_overflowed(const struct capture *capture)
{
    return capture->lost.in_records || capture->lost_samples.in_records ||
           capture->rings.was_crowded;
}
