/* An annotation as rows of text, which the terminal and the TUI both show, or as JSON. */
#ifndef BAREPERF_VIEW_LISTING_H
#define BAREPERF_VIEW_LISTING_H

#include "base/json.h"
#include "profile/annotation.h"
#include "view/line.h"

enum listing_row_kind {
    LISTING_BLANK,
    LISTING_NOTE,
    LISTING_LINES_HEADING,
    LISTING_HOT_LINE,
    LISTING_CODE_HEADING,
    LISTING_SOURCE, /* of the instruction at `index` */
    LISTING_INSTRUCTION,
};

struct listing_row {
    enum listing_row_kind kind;
    uint32_t index; /* of a note, a line or an instruction */
};

struct annotated_listing {
    const struct annotation *annotation;
    VEC(struct listing_row) rows;
    int address_width;
    size_t place_width;
};

/* The source lines that have samples, the hottest first, and then the code. */
void listing_lay_out(struct annotated_listing *listing, const struct annotation *annotation,
                     bool shows_source);
void listing_write_title(const struct annotation *annotation, struct line *line);
void listing_write_row(const struct annotated_listing *listing, size_t index, struct line *line);

void annotation_write_text(const struct annotation *annotation, bool shows_source, bool has_colour,
                           struct out *out);
void annotation_write_json(const struct annotation *annotation, struct json *json);

#endif
