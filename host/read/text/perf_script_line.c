#include "read/text/perf_script_line.h"

#include "base/text.h"
#include "read/text/lines.h"

enum {
    /* A comm has at most 15 characters, but tools that imitate perf print longer ones. */
    MOST_HEADING_WORDS = 24,
    ADDRESS_COLUMNS = 16,
};

/* The opening parenthesis of " (OBJECT)" at the end, in which others may nest; or NULL. */
static char *find_object(char *text, char *end)
{
    if (end == text || end[-1] != ')')
        return NULL;
    size_t depth = 0;
    for (char *at = end - 1; at >= text; at--) {
        if (*at == ')')
            depth++;
        else if (*at == '(' && !--depth)
            return at == text || is_blank(at[-1]) ? at : NULL;
    }
    return NULL;
}

/* `text` starts with the address. */
static bool parse_frame(char *text, struct script_frame *frame)
{
    *frame = (struct script_frame){0};
    size_t digits = scan_hex(text, &frame->address);
    if (!digits || (text[digits] && !is_blank(text[digits])))
        return false;
    char *symbol = skip_blanks(text + digits);
    char *end = symbol + strlen(symbol);
    for (char *object; (object = find_object(symbol, end));) {
        end[-1] = '\0';
        for (end = object; end > symbol && is_blank(end[-1]);)
            end--;
        if (!text_equals(object + 1, "inlined")) {
            frame->object = object + 1;
            frame->is_convincing = object[1] == '/' || object[1] == '[';
            break;
        }
        frame->is_inlined = true;
    }
    *end = '\0';
    char *plus = memrchr(symbol, '+', (size_t)(end - symbol));
    uint64_t offset;
    if (plus && plus[1] == '0' && (plus[2] | 0x20) == 'x' &&
        plus + 3 + scan_hex(plus + 3, &offset) == end) {
        frame->symbol_offset = offset;
        *plus = '\0';
    }
    frame->symbol = *symbol ? symbol : NULL;
    return true;
}

bool script_parse_frame(char *line, struct script_frame *frame)
{
    char *address = skip_blanks(line);
    size_t columns = (size_t)(address - line) + strcspn(address, " ");
    bool has_tab = *line == '\t';
    if (address == line || !(has_tab || columns >= ADDRESS_COLUMNS || text_ends_with(line, ")")) ||
        !parse_frame(address, frame))
        return false;
    frame->is_convincing |= has_tab && columns == 1 + ADDRESS_COLUMNS;
    return true;
}

bool script_split_frame(char **rest, struct script_frame *frame)
{
    char *text = *rest;
    char *end = text + strlen(text);
    char *object = find_object(text, end);
    /* perf pads an address to 16 columns, which tells it from the numbers in a detail. */
    char *address = NULL;
    for (char *word = skip_blanks(text), *gap = text; *word && (!object || word < object);) {
        uint64_t value;
        size_t digits = scan_hex(word, &value);
        char *after = word + strcspn(word, " \t");
        bool is_padded = after - gap >= ADDRESS_COLUMNS;
        if (word + digits == after && (is_padded || (gap == text && object)))
            address = word;
        gap = after;
        word = skip_blanks(after);
    }
    if (!address || !parse_frame(address, frame))
        return false;
    while (address > text && is_blank(address[-1]))
        address--;
    if (address == text)
        *rest = end;
    else
        *address = '\0';
    return true;
}

struct word {
    char *start, *end;
};

static bool is_time(struct word word, uint64_t *time)
{
    uint64_t seconds;
    uint64_t fraction;
    char *point = word.start + scan_decimal(word.start, &seconds);
    if (point == word.start || *point != '.')
        return false;
    size_t digits = scan_decimal(point + 1, &fraction);
    if (!digits || digits > 9 || point[1 + digits] != ':' || point + digits + 2 != word.end)
        return false;
    while (digits++ < 9)
        fraction *= 10;
    *time = seconds * 1000000000U + fraction;
    return true;
}

/* -1 stands for an id that is not known. */
static char *read_id(char *text, uint32_t *id)
{
    uint64_t value = NO_ID;
    size_t length = text_starts_with(text, "-1") ? 2 : scan_decimal(text, &value);
    *id = (uint32_t)value;
    return length && value <= UINT32_MAX ? text + length : NULL;
}

static bool is_ids(struct word word, uint32_t *pid, uint32_t *tid)
{
    uint32_t first;
    uint32_t second = NO_ID;
    char *end = read_id(word.start, &first);
    bool has_both = end && *end == '/';
    if (has_both)
        end = read_id(end + 1, &second);
    if (end != word.end)
        return false;
    *pid = has_both ? first : NO_ID;
    *tid = has_both ? second : first;
    return true;
}

static bool is_cpu(struct word word, uint32_t *cpu)
{
    uint32_t number;
    if (*word.start != '[' || word.end[-1] != ']' ||
        read_id(word.start + 1, &number) != word.end - 1)
        return false;
    *cpu = number;
    return true;
}

static bool is_number(struct word word, uint64_t *number)
{
    return word.start + scan_decimal(word.start, number) == word.end;
}

static bool is_event(struct word word)
{
    return word.end - word.start > 1 && word.end[-1] == ':';
}

static size_t split_words(char *line, struct word *words)
{
    size_t count = 0;
    for (char *at = skip_blanks(line); *at && count < MOST_HEADING_WORDS; count++) {
        words[count] = (struct word){at, at + strcspn(at, " \t")};
        at = skip_blanks(words[count].end);
    }
    return count;
}

/* Reads the ids, which end before words[end]. Returns how many words are left for the comm. */
static size_t read_ids(const struct word *words, size_t end, struct script_heading *heading)
{
    if (end && is_cpu(words[end - 1], &heading->cpu))
        end--;
    if (end && is_ids(words[end - 1], &heading->pid, &heading->tid))
        end--;
    return end;
}

/* An address may be all digits too, but it is wider, and no event follows it. */
static bool is_period(const struct word *words, size_t at, size_t count, uint64_t *period)
{
    bool is_narrow = words[at].end - words[at - 1].end < ADDRESS_COLUMNS;
    return is_number(words[at], period) &&
           (is_narrow || (at + 1 < count && is_event(words[at + 1])));
}

/* With no time to go by, the ids end at the event, at a frame, or at the end of the line. */
static size_t end_of_untimed_ids(const struct word *words, size_t count)
{
    uint32_t id;
    uint64_t number;
    size_t at = 1;
    while (at < count && !is_ids(words[at], &id, &id) && !is_event(words[at]))
        at++;
    size_t run_end = at;
    while (run_end < count && is_ids(words[run_end], &id, &id) &&
           words[run_end].end - words[run_end - 1].end < ADDRESS_COLUMNS)
        run_end++;
    if (run_end < count && is_cpu(words[run_end], &id))
        return run_end + 1;
    bool has_period = run_end - at > 1 && is_number(words[run_end - 1], &number);
    return run_end - has_period;
}

bool script_parse_heading(char *line, struct script_heading *heading)
{
    struct word words[MOST_HEADING_WORDS];
    size_t count = split_words(line, words);
    if (!count)
        return false;
    *heading = (struct script_heading){.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    size_t next = 0;
    while (next < count && !is_time(words[next], &heading->time))
        next++;
    heading->has_time = next < count;
    if (!heading->has_time)
        next = end_of_untimed_ids(words, count);
    size_t comm_words = read_ids(words, next, heading);
    bool has_ids = comm_words < next;
    next += heading->has_time;

    if (next < count && is_period(words, next, count, &heading->period)) {
        heading->has_period = true;
        next++;
    }
    bool has_event = next < count && is_event(words[next]);
    next += has_event;
    heading->is_sure = heading->has_time && (has_ids || (has_event && heading->has_period));

    heading->rest = words[next - 1].end;
    if (has_event) {
        heading->event = words[next - 1].start;
        words[next - 1].end[-1] = '\0';
    }
    if (comm_words) {
        heading->comm = words[0].start;
        if (comm_words == next && *heading->rest)
            heading->rest++;
        *words[comm_words - 1].end = '\0';
    }
    return true;
}
