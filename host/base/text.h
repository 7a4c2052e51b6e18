/* Names come from the profiled program. These keep them inert wherever they are written. */
#ifndef BAREPERF_BASE_TEXT_H
#define BAREPERF_BASE_TEXT_H

#include "base/out.h"

enum {
    INVALID_UTF8 = -1
};

/* Reads one character and moves past it, or gives INVALID_UTF8 and moves one byte. */
int32_t utf8_next(const char **text);

/*
 * For terminals and line-based files: control characters, bidirectional overrides and invalid
 * UTF-8 are written as \xNN.
 */
void out_inert(struct out *out, const char *text);
/* The columns that out_inert() fills. */
size_t inert_width(const char *text);
/* out_inert(), cut with "..." or padded with spaces to exactly `width` columns. */
void out_inert_column(struct out *out, const char *text, size_t width);
/*
 * out_inert() and a newline, from column `indent` on. Lines break at spaces so as to fit `width`,
 * which may be SIZE_MAX, and go on at that column.
 */
void out_wrapped(struct out *out, const char *text, size_t indent, size_t width);
/* One word for a POSIX shell, quoted where needed. What is not inert is written as $'\xNN'. */
void out_shell_word(struct out *out, const char *text);
/* One CSV field: quoted where needed, and never a formula to a spreadsheet. */
void out_csv_field(struct out *out, const char *text, const char *separator);

static inline bool text_equals(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* A whole decimal or 0x number, without sign or spaces. */
bool text_to_number(const char *text, uint64_t *number);

/* Finds what a mistyped word meant: offer each candidate, then read `best`, which may be NULL. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
