/* A line for each stack: names from the root on, with semicolons between, and then a count. */
#include "base/notice.h"
#include "base/text.h"
#include "read/converted.h"
#include "read/text/lines.h"
#include "read/text/readers.h"

#include <math.h>

enum {
    LINES_TO_RECOGNISE = 200,
    MILLION = 1000000,
};

/* Below this sum, millionths fit in a period. Above it, no fraction matters. */
static const double MOST_SCALED = 1e12;

struct amount {
    uint64_t rounded;
    double exact;
};

struct folding {
    struct converter *converter;
    struct recording *recording;
    struct names roots; /* of the stacks with more than one name; a root's id is its task's */
    size_t root_count;
    bool has_two_counts, has_fractions;
    uint32_t kernel;
    address_list chain;
};

/* As in 12, 0.4, .5 or 1.2e+06. */
static bool read_amount(const char *word, struct amount *amount)
{
    size_t digits = scan_decimal(word, &amount->rounded);
    amount->exact = (double)amount->rounded;
    if (!word[digits])
        return digits != 0;
    if ((!digits && *word != '.') || word[strspn(word, "0123456789.eE+-")])
        return false;
    char *end;
    amount->exact = strtod(word, &end);
    if (*end || amount->exact >= 0x1p63)
        return false;
    amount->rounded = (uint64_t)round(amount->exact);
    return true;
}

/* Ends the line before its last word, if that is a count. */
static bool split_count(char *line, struct amount *count)
{
    char *word = line + strlen(line);
    while (word > line && !is_blank(word[-1]))
        word--;
    if (word == line || !read_amount(word, count))
        return false;
    while (word > line && is_blank(word[-1]))
        word--;
    *word = '\0';
    return *line;
}

/* A semicolon before a space is prose, as in a log line that happens to end with a number. */
static bool has_several_names(const char *stack)
{
    const char *semicolon = strchr(stack, ';');
    return semicolon && semicolon[1] != ' ';
}

/* The next line that is not blank or a comment. A task's name may start as a comment does. */
static char *next_line(struct lines *lines)
{
    for (char *line; (line = lines_next(lines));) {
        line = skip_blanks(line);
        struct amount count;
        const char *last = *line == '#' ? strrchr(line, ' ') : NULL;
        if (last ? has_several_names(line) && read_amount(last + 1, &count) : *line && *line != '#')
            return line;
    }
    return NULL;
}

static bool is_lone_name(const char *stack)
{
    return !strpbrk(stack, " \t;") && !text_ends_with(stack, ":");
}

/* Finds what holds for the whole file. The first name is the task, unless a stack has no other. */
static void survey(struct folding *folding)
{
    struct lines lines = lines_over(folding->recording->input);
    bool has_lone_name = false, has_lone_name_of_two = false, has_one_count = false;
    double sum = 0;
    for (char *line; (line = next_line(&lines));) {
        struct amount count, earlier;
        if (!split_count(line, &count))
            continue;
        bool is_lone = is_lone_name(line);
        if (has_several_names(line)) {
            names_id(&folding->roots, line, strcspn(line, ";"));
        } else if (!is_lone) {
            has_lone_name_of_two |= split_count(line, &earlier) && is_lone_name(line);
            continue;
        }
        has_lone_name |= is_lone;
        has_one_count = has_one_count || !split_count(line, &earlier);
        folding->has_fractions |= count.exact != (double)count.rounded;
        sum += count.exact;
    }
    folding->root_count = folding->roots.texts.count;
    folding->has_two_counts = !has_one_count;
    folding->has_fractions &= sum < MOST_SCALED;
    has_lone_name |= folding->has_two_counts && has_lone_name_of_two;
    folding->recording->first_names = has_lone_name ? FIRST_NAMES_FRAMES : FIRST_NAMES_TASKS;
    lines_free(&lines);
}

/* Undoes, in place, the \xNN that our own export writes for a byte that text would not keep. */
static char *unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; to++) {
        uint64_t byte = 0;
        bool is_escape = text_starts_with(from, "\\x") && from[2] &&
                         scan_hex((char[]){from[2], from[3], '\0'}, &byte) == 2 && byte;
        *to = is_escape ? (char)byte : *from;
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return name;
}

/* FlameGraph's suffixes mark kernel, inlined, JIT and waker frames. */
static uint32_t frame_of(struct folding *folding, char *name)
{
    struct given_frame frame = {.function = *name ? name : "[unknown]", .object = NO_ID};
    size_t length = strlen(name);
    if (length > 4 && text_starts_with(name + length - 4, "_[") && name[length - 1] == ']' &&
        strchr("kijw", name[length - 2])) {
        frame.object = name[length - 2] == 'k' ? folding->kernel : NO_ID;
        frame.is_inlined = name[length - 2] == 'i';
        name[length - 4] = '\0';
    }
    uint64_t address;
    size_t digits = text_starts_with(name, "0x") ? scan_hex(name + 2, &address) : 0;
    if (digits && !name[2 + digits]) {
        frame.offset = address;
        frame.is_unnamed = frame.is_loaded_address = true;
        frame.is_return_address = folding->chain.count > 1;
        if (frame.object == NO_ID)
            frame.object = converter_object_at(folding->converter, address, true);
    }
    return converter_frame(folding->converter, &frame);
}

/* The first name is kept both as the task and as the root, for read_slice() to choose. */
static void add_stack(struct folding *folding, char *stack, struct amount count)
{
    struct sample sample = converter_blank_sample();
    sample.fields = HAS_CHAIN | HAS_TASK;
    sample.period = folding->has_fractions ? (uint64_t)round(count.exact * MILLION) : count.rounded;
    sample.merged = MAX(count.rounded, 1) - 1;
    if (!sample.period)
        return;
    char *first = strsep(&stack, ";");
    if (stack && text_starts_with(stack, CUT_ROOT ";")) {
        sample.stack_end = STACK_CUT;
        stack += strlen(CUT_ROOT ";");
    }
    address_list *chain = &folding->chain;
    chain->count = 0;
    vec_push(chain, CHAIN_GIVEN);
    for (char *end = stack ? stack + strlen(stack) : NULL; end;) {
        *end = '\0';
        end = memrchr(stack, ';', (size_t)(end - stack));
        vec_push(chain, frame_of(folding, end ? end + 1 : stack));
    }
    sample.tid = names_id(&folding->roots, first, strlen(first));
    history_name_task(&folding->recording->history, 0, sample.tid, unescape(first));
    vec_push(chain, frame_of(folding, first));
    sample.chain = chain->items;
    sample.chain_length = (uint32_t)chain->count;
    converter_add(folding->converter, &sample);
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    struct object kernel = {.path = "[kernel.kallsyms]", .kind = OBJECT_KERNEL};
    struct folding folding = {
        .converter = converter,
        .recording = recording,
        .kernel = history_add_object(&recording->history, &kernel),
    };
    survey(&folding);
    recording_add_event(
        recording,
        (struct event){.name = folding.has_fractions ? "samples:millionths" : "samples"});
    if (folding.has_fractions)
        notice_note("%s: its counts have fractions, so periods are millionths of them",
                    recording->name);
    if (folding.has_two_counts)
        notice_note(
            "%s: each stack has two counts, as in a differential flame graph; the second is used",
            recording->name);

    struct lines lines = lines_over(recording->input);
    struct skipped_lines skipped = {0};
    for (char *line; (line = next_line(&lines));) {
        struct amount count, earlier;
        if (!split_count(line, &count) ||
            (folding.has_two_counts && !split_count(line, &earlier)) ||
            !(has_several_names(line) || is_lone_name(line) ||
              names_id(&folding.roots, line, strlen(line)) < folding.root_count))
            skipped_lines_add(&skipped, lines.number);
        else
            add_stack(&folding, line, count);
    }
    struct error *error = lines_check_length(&lines);
    if (!error)
        skipped_lines_warn(&skipped, recording->name, "folded stacks");
    lines_free(&lines);
    names_free(&folding.roots);
    vec_free(&folding.chain);
    return error;
}

static bool recognises(struct bytes input)
{
    if (memchr(input.data, '\0', MIN(input.size, SLICE_BYTES)))
        return false;
    struct lines lines = lines_over(input);
    size_t seen = 0;
    size_t several = 0;
    size_t lone = 0;
    for (char *line; seen < LINES_TO_RECOGNISE && (line = next_line(&lines)); seen++) {
        struct amount count;
        if (split_count(line, &count)) {
            several += has_several_names(line);
            lone += is_lone_name(line) && !is_digit(*line);
        }
    }
    lines_free(&lines);
    return several ? (several + lone) * 4 >= seen : seen && lone == seen;
}

static struct error *open_folded(struct recording *recording)
{
    return converted_open(recording, convert);
}

struct first_name_sink {
    struct sink sink, *next;
    enum first_names first_names;
};

static void choose_first_name(struct sink *sink, const struct sample *kept)
{
    const struct first_name_sink *self = (struct first_name_sink *)sink;
    struct sample sample = *kept;
    if (self->first_names == FIRST_NAMES_TASKS) {
        sample.chain_length--;
    } else {
        sample.fields &= ~(uint32_t)HAS_TASK;
        sample.tid = NO_ID;
    }
    self->next->sample(self->next, &sample);
}

static struct error *read_slice(const struct recording *recording, size_t slice, struct sink *sink)
{
    struct first_name_sink chooser = {
        {.sample = choose_first_name, .ignores_inlines = sink->ignores_inlines},
        sink,
        recording->first_names};
    return converted_read_slice(recording, slice, &chooser.sink);
}

const struct reader folded_reader = {
    "folded stacks", recognises, open_folded, read_slice, NULL, converted_close,
};
