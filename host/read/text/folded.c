/* A line for each stack: names from the root on, with semicolons between, and then a count. */
#include "base/text.h"
#include "read/converted.h"
#include "read/text/lines.h"
#include "read/text/readers.h"

/* How our own export marks a stack that lacks its root. */
#define CUT_ROOT "[cut]"

enum {
    LINES_TO_RECOGNISE = 200
};

struct folding {
    struct converter *converter;
    struct recording *recording;
    struct names roots; /* of the stacks with more than one name; a root's id is its task's */
    size_t root_count;
    bool has_tasks;
    uint32_t kernel;
    address_list chain;
};

/* Ends the line after its stack. A fraction of the count is rounded. */
static bool split_count(char *line, uint64_t *count)
{
    char *digits = line + strlen(line);
    while (digits > line && !is_blank(digits[-1]))
        digits--;
    char *end = digits + scan_decimal(digits, count);
    if (digits == line || end == digits)
        return false;
    if (*end == '.') {
        *count += end[1] >= '5' && end[1] <= '9';
        end += 1 + strspn(end + 1, "0123456789");
    }
    if (*end)
        return false;
    while (digits > line && is_blank(digits[-1]))
        digits--;
    *digits = '\0';
    return *line;
}

/* The next line that is not blank or a comment. */
static char *next_line(struct lines *lines)
{
    for (char *line; (line = lines_next(lines));) {
        line = skip_blanks(line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* A semicolon before a space is prose, as in a log line that happens to end with a number. */
static bool has_several_names(const char *stack)
{
    const char *semicolon = strchr(stack, ';');
    return semicolon && semicolon[1] != ' ';
}

static bool is_lone_name(const char *stack)
{
    return !strpbrk(stack, " \t;") && !text_ends_with(stack, ":");
}

/* The first name is the task, unless a stack has no other. */
static void find_roots(struct folding *folding)
{
    struct lines lines = lines_over(folding->recording->input);
    folding->has_tasks = true;
    for (char *line; (line = next_line(&lines));) {
        uint64_t count;
        if (!split_count(line, &count))
            continue;
        if (has_several_names(line))
            names_id(&folding->roots, line, strcspn(line, ";"));
        else if (is_lone_name(line))
            folding->has_tasks = false;
    }
    folding->root_count = folding->roots.texts.count;
    lines_free(&lines);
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
    return converter_frame(folding->converter, &frame);
}

static void add_stack(struct folding *folding, char *stack, uint64_t count)
{
    struct sample sample = converter_blank_sample();
    sample.fields = HAS_CHAIN;
    sample.period = count;
    sample.merged = count - 1;
    if (folding->has_tasks) {
        const char *task = strsep(&stack, ";");
        sample.fields |= HAS_TASK;
        sample.tid = names_id(&folding->roots, task, strlen(task));
        history_name_task(&folding->recording->history, 0, sample.tid, task);
    }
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
    recording_add_event(recording, (struct event){.name = "samples"});
    find_roots(&folding);

    struct lines lines = lines_over(recording->input);
    struct skipped_lines skipped = {0};
    for (char *line; (line = next_line(&lines));) {
        uint64_t count;
        if (!split_count(line, &count) ||
            !(has_several_names(line) || is_lone_name(line) ||
              names_id(&folding.roots, line, strlen(line)) < folding.root_count))
            skipped_lines_add(&skipped, lines.number);
        else if (count)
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
        uint64_t count;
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

const struct reader folded_reader = {
    "folded stacks", recognises, open_folded, converted_read_slice, NULL, converted_close,
};
