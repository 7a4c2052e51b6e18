/* A report's rows, with the callers or callees that are open under them, as one list. */
#ifndef BAREPERF_VIEW_TUI_OUTLINE_H
#define BAREPERF_VIEW_TUI_OUTLINE_H

#include "view/line.h"
#include "view/report.h"

struct outline_entry {
    const struct row *row;
    struct branch branch; /* of a row, only while it is open */
    uint32_t depth;       /* 0 for a row */
    uint32_t indent;      /* an only child stays under its parent, so deep stacks fit */
    bool is_open;
};

/* All zeros is an empty one. */
struct outline {
    struct row_table table;
    VEC(struct outline_entry) entries;
    bool has_stacks, shows_children;
    size_t widths[KEY_COUNT]; /* by position */
};

/* Replaces the contents. `sought`, unless NULL, keeps only the rows whose text holds it. */
void outline_fill(struct outline *outline, const struct profile *profile, const struct query *query,
                  const struct report_style *style, const char *sought);
void outline_free(struct outline *outline);

bool outline_can_open(const struct outline *outline, size_t index, enum tree_kind kind);
/*
 * Opens one level, and on through only children and branches of at least `least_period`. A branch
 * keeps the kind of its row.
 */
void outline_open(struct outline *outline, size_t index, enum tree_kind kind,
                  uint64_t least_period);
void outline_close(struct outline *outline, size_t index);
/* The index of the row that an entry is under. */
size_t outline_row_index(const struct outline *outline, size_t index);

void outline_write_heading(const struct outline *outline, struct line *line);
void outline_write_entry(const struct outline *outline, size_t index, enum tree_kind kind,
                         struct line *line);

#endif
