#include "view/script.h"

#include "base/text.h"
#include "view/header.h"
#include "view/summary.h"

enum {
    TASK_WIDTH = 16,
    ID_WIDTH = 5,
    ADDRESS_WIDTH = 16,
    PERIOD_WIDTH = 10
};

struct snippet {
    size_t start, size;
};

/*
 * The text of the last stack, which ends where the buffer does. The next stack mostly has the same
 * outer callers, whose text can then stay in place.
 */
struct stack_text {
    size_t *sizes; /* by stack */
    char *buffer, *end;
    uint32_t stack;
};

/* Each frame and each context is formatted once; a sample only copies the snippets. */
struct scribe {
    const struct profile *profile;
    const struct script_style *style;
    struct out texts;
    struct snippet *frames, *tasks, *events;
    struct stack_text last;
};

static bool shows(const struct scribe *scribe, enum script_field field)
{
    return scribe->style->fields & field;
}

static bool shows_stacks(const struct scribe *scribe, uint32_t event)
{
    return (scribe->profile->events.items[event].fields & HAS_CHAIN) && shows(scribe, SCRIPT_IP) &&
           !scribe->style->hides_stacks;
}

static void write_place(struct out *out, const struct scribe *scribe, const struct frame *frame,
                        uint64_t address)
{
    out_hex(out, address, ADDRESS_WIDTH);
    if (shows(scribe, SCRIPT_SYMBOL)) {
        out_char(out, ' ');
        out_inert(out, frame->is_named || !frame->offset ? frame->name : UNKNOWN_NAME);
    }
    if (frame->is_named && shows(scribe, SCRIPT_SYMBOL) && shows(scribe, SCRIPT_OFFSET)) {
        out_text(out, "+0x");
        out_hex(out, frame->function_offset, 0);
    }
    if (frame->is_inlined) {
        out_text(out, " (inlined)");
    } else if (shows(scribe, SCRIPT_OBJECT)) {
        out_text(out, " (");
        out_inert(out, scribe->profile->objects.items[frame->object].path);
        out_char(out, ')');
    }
    out_char(out, '\n');
    if (frame->file) {
        out_text(out, "  ");
        out_inert(out, text_base_name(frame->file));
        out_format(out, ":%u\n", frame->line);
    }
}

static void write_task(struct out *out, const struct scribe *scribe, const struct context *context)
{
    if (shows(scribe, SCRIPT_COMM)) {
        size_t width = inert_width(context->task);
        if (!shows_stacks(scribe, context->event) && width < TASK_WIDTH)
            out_repeat(out, ' ', TASK_WIDTH - width);
        out_inert(out, context->task);
        out_char(out, ' ');
    }
    if (shows(scribe, SCRIPT_PID) && shows(scribe, SCRIPT_TID))
        out_format(out, "%*d/%-*d ", ID_WIDTH, (int)context->pid, ID_WIDTH, (int)context->tid);
    else if (shows(scribe, SCRIPT_PID))
        out_format(out, "%*d ", ID_WIDTH, (int)context->pid);
    else if (shows(scribe, SCRIPT_TID))
        out_format(out, "%*d ", ID_WIDTH, (int)context->tid);
    if (context->cpu != NO_ID && shows(scribe, SCRIPT_CPU))
        out_format(out, "[%03u] ", context->cpu);
}

static void prepare_snippets(struct scribe *scribe)
{
    const struct profile *profile = scribe->profile;
    struct out *texts = &scribe->texts;
    size_t event_width = 0;
    vec_each(event, &profile->events) {
        size_t width = inert_width(event->about.name);
        event_width = MAX(event_width, width);
    }
    for (size_t i = 0; i < profile->events.count; i++) {
        size_t start = texts->size;
        const char *name = profile->events.items[i].about.name;
        out_repeat(texts, ' ', shows(scribe, SCRIPT_PERIOD));
        if (shows(scribe, SCRIPT_EVENT)) {
            out_repeat(texts, ' ', event_width - inert_width(name));
            out_inert(texts, name);
            out_text(texts, ": ");
        }
        scribe->events[i] = (struct snippet){start, texts->size - start};
    }
    for (size_t i = 0; i < profile->contexts.count; i++) {
        size_t start = texts->size;
        if (profile->contexts.items[i].event != NO_ID)
            write_task(texts, scribe, &profile->contexts.items[i]);
        scribe->tasks[i] = (struct snippet){start, texts->size - start};
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        size_t start = texts->size;
        out_char(texts, '\t');
        write_place(texts, scribe, &profile->frames.items[i], profile->frames.items[i].offset);
        scribe->frames[i] = (struct snippet){start, texts->size - start};
    }
}

static size_t stack_text_size(const struct stack_text *text, uint32_t stack)
{
    return stack == NO_ID ? 0 : text->sizes[stack];
}

static void prepare_stack_text(struct scribe *scribe)
{
    const struct profile *profile = scribe->profile;
    struct stack_text *text = &scribe->last;
    text->sizes = mem_array(size_t, profile->stacks.count);
    size_t longest = 0;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct stack stack = profile->stacks.items[i];
        text->sizes[i] = scribe->frames[stack.frame].size + stack_text_size(text, stack.parent);
        longest = MAX(longest, text->sizes[i]);
    }
    text->buffer = mem_array(char, longest + 1);
    text->end = text->buffer + longest;
    text->stack = NO_ID;
}

static void write_stack(struct out *out, struct scribe *scribe, uint32_t stack)
{
    const struct stack *stacks = scribe->profile->stacks.items;
    struct stack_text *text = &scribe->last;
    /* Climb both stacks, the longer first, until they meet. */
    for (uint32_t id = stack, old = text->stack; id != old && id != NO_ID;) {
        if (stack_text_size(text, old) > text->sizes[id]) {
            old = stacks[old].parent;
            continue;
        }
        struct snippet frame = scribe->frames[stacks[id].frame];
        memcpy(text->end - text->sizes[id], scribe->texts.data + frame.start, frame.size);
        id = stacks[id].parent;
    }
    text->stack = stack;
    size_t size = stack_text_size(text, stack);
    out_bytes(out, text->end - size, size);
}

static inline void write_snippet(struct out *out, const struct scribe *scribe,
                                 struct snippet snippet)
{
    out_bytes(out, scribe->texts.data + snippet.start, snippet.size);
}

static void write_time(struct out *out, uint64_t time, bool shows_nanoseconds)
{
    out_decimal(out, time / 1000000000, 5);
    /* Printing a leading 1 keeps the zeros after it, and the point then takes its place. */
    uint64_t fraction = 1000000000 + time % 1000000000;
    size_t digits = shows_nanoseconds ? 9 : 6;
    out_decimal(out, shows_nanoseconds ? fraction : fraction / 1000, 0);
    out->data[out->size - digits - 1] = '.';
    out_text(out, ": ");
}

static void write_sample(struct out *out, struct scribe *scribe, const struct kept_sample *sample,
                         uint32_t event)
{
    const struct profile *profile = scribe->profile;
    write_snippet(out, scribe, scribe->tasks[sample->context]);
    if (profile->events.items[event].fields & HAS_TIME && shows(scribe, SCRIPT_TIME))
        write_time(out, sample->time, scribe->style->shows_nanoseconds);
    if (shows(scribe, SCRIPT_PERIOD))
        out_decimal(out, sample->period, PERIOD_WIDTH);
    write_snippet(out, scribe, scribe->events[event]);
    if (sample->detail && shows(scribe, SCRIPT_TRACE))
        out_inert(out, sample->detail);
    if (!shows(scribe, SCRIPT_IP)) {
        out_char(out, '\n');
        return;
    }
    if (!shows_stacks(scribe, event)) {
        out_char(out, ' ');
        write_place(out, scribe, profile_leaf(profile, profile_real_stack(profile, sample->stack)),
                    sample->ip);
        return;
    }
    out_char(out, '\n');
    write_stack(out, scribe, sample->stack);
    out_char(out, '\n');
}

/* As comments, so that no tool takes one for a sample. Returns the index of the next. */
static size_t write_faults(struct out *out, const struct profile *profile, size_t next,
                           uint64_t before)
{
    for (; next < profile->faults.count && profile->faults.items[next].time < before; next++) {
        struct names names = {0};
        text_list lines = {0};
        summary_list_fault(&profile->faults.items[next], &names, &lines);
        summary_write_comments(out, &lines);
        vec_free(&lines);
        names_free(&names);
    }
    return next;
}

void script_write(struct out *out, const struct profile *profile, const struct script_style *style)
{
    if (style->shows_header || style->shows_only_header)
        header_write(out, profile);
    if (style->shows_only_header)
        return;
    struct scribe scribe = {
        .profile = profile,
        .style = style,
        .frames = mem_array(struct snippet, profile->frames.count),
        .tasks = mem_array(struct snippet, profile->contexts.count),
        .events = mem_array(struct snippet, profile->events.count),
    };
    prepare_snippets(&scribe);
    prepare_stack_text(&scribe);
    size_t fault = 0;
    for (size_t i = 0; i < profile->samples.count && !out->failure; i++) {
        const struct kept_sample *sample = &profile->samples.items[i];
        uint32_t event = profile->contexts.items[sample->context].event;
        if (fault < profile->faults.count)
            fault = write_faults(out, profile, fault, sample->time);
        if (style->event == NO_ID || event == style->event)
            write_sample(out, &scribe, sample, event);
    }
    write_faults(out, profile, fault, UINT64_MAX);
    out_abandon(&scribe.texts);
    free(scribe.frames);
    free(scribe.tasks);
    free(scribe.events);
    free(scribe.last.sizes);
    free(scribe.last.buffer);
}
