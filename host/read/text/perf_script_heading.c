/* The line with which `perf script` starts a sample. */
#include "base/text.h"
#include "read/text/lines.h"
#include "read/text/perf_script_line.h"

enum {
    /* Tools that imitate perf print longer comms. */
    LONGEST_COMM = 15,
    MOST_HEADING_WORDS = 24,

    /* The least columns of perf's fields, each with the blank before it. */
    ID_COLUMNS = 6,
    CPU_COLUMNS = 6,
    MISC_COLUMNS = 6,
    TIME_COLUMNS = 14,
    PERIOD_COLUMNS = 11,
};

struct word {
    char *start, *end;
    size_t columns; /* from the end of the word before */
};

struct line {
    struct word words[MOST_HEADING_WORDS];
    size_t count, trailing_blanks;
    char *text;
};

/* One way to take a line: a comm of some words, and then fields up to the word `end`. */
struct reading {
    size_t comm_words, end, field_count;
    bool has_narrow_field; /* narrower than perf prints it */
    bool ends_with_misc, has_event;
    uint32_t pid, tid, cpu;
    bool has_time, has_period;
    uint64_t time, period;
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
    return word.end - word.start > 1 && word.end[-1] == ':' &&
           !script_starts_trailer(word.start, (size_t)(word.end - word.start));
}

/* The mode of the processor, such as U or K. */
static bool is_misc(struct word word)
{
    return word.end - word.start <= 3 && word.start + strspn(word.start, "KUHGgMESp") == word.end;
}

/* As in "2024-05-01 09:41:07.123456". */
static bool is_date(struct word day, struct word time)
{
    return day.end - day.start == 10 && day.start[4] == '-' && is_digit(*day.start) &&
           time.end - time.start >= 8 && time.start[2] == ':';
}

static void split_words(struct line *line)
{
    line->count = 0;
    /* The first field has no blank before it, and is counted as if it had. */
    size_t blanks = 1;
    for (char *at = line->text; line->count < MOST_HEADING_WORDS; blanks = 0) {
        char *start = skip_blanks(at);
        char *end = start + word_length(start);
        if (start == end)
            break;
        line->words[line->count++] = (struct word){start, end, (size_t)(end - at) + blanks};
        at = end;
    }
}

static size_t blanks_after(const struct line *line, struct word word)
{
    return *word.end ? (size_t)(skip_blanks(word.end) - word.end) : line->trailing_blanks;
}

static bool fits_comm(const struct line *line, size_t words)
{
    return !words || line->words[words - 1].end - line->words[0].start <= LONGEST_COMM;
}

/* Moves past a field. Returns the next word, which is empty at the end of the line. */
static struct word take_field(const struct line *line, struct reading *reading, bool is_narrow)
{
    static char blank[] = " ";
    reading->field_count++;
    reading->has_narrow_field |= is_narrow;
    reading->ends_with_misc = false;
    return ++reading->end < line->count ? line->words[reading->end]
                                        : (struct word){blank, blank + 1, 0};
}

/* With `is_exact`, a word is no field if it is narrower than perf would have printed that. */
static struct reading read_fields(const struct line *line, size_t comm_words, bool is_exact)
{
    struct reading reading = {comm_words, comm_words, .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    if (comm_words == line->count)
        return reading;
    struct word word = line->words[comm_words];
    const struct word *last = &line->words[line->count - 1];

    const char *slash = memchr(word.start, '/', (size_t)(word.end - word.start));
    size_t id_columns = word.columns - (slash ? (size_t)(word.end - slash) : 0);
    bool is_timed =
        word.start < last->start && is_time(line->words[comm_words + 1], &(uint64_t){0});
    if ((id_columns < PERIOD_COLUMNS || slash || is_timed) &&
        (!is_exact || id_columns >= ID_COLUMNS) && is_ids(word, &reading.pid, &reading.tid))
        word = take_field(line, &reading, id_columns < ID_COLUMNS);
    if ((!is_exact || word.columns >= CPU_COLUMNS) && is_cpu(word, &reading.cpu))
        word = take_field(line, &reading, word.columns < CPU_COLUMNS);
    if (is_misc(word) && (reading.field_count || blanks_after(line, word) >= MISC_COLUMNS - 2)) {
        word = take_field(line, &reading, false);
        reading.ends_with_misc = true;
    }
    if (reading.end + 1 < line->count && is_date(word, line->words[reading.end + 1])) {
        reading.end++;
        word = take_field(line, &reading, false);
    }
    reading.has_time = (!is_exact || word.columns >= TIME_COLUMNS) && is_time(word, &reading.time);
    if (reading.has_time)
        word = take_field(line, &reading, word.columns < TIME_COLUMNS);

    /* An address may be all digits too, but it is wider, and no event follows it. */
    bool precedes_event = reading.end + 1 < line->count && is_event(line->words[reading.end + 1]);
    reading.has_period = (word.columns <= ADDRESS_COLUMNS || precedes_event) &&
                         (word.columns >= PERIOD_COLUMNS || (!is_exact && reading.field_count)) &&
                         is_number(word, &reading.period);
    if (reading.has_period)
        word = take_field(line, &reading, word.columns < PERIOD_COLUMNS);
    reading.has_event = is_event(word);
    if (reading.has_event)
        take_field(line, &reading, false);
    return reading;
}

/* Other text has numbers and colons too: a tracepoint's fields, or a comm such as "tmux: server".
 */
static bool is_plausible(const struct line *line, const struct reading *reading)
{
    if (reading->has_time || reading->end == line->count)
        return true;
    if (reading->has_event)
        return reading->field_count > 1 || !fits_comm(line, line->count);
    uint64_t address;
    struct word next = line->words[reading->end];
    return !reading->has_narrow_field || next.start + scan_hex(next.start, &address) == next.end;
}

/* A line with no fields: a comm, unless it is a tracepoint's detail or starts with an address. */
static struct reading read_comm_alone(const struct line *line)
{
    size_t words = 0;
    while (words < line->count && line->words[words].columns <= ADDRESS_COLUMNS)
        words++;
    bool is_detail =
        words && memchr(line->text, '=', (size_t)(line->words[words - 1].end - line->text));
    words = is_detail ? 0 : words;
    return (struct reading){words, words, .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
}

/* A comm may hold anything, so each place where it could end is tried. */
static struct reading best_reading(const struct line *line, bool is_exact)
{
    struct reading best = {0};
    bool is_past_address = false; /* where only a time can show that it was a comm's word */
    for (size_t words = 0; words < line->count && !best.has_time; words++) {
        struct word word = line->words[words];
        is_past_address |= words && line->words[words - 1].columns > ADDRESS_COLUMNS;
        /* Few fields start with a letter, so most words need no trial. */
        if (*word.start > '[' && word.end[-1] != ':' && !is_misc(word))
            continue;
        struct reading reading = read_fields(line, words, is_exact);
        bool is_better = reading.field_count == best.field_count
                             ? reading.end > best.end
                             : reading.field_count > best.field_count;
        bool may_be_long = !is_exact && reading.field_count > 1 && !best.field_count;
        if (reading.has_time ||
            (reading.field_count && is_better && !is_past_address && is_plausible(line, &reading) &&
             (fits_comm(line, words) || may_be_long)))
            best = reading;
    }
    return best.field_count ? best : read_comm_alone(line);
}

/* With no stacks, perf pads the comm to 16 columns. Returns its words then, and else 0. */
static size_t padded_comm_words(const struct line *line)
{
    const char *first = line->words[0].start;
    const char *end = line->text + ADDRESS_COLUMNS;
    size_t words = 1;
    while (words < line->count && line->words[words - 1].end < end &&
           line->words[words].start == line->words[words - 1].end + 1)
        words++;
    if (*line->text != ' ' || line->words[words - 1].end != end || end[-1] == ':')
        return 0;
    bool is_numbers = is_digit(*first) && first + strspn(first, "0123456789abcdef./-[] UK") >= end;
    return is_numbers ? 0 : words;
}

static struct reading read_line(const struct line *line)
{
    size_t comm_words = padded_comm_words(line);
    if (comm_words)
        return read_fields(line, comm_words, false);
    struct reading loose = best_reading(line, false);
    /* Text that was typed, squeezed or written by another tool has none of perf's spare blanks. */
    if (!loose.has_narrow_field || !(line->trailing_blanks || strstr(line->text, "  ")))
        return loose;
    struct reading exact = best_reading(line, true);
    return exact.end >= loose.end && fits_comm(line, exact.comm_words) ? exact : loose;
}

bool script_parse_heading(char *text, size_t trailing_blanks, struct script_heading *heading)
{
    struct line line;
    line.text = text;
    line.trailing_blanks = trailing_blanks;
    split_words(&line);
    if (!line.count)
        return false;
    struct reading reading = read_line(&line);
    bool has_ids = reading.tid != NO_ID || reading.cpu != NO_ID || reading.field_count > 2;
    bool is_exact = !reading.has_narrow_field && reading.field_count > 1;
    *heading = (struct script_heading){
        .pid = reading.pid,
        .tid = reading.tid,
        .cpu = reading.cpu,
        .has_time = reading.has_time,
        .time = reading.time,
        .has_period = reading.has_period,
        .period = reading.period,
        .is_sure =
            (reading.has_time && has_ids) || (is_exact && (reading.has_time || reading.has_event)),
    };

    char *rest = text;
    if (reading.end) {
        struct word last = line.words[reading.end - 1];
        rest = last.end;
        while (reading.ends_with_misc && *rest == ' ' && rest < last.start + MISC_COLUMNS - 1)
            rest++;
        if (reading.has_event) {
            heading->event = last.start;
            last.end[-1] = '\0';
        }
    }
    heading->has_frame = script_split_frame(rest, !reading.end, heading->event, &heading->frame);
    heading->detail = skip_blanks(rest);
    if (reading.comm_words) {
        heading->comm = line.words[0].start;
        *line.words[reading.comm_words - 1].end = '\0';
    }
    return true;
}
