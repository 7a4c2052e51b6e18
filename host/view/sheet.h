/* Lines of styled text, which are then either printed or browsed. All zeros is an empty sheet. */
#ifndef BAREPERF_VIEW_SHEET_H
#define BAREPERF_VIEW_SHEET_H

#include "view/line.h"

typedef VEC(struct line) sheet;

/* A new empty line, valid until the next is added. */
static inline struct line *sheet_add(sheet *lines)
{
    return vec_add(lines);
}

/* Breaks the text at spaces, so that each line fits in `width` columns with its indent. */
void sheet_add_paragraph(sheet *lines, enum style style, const char *text, size_t indent,
                         size_t width);
/* Prints the lines, and leaves the sheet empty. */
void sheet_print(sheet *lines, struct out *out, bool has_colour);
void sheet_free(sheet *lines);

#endif
