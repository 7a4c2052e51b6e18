#include "view/stack_depth.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>

enum {
    NUMBER_WIDTH = 14,
    FRAME_BYTES_WIDTH = 9,
};

static void write_count(struct out *out, bool is_known, uint64_t count, unsigned width)
{
    if (is_known)
        out_grouped(out, count, width);
    else
        out_format(out, "%*s", (int)width, "-");
}

static void write_row(struct out *out, const struct task_depth *depth, size_t name_width)
{
    uint64_t most = task_depth_most(depth);
    out_inert_column(out, depth->task, name_width);
    out_format(out, "%6u", depth->tid);
    write_count(out, depth->size, depth->size, NUMBER_WIDTH);
    write_count(out, depth->was_sampled, depth->deepest, NUMBER_WIDTH);
    write_count(out, depth->has_mark, depth->mark, NUMBER_WIDTH);
    write_count(out, depth->size, depth->size - most, NUMBER_WIDTH);
    out_text(out, most == depth->size && most ? "  full: it may have overflowed\n" : "\n");
}

static void write_frame(struct out *out, const struct depth_frame *frame)
{
    if (frame->was_interrupted)
        out_format(out, "%*s  which interrupted:\n", FRAME_BYTES_WIDTH, "");
    write_count(out, frame->bytes != UNKNOWN_FRAME_SIZE, frame->bytes, FRAME_BYTES_WIDTH);
    out_text(out, "  ");
    if (frame->function)
        out_inert(out, frame->function);
    else
        out_format(out, "0x%08" PRIx64, frame->address);
    if (frame->file) {
        out_text(out, "  ");
        out_inert(out, text_base_name(frame->file));
        out_format(out, ":%u", frame->line);
    }
    out_char(out, '\n');
}

static void write_path(struct out *out, const struct task_depth *depth)
{
    out_char(out, '\n');
    out_inert(out, depth->task);
    out_format(out, " (%u): at least ", depth->tid);
    out_grouped(out, depth->deepest, 0);
    out_text(out, " bytes, from the deepest frame outwards\n");
    vec_each(frame, &depth->frames)
        write_frame(out, frame);
    if (depth->bytes_in_no_frame || !depth->is_whole) {
        out_grouped(out, depth->bytes_in_no_frame, FRAME_BYTES_WIDTH);
        out_text(out, depth->is_whole ? "  (the rest)\n"
                                      : "  (the rest; further callers are unknown)\n");
    }
}

void stack_depths_write_text(struct out *out, const struct stack_depths *depths)
{
    size_t name_width = strlen("Task");
    vec_each(depth, &depths->tasks)
        name_width = MAX(name_width, inert_width(depth->task));
    out_text(out, "# Bytes of each task's stack. The deepest seen is a lower bound, since samples "
                  "miss brief calls.\n"
                  "# The kernel's mark is how far the stack had ever been written when it was "
                  "last read.\n\n");
    out_format(out, "%-*s%6s%*s%*s%*s%*s\n", (int)name_width, "Task", "Id", NUMBER_WIDTH, "Size",
               NUMBER_WIDTH, "Deepest seen", NUMBER_WIDTH, "Kernel mark", NUMBER_WIDTH,
               "Left at most");
    vec_each(depth, &depths->tasks)
        write_row(out, depth, name_width);
    vec_each(depth, &depths->tasks) {
        if (depth->was_sampled)
            write_path(out, depth);
    }
}

static void json_if_known(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_null(json, key);
}

static void write_json_frames(struct json *json, const struct task_depth *depth)
{
    json_begin_array(json, "frames");
    vec_each(frame, &depth->frames) {
        json_begin_object(json, NULL);
        json_string(json, "symbol", frame->function);
        json_if_known(json, "bytes", frame->bytes != UNKNOWN_FRAME_SIZE, frame->bytes);
        json_address(json, "address", frame->address);
        json_string(json, "file", frame->file);
        json_if_known(json, "line", frame->file, frame->line);
        json_bool(json, "interrupted", frame->was_interrupted);
        json_end_object(json);
    }
    json_end_array(json);
}

void stack_depths_write_json(struct out *out, const struct stack_depths *depths)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_bool(&json, "lower_bound", true);
    json_begin_array(&json, "tasks");
    vec_each(depth, &depths->tasks) {
        json_break_line(&json);
        json_begin_object(&json, NULL);
        json_string(&json, "comm", depth->task);
        json_unsigned(&json, "tid", depth->tid);
        json_if_known(&json, "size", depth->size, depth->size);
        json_if_known(&json, "deepest", depth->was_sampled, depth->deepest);
        json_if_known(&json, "high_water", depth->has_mark, depth->mark);
        write_json_frames(&json, depth);
        json_if_known(&json, "rest", depth->was_sampled, depth->bytes_in_no_frame);
        json_bool(&json, "whole", depth->is_whole);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    out_char(out, '\n');
}
