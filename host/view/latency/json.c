#include "view/latency/view.h"
#include "view/latency/words.h"

struct writer {
    struct json *json;
    const struct timing *timing;
    struct names words;
    id_list frames;
};

static const char *const table_keys[TABLE_COUNT] = {[EPISODE_HANDLER] = "interrupts",
                                                    [EPISODE_WAKEUP] = "tasks",
                                                    [EPISODE_SPAN] = "spans",
                                                    [EPISODE_WAIT] = "waits"};

void latency_write_durations(struct json *json, const char *key, const struct distribution *set)
{
    json_begin_object(json, key);
    json_unsigned(json, "count", set->count);
    json_unsigned(json, "total_ns", set->total);
    json_unsigned(json, "min_ns", set->min);
    json_unsigned(json, "p50_ns", distribution_percentile(set, 50));
    json_unsigned(json, "p99_ns", distribution_percentile(set, 99));
    json_unsigned(json, "max_ns", set->max);
    json_end_object(json);
}

static void write_histogram(struct json *json, const struct distribution *set)
{
    struct histogram_bin bins[HISTOGRAM_BINS];
    size_t count = distribution_histogram(set, bins);
    json_begin_array(json, "histogram");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "from_ns", bins[i].from);
        json_unsigned(json, "to_ns", bins[i].to);
        json_unsigned(json, "count", bins[i].count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_stacks(struct writer *writer, const struct part *part)
{
    struct json *json = writer->json;
    const struct profile *profile = &writer->timing->sampled;
    json_unsigned(json, "samples", part->samples);
    json_begin_array(json, "stacks");
    vec_each(stack, &part->stacks) {
        json_begin_object(json, NULL);
        json_unsigned(json, "samples", stack->total.samples);
        json_begin_array(json, "frames");
        profile_stack_frames(profile, stack->stack, &writer->frames);
        for (size_t i = writer->frames.count; i-- > 0;)
            json_string(json, NULL, profile->frames.items[writer->frames.items[i]].function);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_parts(struct writer *writer, const part_list *parts, uint32_t own)
{
    static const char *const kinds[] = {
        [PART_RUNNING] = "running",   [PART_PREEMPTED] = "preempted",
        [PART_READY] = "ready",       [PART_INTERRUPTED] = "interrupted",
        [PART_PROFILER] = "profiler", [PART_BLOCKED] = "blocked",
        [PART_AWAY] = "away",         [PART_UNKNOWN] = "unknown"};
    struct json *json = writer->json;
    const struct timing *timing = writer->timing;
    json_begin_array(json, "parts");
    vec_each(part, parts) {
        const char *other = timing_actor_name(timing, part->other);
        json_begin_object(json, NULL);
        json_string(json, "kind", kinds[part->kind]);
        json_unsigned(json, "ns", part->time);
        json_string(json, "text", words_part(&writer->words, timing, parts, part, own));
        json_string(json, "by", part->kind == PART_RUNNING || part->is_only_waker ? NULL : other);
        json_string(json, "waker", part->is_only_waker ? other : NULL);
        json_string(json, "wait", part->kind == PART_BLOCKED ? wait_kind_name(part->wait) : NULL);
        json_string(json, "object", timing_object_name(timing, part->object));
        write_stacks(writer, part);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_actor(struct writer *writer, uint32_t id)
{
    const struct actor *actor = &writer->timing->cast.actors.items[id];
    json_string(writer->json, "comm", actor->task);
    json_id(writer->json, "tid", actor->tid);
}

static void write_times(struct json *json, const struct episode *episode)
{
    json_unsigned(json, "start_ns", episode->start);
    json_unsigned(json, "end_ns", episode->end);
    json_unsigned(json, "duration_ns", episode->duration);
}

static void write_party(struct writer *writer, const char *key, uint32_t actor, int32_t priority)
{
    json_begin_object(writer->json, key);
    write_actor(writer, actor);
    json_real(writer->json, "priority", priority);
    json_end_object(writer->json);
}

static void write_inversion(struct writer *writer, const char *key,
                            const struct inversion *inversion)
{
    struct json *json = writer->json;
    if (inversion->intruder == NO_ID) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_string(json, "text", words_inversion(&writer->words, writer->timing, inversion));
    json_string(json, "object", timing_object_name(writer->timing, inversion->wait.object));
    json_string(json, "held_object", timing_object_name(writer->timing, inversion->object));
    write_party(writer, "waiter", inversion->wait.actor, inversion->waiter_priority);
    write_party(writer, "holder", inversion->holder, inversion->holder_priority);
    write_party(writer, "intruder", inversion->intruder, inversion->intruder_priority);
    write_times(json, &inversion->wait);
    json_unsigned(json, "intruder_ns", inversion->time);
    json_end_object(json);
}

static void write_holdup(struct writer *writer, const char *key, const struct holdup *holdup)
{
    struct json *json = writer->json;
    if (!holdup) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    write_actor(writer, holdup->wait.other);
    json_string(json, "object", timing_object_name(writer->timing, holdup->wait.object));
    write_times(json, &holdup->wait);
    json_unsigned(json, "from_ns", holdup->when.first);
    json_unsigned(json, "to_ns", holdup->when.last);
    write_parts(writer, &holdup->parts, holdup->wait.other);
    json_end_object(json);
}

static void write_case(struct writer *writer, const struct worst_case *worst)
{
    struct json *json = writer->json;
    const struct episode *episode = &worst->episode;
    json_break_line(json);
    json_begin_object(json, NULL);
    write_times(json, episode);
    write_actor(writer, episode->actor);
    json_id(json, "cpu", episode->cpu);
    if (episode->kind == EPISODE_WAKEUP)
        json_string(json, "woken_by", timing_actor_name(writer->timing, episode->other));
    write_parts(writer, &worst->parts, episode->actor);
    const struct holdup *first = worst->holdups.count ? worst->holdups.items : NULL;
    write_holdup(writer, "holder", worst->held.is_only_waker ? NULL : first);
    write_holdup(writer, "waker", worst->held.is_only_waker ? first : NULL);
    json_begin_array(json, "further_holders");
    for (size_t i = 1; i < worst->holdups.count; i++)
        write_holdup(writer, NULL, &worst->holdups.items[i]);
    json_end_array(json);
    write_inversion(writer, "inversion", &worst->inversion);
    json_end_object(json);
}

static void write_row(struct writer *writer, const struct timing_row *row)
{
    struct json *json = writer->json;
    json_break_line(json);
    json_begin_object(json, NULL);
    if (row->kind == EPISODE_WAIT) {
        json_string(json, "kind", wait_kind_name(row->wait));
        json_string(json, "object", timing_object_name(writer->timing, row->object));
        json_string(json, "comm", row->name);
        json_string(json, "holder", row->holder);
    } else if (row->kind == EPISODE_WAKEUP) {
        write_actor(writer, row->actor);
    } else {
        json_string(json, "name", row->name);
    }
    latency_write_durations(json, row->kind == EPISODE_WAKEUP ? "wakeup" : "duration",
                            &row->durations);
    json_bool(json, "exact_percentiles", !row->durations.buckets);
    json_unsigned(json, "left_out", row->omitted);
    if (row->longest_open)
        json_unsigned(json, "unfinished_ns", row->longest_open);
    else
        json_null(json, "unfinished_ns");
    write_histogram(json, &row->durations);
    json_begin_array(json, "worst");
    vec_each(worst, &row->worst)
        write_case(writer, worst);
    json_end_array(json);
    json_end_object(json);
}

static void write_omissions(struct json *json, const struct timing *timing)
{
    static const char *const reasons[OMISSION_COUNT] = {[OMITTED_FOR_LOSS] = "loss",
                                                        [OMITTED_FOR_REBOOT] = "reboot",
                                                        [OMITTED_UNMATCHED] = "unmatched",
                                                        [OMITTED_UNFINISHED] = "unfinished"};
    json_break_line(json);
    json_begin_object(json, "left_out");
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        json_begin_object(json, table_keys[kind]);
        for (size_t why = OMITTED_NOT + 1; why < OMISSION_COUNT; why++)
            json_unsigned(json, reasons[why], timing->tables[kind].omitted[why]);
        json_end_object(json);
    }
    json_end_object(json);
}

void latency_write_json(struct json *json, const char *key, const struct timing *timing)
{
    struct writer writer = {json, .timing = timing};
    json_begin_object(json, key);
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        json_begin_array(json, table_keys[kind]);
        vec_each(row, &timing->tables[kind].rows)
            write_row(&writer, row);
        json_end_array(json);
    }
    json_begin_array(json, "inversions");
    vec_each(inversion, &timing->inversions) {
        json_break_line(json);
        write_inversion(&writer, NULL, inversion);
    }
    json_end_array(json);
    write_omissions(json, timing);
    json_unsigned(json, "gaps", timing->gap_count);
    json_unsigned(json, "gaps_ns", timing->gap_time);
    json_unsigned(json, "records", timing->moment_count);
    json_end_object(json);
    names_free(&writer.words);
    vec_free(&writer.frames);
}
