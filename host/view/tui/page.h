/*
 * A whole screen: a title, fixed headings, a scrolling list, and a line of hints.
 *
 *     struct page page = {.title = "Lines", .row_count = n, .write_row = write_row, .owner = self};
 *     for (int key; (key = page_read_key(&page)) != 'q';)
 *         act(key, page.selected);
 */
#ifndef BAREPERF_VIEW_TUI_PAGE_H
#define BAREPERF_VIEW_TUI_PAGE_H

#include "view/tui/screen.h"

struct key_help {
    const char *keys;
    const char *meaning;
    const char *hint; /* a word for the bottom line, or NULL */
};

/* Adds to an empty line. Only the rows on show are asked for. */
typedef void line_writer(void *owner, size_t index, struct line *line);

/* The owner may change any member between keys. */
struct page {
    const char *title;
    const struct key_help *help; /* the owner's keys, up to one that is all zeros */
    size_t heading_count, row_count;
    line_writer *write_heading, *write_row;
    void *owner;
    const char *message; /* takes the place of the hints until the next key */

    size_t selected; /* below row_count, if there are rows */
    size_t top;      /* the first row on show */
    size_t shift;    /* columns scrolled off to the left */
};

/*
 * Draws the page and returns one key. Moving, resizing and `?` are dealt with here, and give
 * INPUT_NONE. A terminal that has gone gives 'q' for ever.
 */
int page_read_key(struct page *page);
void page_draw(struct page *page);
/* Selects a row, and brings it to the middle if it is out of sight. */
void page_go_to(struct page *page, size_t row);
/* Goes to the next row that holds `text`, in either case, or else sets a message. */
void page_find(struct page *page, const char *text, bool goes_back);

#endif
