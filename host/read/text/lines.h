/* Text as people save it from terminals and shells, taken apart into clean lines. */
#ifndef BAREPERF_READ_TEXT_LINES_H
#define BAREPERF_READ_TEXT_LINES_H

#include "base/cursor.h"
#include "base/out.h"
#include "base/vec.h"

/* Start with lines_over(), and end with lines_free(). */
struct lines {
    struct bytes input;
    size_t offset;
    size_t number;          /* of the line last returned, from 1 */
    size_t trailing_blanks; /* that it had */
    size_t overlong;        /* the number of a line that had to be cut, or 0 */
    VEC(char) copy;
};

static inline struct lines lines_over(struct bytes input)
{
    return (struct lines){.input = input};
}

/* The next line after line_clean(), which the caller may change; NULL at the end. */
char *lines_next(struct lines *lines);
/* For a format that every line belongs to: an error if a line had to be cut. */
struct error *lines_check_length(const struct lines *lines);
void lines_free(struct lines *lines);

/* Lines that a reader could not use. All zeros is none. */
struct skipped_lines {
    size_t count, first;
};

void skipped_lines_add(struct skipped_lines *skipped, size_t number);
/* Warns, if there were any, that they are not `what` the file should hold. */
void skipped_lines_warn(const struct skipped_lines *skipped, const char *name, const char *what);

/*
 * Removes, in place, escape sequences, control characters other than tabs, a byte-order mark, a
 * terminal's timestamp and trailing blanks. `text` needs room for a NUL after its `size` bytes.
 */
char *line_clean(char *text, size_t size);

/* Replaces UTF-16 that has a byte-order mark with UTF-8, and leaves any other input alone. */
struct error *text_input_to_utf8(struct bytes *input);

bool input_contains(struct bytes input, const char *text);

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline char *skip_blanks(char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

/* In a clean line. Words are short, so this is quicker than strcspn(). */
static inline size_t word_length(const char *word)
{
    size_t length = 0;
    while ((uint8_t)word[length] > ' ')
        length++;
    return length;
}

/* Reads up to 16 hex digits of either case, with no prefix. Returns how many. */
size_t scan_hex(const char *text, uint64_t *value);
/* Likewise for up to 19 decimal digits. */
size_t scan_decimal(const char *text, uint64_t *value);

/* Each moves past what it reads, and only if it is there. */
bool take_text(char **text, const char *expected);
bool take_decimal(char **text, uint64_t *value);

#endif
