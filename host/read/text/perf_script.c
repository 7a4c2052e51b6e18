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
#define METRIC_MARK "\tmetric:" /* after a repeated heading */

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
    size_t frames_without_object, frames_with_path;
    bool lacks_objects; /* so a name in parentheses is the end of a symbol */
    struct out whole_symbol;

    bool has_heading, is_heading_padded;
    size_t heading_line;
    struct script_heading heading;
    struct out heading_text, trial_text;
    size_t frame_count;
    bool has_convincing_frame, has_inlined_frame, has_stack;
    bool was_in_kernel; /* the last frame */
    uint64_t leaf_address;
    address_list chain;
    const char *last_path;
    uint32_t last_object;
    uint32_t last_event;
    bool last_had_period;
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

/* In a stack, perf prints offsets in files, so one without its object could be in any. */
static void place_unnamed(struct script *script, const struct script_frame *frame,
                          struct given_frame *given)
{
    bool is_absolute = !script->has_stack || frame->object;
    if (given->object == NO_ID)
        given->object = converter_object_at(script->converter, frame->address, is_absolute);
    given->is_unnamed = true;
    given->is_loaded_address = !script->has_stack;
}

/* As in Java's "StubRoutines (1)". The symbol lasts until the next call. */
static struct script_frame with_object_in_symbol(struct script *script, struct script_frame frame)
{
    script->whole_symbol.size = 0;
    if (frame.symbol)
        out_format(&script->whole_symbol, "%s ", frame.symbol);
    out_format(&script->whole_symbol, "(%s)", frame.object);
    frame.symbol = out_string(&script->whole_symbol);
    frame.object = NULL;
    return frame;
}

static void add_frame(struct script *script, const struct script_frame *frame)
{
    bool is_leaf = script->frame_count++ == 0;
    script->has_convincing_frame |= frame->is_convincing;
    script->frames_without_object += !frame->object && !frame->is_inlined;
    script->frames_with_path += frame->object && strchr("/[", *frame->object);
    if (!script->converter || script->chain.count > MAX_CHAIN_LENGTH)
        return;
    struct script_frame mended;
    if (script->lacks_objects && frame->object) {
        mended = with_object_in_symbol(script, *frame);
        frame = &mended;
    }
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
    bool is_in_kernel = frame->address >> 63;
    if (!frame->symbol || (*frame->symbol == '[' && text_equals(frame->symbol, UNKNOWN))) {
        place_unnamed(script, frame, &given);
        given.is_return_address = !is_leaf && is_in_kernel == script->was_in_kernel;
    }
    script->was_in_kernel = is_in_kernel;
    script->has_inlined_frame |= frame->is_inlined;
    vec_push(&script->chain, converter_frame(script->converter, &given));
}

static struct given_frame frame_at(const struct script *script, size_t index)
{
    return script->recording->given_frames.items[script->chain.items[index]];
}

/* -F srcline puts a frame's source, and the mark of an inlined one, on the line after it. */
static void add_source(struct script *script, const struct script_source *source)
{
    if (script->chain.count < 2 || script->chain.count != script->frame_count + 1)
        return;
    struct given_frame given = frame_at(script, script->frame_count);
    given.file = source->file;
    given.line = source->line;
    given.is_inlined |= source->is_inlined;
    script->has_inlined_frame |= source->is_inlined;
    *vec_last(&script->chain) = converter_frame(script->converter, &given);
}

/*
 * An inlined frame has the address and the object of the frame after it. perf also marks a real
 * function so, if the debug information has another name for it than the symbol table.
 */
static void settle_inlined_frames(struct script *script)
{
    for (size_t i = script->chain.count - 1; i > 0; i--) {
        struct given_frame given = frame_at(script, i);
        if (!given.is_inlined)
            continue;
        given.is_inlined =
            i + 1 < script->chain.count && frame_at(script, i + 1).offset == given.offset;
        if (given.is_inlined && given.object == NO_ID)
            given.object = frame_at(script, i + 1).object;
        script->chain.items[i] = converter_frame(script->converter, &given);
    }
}

static uint32_t event_of(struct script *script)
{
    const struct script_heading *heading = &script->heading;
    struct event event = {.name = heading->event ? heading->event : "samples"};
    if (script->samples && script->last_had_period == heading->has_period &&
        text_equals(event.name, script->recording->events.items[script->last_event].name))
        return script->last_event;
    script->last_had_period = heading->has_period;
    /* The text keeps nothing of an event but the name that perf gives it. */
    if (text_starts_with(event.name, "cpu-clock") || text_starts_with(event.name, "task-clock"))
        event.kind = EVENT_CLOCK;
    else if (heading->has_period && text_starts_with(event.name, PERF_WAIT_EVENT))
        event.kind = EVENT_WAIT;
    if (heading->has_period && event.kind != EVENT_OCCURRENCE)
        event.unit = UNIT_NANOSECONDS;
    const char *modifiers = event.name + event_stem_length(event.name);
    bool has_user = *modifiers == ':' && strchr(modifiers, 'u');
    if (has_user != (*modifiers == ':' && strchr(modifiers, 'k')))
        event.modes = has_user ? MODES_USER : MODES_KERNEL;
    script->last_event = recording_add_event(script->recording, event);
    return script->last_event;
}

static void add_sample(struct script *script)
{
    if (script->has_inlined_frame)
        settle_inlined_frames(script);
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
                    (script->has_stack ? HAS_CHAIN : 0);
    sample.mode = MODE_USER;
    sample.ip = script->frame_count ? script->leaf_address : 0;
    sample.chain = script->chain.items;
    sample.chain_length = (uint32_t)script->chain.count;
    const char *detail = heading->detail;
    sample.payload = (struct bytes){(const uint8_t *)detail, strlen(detail)};
    converter_add(script->converter, &sample);
}

static void end_sample(struct script *script)
{
    if (!script->has_heading)
        return;
    script->has_heading = false;
    if (!script->heading.is_sure && !script->has_convincing_frame) {
        skipped_lines_add(&script->skipped, script->heading_line);
        return;
    }
    if (script->has_convincing_frame || (script->heading.event && script->heading.tid != NO_ID))
        script->convincing_lines += 1 + script->frame_count;
    if (script->converter)
        add_sample(script);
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

static void clear_frames(struct script *script)
{
    script->has_inlined_frame = false;
    script->frame_count = script->chain.count = 0;
    vec_push(&script->chain, CHAIN_GIVEN);
}

static void begin_sample(struct script *script, const struct script_heading *heading)
{
    end_sample(script);
    script->heading = *heading;
    script->heading_line = script->lines.number;
    script->has_heading = true;
    script->has_convincing_frame = script->has_stack = script->is_heading_padded = false;
    clear_frames(script);
    if (heading->has_frame)
        add_frame(script, &heading->frame);
}

static void add_stack_frame(struct script *script, const struct script_frame *frame)
{
    static const struct script_heading none = {
        .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID, .detail = ""};
    if (!script->has_heading)
        begin_sample(script, &none);
    /* What looked like a frame in the heading was a data address. */
    if (!script->has_stack)
        clear_frames(script);
    script->has_stack = true;
    add_frame(script, frame);
}

static bool try_heading(struct script *script, const char *line, struct script_heading *heading)
{
    script->trial_text.size = 0;
    out_bytes(&script->trial_text, line, strlen(line) + 1);
    return script_parse_heading(script->trial_text.data, script->lines.trailing_blanks, heading);
}

/*
 * Any line could be a heading that has only a comm. A doubtful one must not end a sample that is
 * under way, since it may be a log line in between.
 */
static void read_other_line(struct script *script, const char *line)
{
    struct script_heading heading;
    if (!try_heading(script, line, &heading))
        return;
    bool is_doubtful = !heading.is_sure && !(heading.has_frame && heading.frame.is_convincing);
    bool is_under_way = script->has_heading && (script->heading.is_sure || script->frame_count);
    if (is_doubtful && is_under_way) {
        if (!is_blank(*line))
            skipped_lines_add(&script->skipped, script->lines.number);
        return;
    }
    begin_sample(script, &heading);
    script->is_heading_padded = *line == ' ';
    struct out earlier = script->heading_text;
    script->heading_text = script->trial_text;
    script->trial_text = earlier;
}

/* A frame's tab may have become spaces on the way, or be gone. And a comm like "cc1" is hex. */
static bool may_be_frame(struct script *script, const char *line)
{
    if (*line == '\t')
        return true;
    size_t blanks = strspn(line, " ");
    uint64_t address;
    size_t digits = scan_hex(line + blanks, &address);
    if (!digits || (line[blanks + digits] && !is_blank(line[blanks + digits])))
        return false;
    if (!script->has_heading)
        return blanks + digits > ADDRESS_COLUMNS + 1 &&
               blanks + digits <= ADDRESS_COLUMNS + TAB_COLUMNS;
    if (script->is_heading_padded || (script->heading.has_frame && !script->has_stack))
        return false;
    struct script_heading heading;
    return !strchr(line, ':') || !try_heading(script, line, &heading) ||
           !(heading.is_sure || (heading.event && heading.tid != NO_ID));
}

/* As -F srccode prints it: "|12       int main(void)". */
static bool is_source_code(const char *line)
{
    return *line == '|' && is_digit(line[1]);
}

/* A task's name may start as a comment does. */
static bool is_comment(struct script *script, const char *line)
{
    struct script_heading heading;
    return (!line[1] || line[1] == ' ') &&
           !(try_heading(script, line, &heading) && heading.has_time && heading.tid != NO_ID);
}

static void read_line(struct script *script, char *line)
{
    struct script_frame frame;
    struct script_source source;
    const char *side_record = *line == '\t' ? NULL : strstr(line, SIDE_RECORD);
    /* After a stack, perf prints its trailer where the blank line would be. */
    if (*line ? script->has_heading && script->has_stack && script_is_trailer(line)
              : script->frame_count || !script->heading.is_sure)
        end_sample(script);
    else if (!*line || is_source_code(line) || (*line == '#' && is_comment(script, line)))
        return;
    else if (side_record)
        read_side_record(script, side_record);
    else if (script->has_heading && script->frame_count && script_parse_source(line, &source))
        add_source(script, &source);
    else if (may_be_frame(script, line) && script_parse_frame(line, &frame))
        add_stack_frame(script, &frame);
    else if (*line != '\t' && !strstr(line, METRIC_MARK))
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
    out_abandon(&script->whole_symbol);
    vec_free(&script->chain);
}

/* Only the counts of the result are valid. */
static struct script survey(struct bytes input)
{
    input.size = MIN(input.size, BYTES_TO_RECOGNISE);
    struct script script = {.lines = lines_over(input)};
    read_lines(&script);
    return script;
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    struct script start = survey(recording->input);
    struct script script = {
        .converter = converter,
        .recording = recording,
        .lines = lines_over(recording->input),
        .lacks_objects = start.frames_without_object && !start.frames_with_path,
    };
    read_lines(&script);
    TRY(lines_check_length(&script.lines));
    skipped_lines_warn(&script.skipped, recording->name, "perf script's");
    return NULL;
}

static bool recognises(struct bytes input)
{
    struct script script = survey(input);
    return script.convincing_lines * 2 > script.skipped.count;
}

static struct error *open_script(struct recording *recording)
{
    return converted_open(recording, convert);
}

const struct reader perf_script_reader = {
    "perf script", recognises, open_script, converted_read_slice, NULL, converted_close,
};
