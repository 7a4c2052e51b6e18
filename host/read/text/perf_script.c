/* What `perf script` prints: a heading for each sample, and a line for each frame of its stack. */
#include "base/text.h"
#include "read/converted.h"
#include "read/perf/event_name.h"
#include "read/perf/sideband.h"
#include "read/text/lines.h"
#include "read/text/perf_script_line.h"
#include "read/text/readers.h"

#include <inttypes.h>
#include <stdio.h>

#define UNKNOWN "[unknown]"
#define SIDE_RECORD "PERF_RECORD_"

enum {
    BYTES_TO_RECOGNISE = 1 << 20,
    /* Past any real tid: for tasks that have only a name. */
    FIRST_NAMED_TID = 1 << 30,
};

/* A heading's line is copied, since it is wanted until the sample's last frame. */
struct script {
    struct converter *converter; /* NULL while only recognising */
    struct recording *recording;
    struct lines lines;
    struct skipped_lines skipped;
    size_t samples;
    size_t convincing_lines; /* in samples that hardly any other text would have */

    bool has_heading, is_heading_padded;
    size_t heading_line;
    struct script_heading heading;
    struct out heading_text, trial_text;
    size_t frame_count;
    bool has_convincing_frame;
    uint64_t leaf_address;
    address_list chain;
    const char *last_path;
    uint32_t last_object;
};

static uint32_t object_of(struct script *script, const char *path)
{
    if (!path || text_equals(path, UNKNOWN))
        return NO_ID;
    if (script->last_path && text_equals(path, script->last_path))
        return script->last_object;
    struct history *history = &script->recording->history;
    struct object object = {.path = path, .kind = OBJECT_FILE};
    if (text_starts_with(path, "[kernel.") || text_starts_with(text_base_name(path), "vmlinux"))
        object.kind = OBJECT_KERNEL;
    else if (text_ends_with(path, ".ko") || strstr(path, ".ko."))
        object.kind = OBJECT_MODULE;
    script->last_object = history_add_object(history, &object);
    script->last_path = history->objects.items[script->last_object].path;
    return script->last_object;
}

static void add_frame(struct script *script, const struct script_frame *frame)
{
    bool is_leaf = script->frame_count++ == 0;
    script->has_convincing_frame |= frame->is_convincing;
    if (!script->converter || script->chain.count > MAX_CHAIN_LENGTH)
        return;
    if (is_leaf)
        script->leaf_address = frame->address;
    char unnamed[sizeof "0x0123456789abcdef"];
    if (!frame->symbol)
        snprintf(unnamed, sizeof unnamed, "0x%" PRIx64, frame->address);
    struct given_frame given = {
        .offset = frame->address,
        .function = frame->symbol ? frame->symbol : unnamed,
        .function_offset = frame->symbol_offset,
        .object = object_of(script, frame->object),
        .is_inlined = frame->is_inlined,
    };
    vec_push(&script->chain, converter_frame(script->converter, &given));
}

static uint32_t event_of(struct script *script)
{
    const struct script_heading *heading = &script->heading;
    struct event event = {.name = heading->event ? heading->event : "samples"};
    /* The text keeps nothing of an event but the name that perf gives it. */
    if (text_starts_with(event.name, "cpu-clock") || text_starts_with(event.name, "task-clock"))
        event.kind = EVENT_CLOCK;
    else if (heading->has_period && text_starts_with(event.name, PERF_WAIT_EVENT))
        event.kind = EVENT_WAIT;
    if (heading->has_period && event.kind != EVENT_OCCURRENCE)
        event.unit = UNIT_NANOSECONDS;
    return recording_add_event(script->recording, event);
}

static void add_sample(struct script *script, bool has_stack)
{
    const struct script_heading *heading = &script->heading;
    struct history *history = &script->recording->history;
    struct sample sample = converter_blank_sample();
    sample.event = event_of(script);
    sample.pid = heading->pid;
    sample.tid = heading->tid;
    sample.cpu = heading->cpu;
    /* A task's name may change, and the history tells its names apart by time. */
    sample.time = heading->has_time ? heading->time : script->samples;
    sample.period = heading->has_period ? heading->period : 1;
    if (heading->comm && sample.tid == NO_ID)
        sample.tid =
            FIRST_NAMED_TID + names_id(&history->names, heading->comm, strlen(heading->comm));
    if (heading->comm)
        history_describe_task(
            history, sample.time, sample.tid,
            (struct task){heading->comm, sample.tid == PERF_IDLE_TID ? TASK_IDLE : TASK_THREAD});
    sample.fields = (sample.tid != NO_ID ? HAS_TASK : 0) | (sample.cpu != NO_ID ? HAS_CPU : 0) |
                    (heading->has_time ? HAS_TIME : 0) | (script->frame_count ? HAS_IP : 0) |
                    (has_stack ? HAS_CHAIN : 0);
    sample.mode = MODE_USER;
    sample.ip = script->frame_count ? script->leaf_address : 0;
    sample.chain = script->chain.items;
    sample.chain_length = (uint32_t)script->chain.count;
    const char *detail = skip_blanks(heading->rest);
    sample.payload = (struct bytes){(const uint8_t *)detail, strlen(detail)};
    converter_add(script->converter, &sample);
}

static void end_sample(struct script *script)
{
    if (!script->has_heading)
        return;
    script->has_heading = false;
    bool has_stack = script->frame_count != 0;
    struct script_frame frame;
    if (!has_stack && script_split_frame(&script->heading.rest, &frame))
        add_frame(script, &frame);
    if (!script->heading.is_sure && !script->has_convincing_frame) {
        skipped_lines_add(&script->skipped, script->heading_line);
        return;
    }
    if (script->has_convincing_frame || (script->heading.event && script->heading.tid != NO_ID))
        script->convincing_lines += 1 + script->frame_count;
    if (script->converter)
        add_sample(script, has_stack);
    script->samples++;
}

/* As in "PERF_RECORD_LOST lost 12" and "PERF_RECORD_LOST_SAMPLES: ... lost samples :12". */
static void read_side_record(struct script *script, const char *record)
{
    const char *lost = text_starts_with(record, SIDE_RECORD "LOST") ? strstr(record, "lost") : NULL;
    uint64_t count;
    if (lost && script->converter && scan_decimal(lost + strcspn(lost, "0123456789"), &count)) {
        script->recording->lost += count;
        script->recording->has_unknown_losses = false;
    }
}

/*
 * Any line could be a heading that has only a comm. A doubtful one must not end a stack that a sure
 * one began, since it may be a log line in between, or the source line that -F srcline adds.
 */
static void read_other_line(struct script *script, const char *line)
{
    script->trial_text.size = 0;
    out_bytes(&script->trial_text, line, strlen(line) + 1);
    struct script_heading heading;
    if (!script_parse_heading(script->trial_text.data, &heading))
        return;
    bool is_in_stack = script->has_heading && (script->heading.is_sure || script->frame_count);
    if (!heading.is_sure && is_in_stack) {
        if (!is_blank(*line))
            skipped_lines_add(&script->skipped, script->lines.number);
        return;
    }
    end_sample(script);
    struct out earlier = script->heading_text;
    script->heading_text = script->trial_text;
    script->trial_text = earlier;
    script->heading = heading;
    script->heading_line = script->lines.number;
    script->is_heading_padded = *line == ' ';
    script->has_heading = true;
    script->has_convincing_frame = false;
    script->frame_count = script->chain.count = 0;
    vec_push(&script->chain, CHAIN_GIVEN);
}

/* With no stacks, perf pads the comm with spaces, and a comm such as "cc1" reads as hex. */
static bool is_padded_heading(struct script *script, const char *line)
{
    if (*line != ' ' || !strchr(line, ':'))
        return false;
    script->trial_text.size = 0;
    out_bytes(&script->trial_text, line, strlen(line) + 1);
    struct script_heading heading;
    return script_parse_heading(script->trial_text.data, &heading) &&
           (heading.is_sure || (heading.event && heading.tid != NO_ID));
}

/* A frame's tab may have become spaces on the way. */
static bool may_be_frame(struct script *script, const char *line)
{
    return script->has_heading &&
           (*line == '\t' || (!script->is_heading_padded && !is_padded_heading(script, line)));
}

static void read_line(struct script *script, char *line)
{
    struct script_frame frame;
    const char *side_record = *line == '\t' ? NULL : strstr(line, SIDE_RECORD);
    if (!*line && (script->frame_count || !script->heading.is_sure))
        end_sample(script);
    else if (!*line || text_equals(line, "#") || text_starts_with(line, "# "))
        return;
    else if (side_record)
        read_side_record(script, side_record);
    else if (may_be_frame(script, line) && script_parse_frame(line, &frame))
        add_frame(script, &frame);
    else
        read_other_line(script, line);
}

static void read_lines(struct script *script)
{
    for (char *line; (line = lines_next(&script->lines));)
        read_line(script, line);
    end_sample(script);
    lines_free(&script->lines);
    out_abandon(&script->heading_text);
    out_abandon(&script->trial_text);
    vec_free(&script->chain);
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    struct script script = {
        .converter = converter,
        .recording = recording,
        .lines = lines_over(recording->input),
    };
    read_lines(&script);
    TRY(lines_check_length(&script.lines));
    skipped_lines_warn(&script.skipped, recording->name, "perf script's");
    return NULL;
}

static bool recognises(struct bytes input)
{
    input.size = MIN(input.size, BYTES_TO_RECOGNISE);
    struct script script = {.lines = lines_over(input)};
    read_lines(&script);
    return script.convincing_lines * 2 > script.skipped.count;
}

static struct error *open_script(struct recording *recording)
{
    return converted_open(recording, convert);
}

const struct reader perf_script_reader = {
    "perf script", recognises, open_script, converted_read_slice, NULL, converted_close,
};
