/*
 * "Perf buf length N" and then N words in hex, one to a line. A sample is a count and that many
 * addresses, from the leaf outwards.
 */
#include "base/notice.h"
#include "read/converted.h"
#include "read/text/lines.h"
#include "read/text/readers.h"

#include <inttypes.h>

#define HEADING "Perf buf length "
/* What Zephyr fills unused stack with, and so what a walk finds past the thread's entry. */
#define STACK_FILL 0xaaaaaaaaaaaaaaaaU

enum {
    WORD_DIGITS = 16,
    DEEPEST_STACK = 1024, /* a greater count is an address, read out of step */
};

struct printout {
    uint64_t length; /* as promised */
    size_t line;
    address_list words;
};

static bool read_heading(const char *line, uint64_t *length)
{
    const char *heading = strstr(line, HEADING);
    return heading && scan_decimal(heading + strlen(HEADING), length);
}

/* The shell may have put its prompt before the word. */
static bool read_word(char *line, uint64_t *word)
{
    char *prompt_end = strstr(line, "$ ");
    line = skip_blanks(prompt_end ? prompt_end + 1 : line);
    return scan_hex(line, word) == WORD_DIGITS && !line[WORD_DIGITS];
}

static bool is_count(const address_list *words, size_t at)
{
    return words->items[at] >= 1 && words->items[at] <= DEEPEST_STACK;
}

/* A lost line shows as a count among the addresses, or an address where the next count belongs. */
static bool is_whole_sample(const address_list *words, size_t at, bool lacks_words)
{
    if (!is_count(words, at) || words->items[at] >= words->count - at)
        return false;
    size_t end = at + 1 + (size_t)words->items[at];
    return !lacks_words || end == words->count || is_count(words, end);
}

static void add_sample(struct converter *converter, uint64_t *chain, uint32_t length,
                       uint32_t section)
{
    for (uint32_t i = 1; i < length; i++) {
        if (chain[i] == 0 || chain[i] == STACK_FILL || chain[i] == (uint32_t)STACK_FILL ||
            chain[i] >= CHAIN_FIRST_MARKER)
            length = i;
    }
    chain[0] = MIN(chain[0], CHAIN_FIRST_MARKER - 1);
    struct sample sample = converter_blank_sample();
    sample.fields = HAS_IP | HAS_CHAIN | HAS_SECTION;
    sample.section = section;
    sample.ip = chain[0];
    sample.chain = chain;
    sample.chain_length = length;
    converter_add(converter, &sample);
}

static void add_printout(struct converter *converter, struct recording *recording,
                         struct printout *printout, uint32_t section)
{
    address_list *words = &printout->words;
    bool lacks_words = words->count < printout->length;
    size_t skipped = 0;
    for (size_t at = 0; at < words->count; at++) {
        if (is_whole_sample(words, at, lacks_words)) {
            uint32_t length = (uint32_t)words->items[at];
            add_sample(converter, words->items + at + 1, length, section);
            at += length;
        } else {
            skipped++;
        }
    }
    recording->lost += lacks_words || skipped; /* at least */
    if (lacks_words || skipped)
        notice_warning("%s: line %zu promises %" PRIu64 " words, but only %zu in whole samples "
                       "follow",
                       recording->name, printout->line, printout->length, words->count - skipped);
    words->count = 0;
}

static struct error *convert(struct converter *converter, struct recording *recording)
{
    recording->stacks.method = STACKS_WALKED;
    recording_add_event(recording, (struct event){.name = "samples"});
    history_map_firmware(&recording->history, 0, NULL);
    struct lines lines = lines_over(recording->input);
    struct printout printout = {0};
    uint32_t section = 0;
    for (char *line; (line = lines_next(&lines));) {
        uint64_t number;
        if (read_heading(line, &number)) {
            if (printout.line)
                add_printout(converter, recording, &printout, section++);
            printout.length = number;
            printout.line = lines.number;
        } else if (printout.words.count < printout.length && read_word(line, &number)) {
            vec_push(&printout.words, number);
        }
    }
    add_printout(converter, recording, &printout, section);
    vec_free(&printout.words);
    lines_free(&lines);
    return NULL;
}

static bool recognises(struct bytes input)
{
    if (!input_contains(input, "Perf"))
        return false;
    struct lines lines = lines_over(input);
    uint64_t length;
    char *line;
    while ((line = lines_next(&lines)) && !read_heading(line, &length)) {
    }
    lines_free(&lines);
    return line != NULL;
}

static struct error *open_zephyr(struct recording *recording)
{
    return converted_open(recording, convert);
}

const struct reader zephyr_reader = {
    "Zephyr perf printbuf", recognises, open_zephyr, converted_read_slice, NULL, converted_close,
};
