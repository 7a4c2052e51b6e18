/* Records flow from the pipeline, by timeline, off_cpu and compressor, to the writer. */
#include "record/run/recorder.h"
#include "read/waits.h"

#include "base/input.h"
#include "base/notice.h"
#include "record/heap/heap_recorder.h"
#include "record/linux/access.h"
#include "record/linux/machine_features.h"
#include "record/output.h"
#include "record/run/compressor.h"
#include "record/run/off_cpu.h"
#include "record/run/pipeline.h"
#include "record/run/workload.h"
#include "record/timeline/stage.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    /* Drains start often, while a short-lived program's files can still be reached. */
    FIRST_DRAIN_MS = 4,
    /* No more than this is lost to SIGKILL. */
    FLUSH_MS = 128,
    /* Where waiting stacks are read from /proc, a wait of this length is sure to have one. */
    STACK_READ_MS = 2,
};

struct recorder {
    struct record_sink sink; /* the last stage before the file */
    struct live_source source;
    struct recorder_setup setup;
    struct measure_options options;
    struct workload workload;
    event_list own_events;
    event_list *events;

    struct pipeline pipeline;
    struct timeline_stage *timeline; /* or NULL */
    struct off_cpu off_cpu;
    struct heap_recorder *heap; /* or NULL */
    uint32_t wait_event;        /* with --off-cpu, its index */

    struct output output;
    VEC(char *) command_line;
    struct compressor compressor;
    struct writer writer;
    struct record_sink *file_sink; /* NULL if no file is being written */

    uint64_t drain_ns, flush_due_ns, sampler_wait_ns;
    uint64_t sample_count, allocation_count, throttle_count;
    uint64_t header_size;
    struct error *failure;
};

static void take_final_record(struct record_sink *sink, const struct perf_event_header *record)
{
    struct recorder *recorder = (struct recorder *)sink;
    recorder->sample_count += record->type == PERF_RECORD_SAMPLE;
    recorder->throttle_count += record->type == PERF_RECORD_THROTTLE;
    if (recorder->setup.record_observer)
        recorder->setup.record_observer->take(recorder->setup.record_observer, record);
    if (recorder->file_sink)
        recorder->file_sink->take(recorder->file_sink, record);
}

/* Only the default event gives way to what the machine has. `*change` says so, or is NULL. */
static struct error *choose_default_event(struct recorder *recorder, char **change)
{
    struct measure_options *options = &recorder->options;
    struct error *refusal = options->uses_timer ? NULL : access_check(ACCESS_OWN_TASKS);
    if (refusal && (refusal->number != EACCES || options->is_system_wide || options->cpus.count))
        return refusal;
    if (refusal) {
        *change = mem_format("%s; sampling on a timer instead (--timer)", refusal->message);
        options->uses_timer = true;
        error_free(refusal);
    }
    struct perf_event_attr cycles = dummy_attr();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.sample_period = UINT32_MAX;
    bool has_cycles = !options->uses_timer && access_accepts(cycles);
    if (!has_cycles && !options->uses_timer)
        *change = mem_string("this machine has no hardware counters (PMU) to sample, so the event "
                             "is cpu-clock rather than cycles");
    TRY(events_parse(recorder->events, has_cycles ? "cycles" : "cpu-clock", NULL));
    if (options->is_prescaled)
        events_prescale(recorder->events);
    return NULL;
}

static struct error *choose_events(struct recorder *recorder, char **change)
{
    struct measure_options *options = &recorder->options;
    recorder->events = recorder->setup.events ? recorder->setup.events : &recorder->own_events;
    if (!recorder->setup.events)
        TRY(events_parse_options(recorder->events, options));
    options->wants_off_cpu |= options->wants_timeline;
    if (!recorder->events->count && !heap_is_alone(options))
        TRY(choose_default_event(recorder, change));
    if (options->delay_ms && (options->uses_timer || options->wants_off_cpu || options->wants_heap))
        return error_usage("--delay cannot go with the timer, --off-cpu, --timeline or --heap; "
                           "record it all, and choose the time with 'report --time'");
    if (options->wants_branches && options->uses_timer)
        return error_usage("-b needs a hardware event, so it cannot go with the timer");
    if (options->wants_off_cpu) {
        recorder->wait_event = (uint32_t)recorder->events->count;
        off_cpu_add_event(recorder->events, !options->uses_timer);
        options->wants_switches = true;
        if (options->call_graph == CALL_GRAPH_NONE)
            options->call_graph = CALL_GRAPH_UNWOUND;
    }
    if (options->wants_timeline)
        TRY(timeline_stage_new(recorder->events, &recorder->workload, &recorder->timeline));
    return NULL;
}

static struct error *open_pipeline(struct recorder *recorder)
{
    const struct measure_options *options = &recorder->options;
    bool has_file = !recorder->setup.writes_no_file;
    struct live_setup outlets = {
        .next = recorder->timeline       ? timeline_stage_sink(recorder->timeline)
                : options->wants_off_cpu ? &recorder->off_cpu.sink
                                         : &recorder->sink,
        .observer = recorder->setup.sample_observer,
        .writer = has_file ? &recorder->writer : NULL,
        .keeps_files = has_file && !options->keeps_no_files,
    };
    struct error *error = pipeline_open(&recorder->pipeline, recorder->events,
                                        &recorder->workload.scope, options, outlets);
    if (!error || options->uses_timer || recorder->setup.events || access_accepts(dummy_attr()) ||
        errno == EMFILE)
        return error;
    struct error *advice = error_new("%s; or sample without it, with --timer", error->message);
    error_free(error);
    return advice;
}

static void begin_file(struct recorder *recorder)
{
    size_t size = 0;
    char *words = file_read_text("/proc/self/cmdline", &size);
    for (size_t at = 0; words && at < size; at += strlen(words + at) + 1)
        vec_push(&recorder->command_line, mem_string(words + at));
    vec_push(&recorder->command_line, NULL);
    free(words);

    unsigned level = recorder->options.compression_level;
    writer_begin(&recorder->writer,
                 &(struct writer_setup){&recorder->pipeline.written, recorder->output.file,
                                        recorder->output.is_stream, recorder->command_line.items,
                                        level, recorder->options.section, describe_this_machine,
                                        NULL, recorder->options.meant_pid});
    recorder->file_sink = &recorder->writer.sink;
    if (level) {
        compressor_begin(&recorder->compressor, level, recorder->file_sink);
        recorder->file_sink = &recorder->compressor.sink;
    }
}

static void connect_stages(struct recorder *recorder)
{
    written_event_list *written = &recorder->pipeline.written;
    bool keeps_switches = recorder->setup.options->wants_switches;
    vec_each(event, written)
        event->attr.context_switch &= keeps_switches;
    if (recorder->options.wants_off_cpu) {
        struct written_event *waits = &written->items[recorder->wait_event];
        off_cpu_begin(&recorder->off_cpu, recorder->pipeline.live, recorder->wait_event,
                      &waits->attr, keeps_switches, &recorder->sink);
        off_cpu_describe(waits, recorder->wait_event);
    }
    if (!recorder->setup.writes_no_file)
        begin_file(recorder);
    if (recorder->heap)
        heap_recorder_start(recorder->heap, live_sink(recorder->pipeline.live), &recorder->sink,
                            written->items[0].ids.items[0]);
    if (recorder->timeline)
        timeline_stage_begin(recorder->timeline, &recorder->off_cpu,
                             written->items[0].ids.items[0]);
}

static bool reads_waiting_stacks(const struct recorder *recorder)
{
    return recorder->options.wants_off_cpu &&
           recorder->events->items[recorder->wait_event].is_injected;
}

static void tell_of_limits(const struct recorder *recorder)
{
    bool omits_kernel = false;
    bool lacks_places = false;
    vec_each(event, recorder->events) {
        omits_kernel |= event->omits_kernel && event->attr.type != PERF_TYPE_TRACEPOINT;
        lacks_places |= event->uses_switch_records;
    }
    struct error *refusal = omits_kernel || lacks_places ? access_check(ACCESS_KERNEL) : NULL;
    if (refusal && lacks_places)
        notice_warning("task switches are recorded without their place in the code, since %s",
                       refusal->message);
    else if (refusal && !recorder->options.is_quiet)
        notice_note("only user mode is sampled, since %s", refusal->message);
    error_free(refusal);
    if (recorder->timeline && timeline_stage_lacks(recorder->timeline) &&
        !recorder->options.is_quiet)
        notice_note("%s", timeline_stage_lacks(recorder->timeline));
}

static struct error *begin(struct recorder *recorder, char **change)
{
    struct workload *workload = &recorder->workload;
    TRY(workload_open(workload, &recorder->options));
    if (recorder->options.wants_heap)
        TRY(heap_recorder_open(&recorder->options, &workload->environment, &recorder->heap));
    TRY(choose_events(recorder, change));
    if (!recorder->setup.writes_no_file)
        TRY(output_open(&recorder->output, recorder->options.output));
    if (recorder->options.is_stopped_by_request && recorder->output.file == STDOUT_FILENO)
        recorder->output.name = "the buffer that 'bareperf read' prints";
    TRY(workload_prepare(workload, recorder->output.file == STDOUT_FILENO));
    TRY(open_pipeline(recorder));
    connect_stages(recorder);
    if (recorder->file_sink) {
        writer_flush(&recorder->writer);
        recorder->header_size = recorder->writer.size;
        errno = recorder->writer.failure;
        if (errno)
            return error_errno("cannot write %s", recorder->output.name);
    }
    recorder->pipeline.sampler->start(recorder->pipeline.sampler);
    if (recorder->options.wants_off_cpu && !recorder->options.uses_timer &&
        !workload->scope.starts_at_exec)
        off_cpu_find_waiting(&recorder->off_cpu, &workload->scope.tids);
    workload_release(workload);
    return workload_confirm(workload);
}

static void free_recorder(struct recorder *recorder)
{
    heap_recorder_free(recorder->heap);
    timeline_stage_free(recorder->timeline);
    pipeline_close(&recorder->pipeline);
    if (recorder->options.compression_level)
        compressor_free(&recorder->compressor);
    writer_free(&recorder->writer);
    vec_each(word, &recorder->command_line)
        free(*word);
    vec_free(&recorder->command_line);
    events_free(&recorder->own_events);
    workload_close(&recorder->workload);
    free(recorder);
}

struct error *recorder_start(const struct recorder_setup *setup, struct recorder **result)
{
    struct recorder *recorder = mem_new(struct recorder);
    recorder->sink.take = take_final_record;
    recorder->setup = *setup;
    recorder->options = *setup->options;
    recorder->output.file = -1;
    recorder->drain_ns = FIRST_DRAIN_MS * NS_PER_MS;

    char *change = NULL;
    struct error *error = begin(recorder, &change);
    if (error) {
        pipeline_close(&recorder->pipeline);
        off_cpu_free(&recorder->off_cpu);
        workload_end(&recorder->workload);
        error_free(output_close(&recorder->output));
        free_recorder(recorder);
    } else {
        if (change && (recorder->options.uses_timer || !recorder->options.is_quiet))
            notice_note("%s", change);
        tell_of_limits(recorder);
    }
    free(change);
    *result = error ? NULL : recorder;
    return error;
}

static void fail(struct recorder *recorder, struct error *error)
{
    recorder->failure = error_first(recorder->failure, error);
}

static bool is_empty(const struct recorder *recorder)
{
    return !recorder->sample_count && !recorder->allocation_count;
}

static void flush(struct recorder *recorder)
{
    if (!recorder->file_sink)
        return;
    if (recorder->options.compression_level && !compressor_flush(&recorder->compressor))
        fail(recorder, error_new("cannot compress the recording"));
    writer_flush(&recorder->writer);
    bool has_data = recorder->writer.size > recorder->header_size;
    /* What a failed write leaves may hold no whole sample. */
    bool is_doubtful = recorder->writer.failure && recorder->output.has_predecessor;
    if (!is_empty(recorder) && has_data && !is_doubtful)
        fail(recorder, output_publish(&recorder->output));
}

bool recorder_step(struct recorder *recorder, int timeout_ms, int wake_file)
{
    struct sampler *sampler = recorder->pipeline.sampler;
    uint64_t wait_ns = MIN(recorder->sampler_wait_ns, recorder->drain_ns);
    if (reads_waiting_stacks(recorder))
        wait_ns = MIN(wait_ns, STACK_READ_MS * NS_PER_MS);
    if (recorder->timeline)
        wait_ns = MIN(wait_ns, TIMELINE_STEP_MS * NS_PER_MS);
    if (timeout_ms >= 0)
        wait_ns = MIN(wait_ns, (uint64_t)timeout_ms * NS_PER_MS);
    recorder->drain_ns = MIN(recorder->drain_ns * 2, FLUSH_MS * NS_PER_MS);
    if (!workload_wait(&recorder->workload, wait_ns, sampler->wake_file, wake_file))
        return false;

    uint64_t drain_time = record_clock_ns();
    recorder->sampler_wait_ns = sampler->step(sampler);
    off_cpu_read_stacks(&recorder->off_cpu);
    if (recorder->heap) {
        uint64_t heap_wait_ns = heap_recorder_step(recorder->heap, &recorder->allocation_count);
        recorder->sampler_wait_ns = MIN(recorder->sampler_wait_ns, heap_wait_ns);
    }
    if (recorder->timeline)
        timeline_stage_step(recorder->timeline, drain_time);
    uint64_t now = record_clock_ns();
    if (now >= recorder->flush_due_ns) {
        flush(recorder);
        recorder->flush_due_ns = now + recorder->drain_ns / 2;
    }
    return !recorder->failure && !recorder->writer.failure;
}

static void tell_of_losses(const struct recorder *recorder, bool has_overflowed)
{
    uint64_t undecodable = live_undecodable(recorder->pipeline.live);
    if (undecodable)
        notice_warning("%" PRIu64
                       " samples from the kernel could not be decoded, and count as lost",
                       undecodable);
    uint64_t lost = live_recording(recorder->pipeline.live)->lost - undecodable;
    if (lost && has_overflowed)
        notice_warning("%" PRIu64 " records were lost, against %" PRIu64 " samples kept, because "
                       "the rings filled up; %senlarge them with -m",
                       lost, recorder->sample_count,
                       recorder->options.wants_off_cpu ? "" : "sample less often, or ");
    else if (lost > recorder->sample_count / 100)
        notice_warning("the kernel skipped %" PRIu64 " samples, against %" PRIu64 " kept, although "
                       "the rings had room; sample less often",
                       lost, recorder->sample_count);
    if (recorder->throttle_count)
        notice_warning("the kernel paused the sampling %" PRIu64 " times, so busy code is "
                       "undercounted; sample less often",
                       recorder->throttle_count);
    if (recorder->timeline)
        timeline_stage_tell_of_spans(recorder->timeline, recorder->options.is_quiet);
    waits_warn_of_missing_stacks(recorder->off_cpu.stackless_ns, recorder->off_cpu.waited_ns);
}

/* An allocation is no sample: a report makes up to four of it, one for each heap event. */
static void tell_what_was_written(const struct recorder *recorder)
{
    struct out counts = {0};
    if (recorder->sample_count || !recorder->heap)
        out_format(&counts, "%" PRIu64 " samples", recorder->sample_count);
    if (recorder->heap)
        out_format(&counts, "%s%" PRIu64 " allocations", counts.size ? " and " : "",
                   recorder->allocation_count);
    notice_note("wrote %s to %s (%.2f MB)", out_string(&counts), recorder->output.name,
                (double)recorder->writer.size / 1e6);
    out_abandon(&counts);
}

static void finish_file(struct recorder *recorder)
{
    struct output *output = &recorder->output;
    flush(recorder);
    writer_finish(&recorder->writer);
    errno = recorder->writer.failure;
    if (errno) {
        bool is_kept = recorder->writer.origin >= 0 && !output->temporary_path;
        fail(recorder, error_errno(is_kept ? "recording stopped; %s keeps what came before"
                                           : "cannot write %s",
                                   output->name));
    } else if (is_empty(recorder) && recorder->workload.status && output->has_predecessor) {
        notice_warning("the command failed before any sample, so %s is left as it was",
                       output->name);
    } else {
        fail(recorder, output_publish(output));
        if (!recorder->failure && !recorder->options.is_quiet)
            tell_what_was_written(recorder);
    }
    fail(recorder, output_close(output));
}

struct error *recorder_finish(struct recorder *recorder, int *command_status)
{
    struct workload *workload = &recorder->workload;
    uint64_t end_time = record_clock_ns();
    bool has_overflowed = recorder->pipeline.sampler->stop(recorder->pipeline.sampler);
    if (recorder->heap)
        heap_recorder_stop(recorder->heap,
                           workload->has_child_ended && !workload->signals.stop_signal,
                           &recorder->allocation_count);
    if (recorder->timeline)
        timeline_stage_end(recorder->timeline, end_time);
    off_cpu_end_waits(&recorder->off_cpu, end_time);
    off_cpu_free(&recorder->off_cpu);
    if (workload->signals.stop_signal && !workload->signals.is_from_terminal &&
        !recorder->options.is_quiet && !recorder->options.is_stopped_by_request)
        notice_note("recording stopped by signal %d (%s)", workload->signals.stop_signal,
                    strsignal(workload->signals.stop_signal));
    if (recorder->setup.at_end)
        recorder->setup.at_end(recorder->setup.sample_observer);
    tell_of_losses(recorder, has_overflowed);
    if (recorder->file_sink)
        finish_file(recorder);

    /* The command's work should not be lost just because there is no room for its profile. */
    while (recorder->failure && workload->child && workload_wait(workload, NO_TIMEOUT, -1, -1))
        continue;
    *command_status = workload_end(workload);
    struct error *failure = recorder->failure;
    free_recorder(recorder);
    return failure;
}

struct error *recorder_run(const struct recorder_setup *setup, int *command_status)
{
    struct recorder *recorder;
    TRY(recorder_start(setup, &recorder));
    while (recorder_step(recorder, -1, -1))
        continue;
    return recorder_finish(recorder, command_status);
}

void recorder_inject(struct recorder *recorder, const struct perf_event_header *record)
{
    live_sink(recorder->pipeline.live)->take(live_sink(recorder->pipeline.live), record);
}

const struct recording *recorder_recording(const struct recorder *recorder)
{
    return live_recording(recorder->pipeline.live);
}

static struct recorder *recorder_of(const struct live_source *source)
{
    return (struct recorder *)((char *)source - offsetof(struct recorder, source));
}

static bool step_source(struct live_source *source, int timeout_ms)
{
    return recorder_step(recorder_of(source), timeout_ms, -1);
}

static const char *advise(const struct live_source *source)
{
    (void)source;
    return "the tasks have not run, or the event has not occurred";
}

static struct error *finish_source(struct live_source *source, int *status)
{
    return recorder_finish(recorder_of(source), status);
}

static struct symbolizer *lend_symbolizer(struct live_source *source)
{
    return live_symbolizer(recorder_of(source)->pipeline.live);
}

static void forget(struct live_source *source)
{
    live_forget(recorder_of(source)->pipeline.live);
}

struct error *recorder_open(const struct source_setup *setup, struct live_source **source)
{
    struct recorder *recorder;
    TRY(recorder_start(&(struct recorder_setup){.options = setup->options,
                                                .writes_no_file = setup->is_watched,
                                                .sample_observer = setup->sink,
                                                .at_end = setup->at_end},
                       &recorder));
    recorder->source = (struct live_source){live_recording(recorder->pipeline.live),
                                            step_source,
                                            advise,
                                            finish_source,
                                            lend_symbolizer,
                                            forget};
    *source = &recorder->source;
    return NULL;
}
