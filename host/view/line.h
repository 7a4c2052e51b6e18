/* One line of styled text, for a terminal or a TUI page. Whatever is added is made inert. */
#ifndef BAREPERF_VIEW_LINE_H
#define BAREPERF_VIEW_LINE_H

#include "base/out.h"
#include "base/vec.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_HOT,    /* a large share, or a change for the worse */
    STYLE_WARM,   /* a small share, or a warning */
    STYLE_GOOD,   /* a change for the better */
    STYLE_ACCENT, /* source text, keys */
    STYLE_COUNT,
};

struct line_span {
    size_t end; /* in bytes */
    enum style style;
};

/* All zeros is an empty line. */
struct line {
    struct out text;
    VEC(struct line_span) spans;
};

void line_add(struct line *line, enum style style, const char *text);
PRINTF_LIKE(3, 4) void line_format(struct line *line, enum style style, const char *format, ...);
/* Cut or padded to exactly `width` columns. */
void line_column(struct line *line, enum style style, const char *text, size_t width);
/* As 1,234,567, right-aligned in `width` columns. */
void line_count(struct line *line, enum style style, uint64_t count, unsigned width);
/* A percentage in 7 columns, coloured by its size. */
void line_share(struct line *line, uint64_t part, uint64_t whole);
/* A bar of block characters in `width` columns, for a TUI page. */
void line_bar(struct line *line, uint64_t part, uint64_t whole, unsigned width);

/* Writes the line without trailing spaces, then a newline, and empties it. */
void line_print(struct line *line, struct out *out, bool has_colour);
void line_clear(struct line *line);
void line_free(struct line *line);

#endif
