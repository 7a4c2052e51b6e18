/* speedscope's file format: one sampled profile for each thread, in order of time. */
#include "base/json.h"
#include "export/export.h"
#include "profile/functions.h"
#include "profile/threads.h"

static const char *unit_of(const struct export_job *job)
{
    static const char *const names[] = {[UNIT_EVENTS] = "none",
                                        [UNIT_NANOSECONDS] = "nanoseconds",
                                        [UNIT_MICROSECONDS] = "microseconds",
                                        [UNIT_BYTES] = "bytes"};
    enum event_unit unit = job->profile->events.items[job->event].about.unit;
    return names[job->weighs_samples ? UNIT_EVENTS : unit];
}

static void write_frames(struct json *json, const struct profile *profile,
                         const struct function_index *functions)
{
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    vec_each(first, &functions->first_frame) {
        const struct frame *frame = &profile->frames.items[*first];
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "name", frame->function);
        json_string(json, "file", profile->objects.items[frame->object].name);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

/* Neighbours with the same stack become one sample. */
static void write_samples(struct json *json, const struct export_job *job,
                          const struct function_index *functions,
                          const struct sampled_thread *thread)
{
    VEC(uint64_t) weights = {0};
    id_list frames = {0};
    uint32_t stack = NO_ID;
    json_begin_array(json, "samples");
    vec_each(index, &thread->samples) {
        const struct kept_sample *sample = &job->profile->samples.items[*index];
        uint64_t weight = export_weight(job, kept_sample_total(sample));
        if (weights.count && sample->stack == stack) {
            *vec_last(&weights) += weight;
            continue;
        }
        stack = sample->stack;
        vec_push(&weights, weight);
        profile_stack_frames(job->profile, stack, &frames);
        json_break_line(json);
        json_begin_array(json, NULL);
        for (size_t i = frames.count; i-- > 0;)
            json_unsigned(json, NULL, functions->of_frame[frames.items[i]]);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "weights");
    vec_each(weight, &weights)
        json_unsigned(json, NULL, *weight);
    json_end_array(json);
    vec_free(&weights);
    vec_free(&frames);
}

struct error *export_speedscope(const struct export_job *job, struct out *out)
{
    struct function_index functions = function_index_build(job->profile);
    sampled_thread_list threads = threads_of_event(job->profile, job->event);
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&json, "exporter", "bareperf@" BAREPERF_VERSION);
    json_string(&json, "name", job->title);
    write_frames(&json, job->profile, &functions);
    json_begin_array(&json, "profiles");
    vec_each(thread, &threads) {
        char *name = thread_name(thread->context);
        json_break_line(&json);
        json_begin_object(&json, NULL);
        json_string(&json, "type", "sampled");
        json_string(&json, "name", name);
        json_string(&json, "unit", unit_of(job));
        json_unsigned(&json, "startValue", 0);
        json_unsigned(&json, "endValue", export_weight(job, thread->total));
        write_samples(&json, job, &functions, thread);
        json_end_object(&json);
        free(name);
    }
    json_end_array(&json);
    json_end_object(&json);
    out_char(out, '\n');
    sampled_threads_free(&threads);
    function_index_free(&functions);
    return NULL;
}
