/*
 * A table whose columns are described by the code that fills a row. That code runs twice: once over
 * all rows to measure them, and again to write those that are shown. All zeros is an empty grid.
 */
#ifndef BAREPERF_VIEW_GRID_H
#define BAREPERF_VIEW_GRID_H

#include "view/sheet.h"

struct grid_column {
    const char *group, *title; /* neighbours with the same group share its heading */
    size_t width;
    bool is_text; /* so it keeps to the left */
};

struct grid {
    VEC(struct grid_column) columns;
    size_t next;
    struct line *line;
    const char *group; /* for the cells that follow; NULL for none */
};

/* Without a line to write to, the row is only measured. */
void grid_begin_row(struct grid *grid, struct line *line_or_null);
/* Text is cut to `most` columns. */
void grid_text(struct grid *grid, const char *title, enum style style, const char *text,
               size_t most);
PRINTF_LIKE(3, 4) void grid_value(struct grid *grid, const char *title, const char *format, ...);
void grid_count(struct grid *grid, const char *title, uint64_t count);
/* A percentage, which is 0 of nothing. */
void grid_share(struct grid *grid, const char *title, uint64_t part, uint64_t whole);

/* Two lines, each after `margin`: the groups and the titles. */
void grid_add_headings(const struct grid *grid, const char *margin, sheet *lines);
void grid_free(struct grid *grid);

#endif
