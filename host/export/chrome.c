/*
 * Chrome's trace event format, which Perfetto opens: a flame chart for each thread, and a track for
 * each CPU that shows which task or interrupt held it. A heap's size is a counter.
 */
#include "export/chrome.h"

#include "profile/functions.h"
#include "profile/heap.h"
#include "profile/threads.h"

/* Tracks have numbers of their own, as a target's ids may be 0, absent or on several CPUs. */
enum {
    CPUS_PROCESS = 1,
    FIRST_PROCESS = 2,
};

struct slice {
    uint32_t function;
    struct total total;
};

struct writer {
    const struct export_job *job;
    struct json json;
    struct function_index functions;
    TABLE(uint64_t) processes; /* (source, pid) */
    uint32_t track_count;
    VEC(struct slice) open; /* from the root */
    id_list frames;
};

void chrome_begin_event(struct json *json, const char *phase, struct chrome_track track)
{
    json_break_line(json);
    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_unsigned(json, "pid", track.process);
    json_unsigned(json, "tid", track.thread);
}

void chrome_write_microseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_real(json, key, (double)nanoseconds / 1000);
}

void chrome_name_track(struct json *json, const char *what, struct chrome_track track, char *name)
{
    chrome_begin_event(json, "M", track);
    json_string(json, "name", what);
    json_begin_object(json, "args");
    json_string(json, "name", name);
    json_end_object(json);
    json_end_object(json);
    free(name);
}

static void write_runs(struct writer *writer)
{
    const struct profile *profile = writer->job->profile;
    struct json *json = &writer->json;
    struct id_map tracks = {0};
    if (profile->runs.count)
        chrome_name_track(json, "process_name", (struct chrome_track){CPUS_PROCESS, 0},
                          mem_string("CPUs"));
    vec_each(run, &profile->runs) {
        const struct context *context = &profile->contexts.items[run->context];
        uint32_t *thread = id_map_at(&tracks, id_pair(context->source, context->cpu));
        if (*thread == NO_ID) {
            *thread = ++writer->track_count;
            chrome_name_track(json, "thread_name", (struct chrome_track){CPUS_PROCESS, *thread},
                              context->cpu == NO_ID ? mem_string("CPU")
                                                    : mem_format("CPU %u", context->cpu));
        }
        chrome_begin_event(json, "X", (struct chrome_track){CPUS_PROCESS, *thread});
        json_string(json, "name", context->task);
        chrome_write_microseconds(json, "ts", run->start);
        chrome_write_microseconds(json, "dur", run->end - run->start);
        json_end_object(json);
    }
    id_map_free(&tracks);
}

static void close_slices(struct writer *writer, struct chrome_track track, size_t kept,
                         uint64_t time)
{
    struct json *json = &writer->json;
    while (writer->open.count > kept) {
        struct total total = writer->open.items[--writer->open.count].total;
        chrome_begin_event(json, "E", track);
        chrome_write_microseconds(json, "ts", time);
        json_begin_object(json, "args");
        json_unsigned(json, "samples", total.samples);
        json_unsigned(json, "period", total.period);
        json_end_object(json);
        json_end_object(json);
    }
}

static void add_sample(struct writer *writer, struct chrome_track track,
                       const struct kept_sample *sample, uint64_t start)
{
    const struct profile *profile = writer->job->profile;
    profile_stack_frames(profile, sample->stack, &writer->frames);
    for (size_t depth = 0; depth < writer->frames.count; depth++) {
        uint32_t frame = writer->frames.items[writer->frames.count - 1 - depth];
        uint32_t function = writer->functions.of_frame[frame];
        if (depth == writer->open.count || writer->open.items[depth].function != function) {
            close_slices(writer, track, depth, start);
            vec_push(&writer->open, (struct slice){.function = function});
            chrome_begin_event(&writer->json, "B", track);
            json_string(&writer->json, "name", profile->frames.items[frame].function);
            chrome_write_microseconds(&writer->json, "ts", start);
            json_end_object(&writer->json);
        }
        total_add(&writer->open.items[depth].total, kept_sample_total(sample));
    }
    close_slices(writer, track, writer->frames.count, start);
}

static int compare_gaps(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median time from a sample to the next on its thread, or 1 µs if there is no such pair. */
static uint64_t usual_gap(const struct profile *profile, const sampled_thread_list *threads)
{
    VEC(uint64_t) gaps = {0};
    vec_each(thread, threads) {
        const uint32_t *samples = thread->samples.items;
        for (size_t i = 1; i < thread->samples.count; i++)
            vec_push(&gaps, profile->samples.items[samples[i]].time -
                                profile->samples.items[samples[i - 1]].time);
    }
    vec_sort(&gaps, compare_gaps);
    uint64_t gap = gaps.count ? gaps.items[gaps.count / 2] : 1000;
    vec_free(&gaps);
    return MAX(gap, 1);
}

/* A sample lasts until the thread's next, unless that is so late that the thread had stopped. */
static void write_samples(struct writer *writer, struct chrome_track track, const id_list *samples,
                          uint64_t gap)
{
    uint64_t last = 0;
    vec_each(index, samples) {
        const struct kept_sample *sample = &writer->job->profile->samples.items[*index];
        if ((sample->time - last) / 2 >= gap)
            close_slices(writer, track, 0, last + gap);
        add_sample(writer, track, sample, sample->time);
        last = sample->time;
    }
    close_slices(writer, track, 0, last + gap);
}

static void write_waits(struct writer *writer, struct chrome_track track, const id_list *waits)
{
    uint64_t last = 0;
    vec_each(index, waits) {
        const struct kept_sample *wait = &writer->job->profile->samples.items[*index];
        add_sample(writer, track, wait, wait->time - MIN(wait->period, wait->time - last));
        close_slices(writer, track, 0, wait->time);
        last = wait->time;
    }
}

static void write_thread(struct writer *writer, const struct sampled_thread *thread, uint64_t gap)
{
    const struct context *context = thread->context;
    size_t known = writer->processes.count;
    uint64_t key = id_pair(context->source, context->pid);
    uint32_t process = table_intern(&writer->processes, &key, sizeof key);
    struct chrome_track track = {FIRST_PROCESS + process, ++writer->track_count};
    if (process == known)
        chrome_name_track(&writer->json, "process_name", track,
                          context->pid == NO_ID
                              ? mem_string("Tasks")
                              : mem_format("%s (pid %u)", context->task, context->pid));
    chrome_name_track(&writer->json, "thread_name", track, thread_name(context));
    if (writer->job->profile->events.items[context->event].about.kind == EVENT_WAIT)
        write_waits(writer, track, &thread->samples);
    else
        write_samples(writer, track, &thread->samples, gap);
}

static void write_heap_size(struct writer *writer, const struct heap_summary *heap,
                            struct chrome_track track)
{
    const struct filter *filter = writer->job->filter;
    struct json *json = &writer->json;
    chrome_name_track(json, "process_name", track,
                      mem_format("Heap%s%s", heap->is_estimate ? " (an estimate)" : "",
                                 heap->loss_count ? " (uncertain)" : ""));
    vec_each(point, &heap->sizes) {
        if (filter->has_time &&
            (point->time < filter->first_time || point->time > filter->last_time))
            continue;
        chrome_begin_event(json, "C", track);
        json_string(json, "name", "heap");
        chrome_write_microseconds(json, "ts", point->time);
        json_begin_object(json, "args");
        json_unsigned(json, "bytes", point->bytes);
        json_end_object(json);
        json_end_object(json);
    }
}

struct error *export_chrome(const struct export_job *job, struct out *out)
{
    const struct profile *profile = job->profile;
    const struct profile_event *event = &profile->events.items[job->event];
    if (event->total.samples && !(event->fields & HAS_TIME))
        return error_new("a trace needs the time of each sample, which was not recorded");

    struct writer writer = {
        .job = job, .json = {.out = out}, .functions = function_index_build(profile)};
    sampled_thread_list threads = threads_of_event(profile, job->event);
    uint64_t gap = usual_gap(profile, &threads);
    json_begin_object(&writer.json, NULL);
    json_string(&writer.json, "displayTimeUnit", "ns");
    json_begin_array(&writer.json, "traceEvents");
    write_runs(&writer);
    vec_each(thread, &threads)
        write_thread(&writer, thread, gap);
    uint32_t process = FIRST_PROCESS + (uint32_t)writer.processes.count;
    const struct heap_summary *heap = heap_sizes_of(profile);
    if (heap)
        write_heap_size(&writer, heap, (struct chrome_track){process++, 0});
    struct error *error = chrome_write_timing(
        job, &writer.json, (struct chrome_track){process, writer.track_count + 1});
    json_end_array(&writer.json);
    json_end_object(&writer.json);
    out_char(out, '\n');

    sampled_threads_free(&threads);
    function_index_free(&writer.functions);
    table_free(&writer.processes);
    vec_free(&writer.open);
    vec_free(&writer.frames);
    return error;
}
