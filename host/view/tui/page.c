#include "view/tui/page.h"

#include "view/tui/dialog.h"

enum {
    SHIFT_STEP = 16
};

static size_t rows_on_show(const struct page *page)
{
    return (size_t)MAX(screen_area().height - 2 - (int)page->heading_count, 1);
}

static void keep_selection_in_sight(struct page *page)
{
    size_t height = rows_on_show(page);
    page->selected = MIN(page->selected, page->row_count - (page->row_count > 0));
    page->top = MIN(page->top, page->row_count - MIN(page->row_count, height));
    page->top = MIN(page->top, page->selected);
    if (page->selected >= page->top + height)
        page->top = page->selected - height + 1;
}

static void put_row(int row, struct line *line, size_t shift, enum band band)
{
    screen_put((struct area){row, 0, 1, screen_area().width}, line, shift, band);
    line_clear(line);
}

static void write_hints(const struct page *page, struct line *line)
{
    if (page->message) {
        line_format(line, STYLE_BOLD, " %s", page->message);
        return;
    }
    line_add(line, STYLE_BOLD, " ?");
    line_add(line, STYLE_PLAIN, " help");
    for (const struct key_help *help = page->help; help && help->keys; help++) {
        if (!help->hint)
            continue;
        line_format(line, STYLE_BOLD, "  %.*s", (int)strcspn(help->keys, " "), help->keys);
        line_format(line, STYLE_PLAIN, " %s", help->hint);
    }
}

void page_draw(struct page *page)
{
    keep_selection_in_sight(page);
    screen_erase();
    struct line line = {0};
    int row = 0;
    line_format(&line, STYLE_BOLD, " %s", page->title);
    put_row(row++, &line, 0, BAND_TITLE);
    for (size_t i = 0; i < page->heading_count; i++) {
        page->write_heading(page->owner, i, &line);
        put_row(row++, &line, page->shift, BAND_NONE);
    }
    size_t end = MIN(page->row_count, page->top + rows_on_show(page));
    for (size_t i = page->top; i < end; i++) {
        page->write_row(page->owner, i, &line);
        put_row(row++, &line, page->shift, i == page->selected ? BAND_SELECTED : BAND_NONE);
    }
    write_hints(page, &line);
    put_row(screen_area().height - 1, &line, 0, BAND_TITLE);
    line_free(&line);
}

/* Returns whether the key is one that moves. The next drawing brings the result within bounds. */
static bool move_by_key(struct page *page, int key)
{
    size_t height = rows_on_show(page);
    switch (key) {
    case INPUT_UP:
        page->selected -= page->selected > 0;
        return true;
    case INPUT_DOWN:
        page->selected++;
        return true;
    case INPUT_PAGE_UP:
        page->selected -= MIN(page->selected, height);
        page->top -= MIN(page->top, height);
        return true;
    case INPUT_PAGE_DOWN:
    case ' ':
        page->selected += height;
        page->top += height;
        return true;
    case INPUT_HOME:
        page->selected = 0;
        return true;
    case INPUT_END:
        page->selected = page->row_count;
        return true;
    case INPUT_LEFT:
        page->shift -= MIN(page->shift, SHIFT_STEP);
        return true;
    case INPUT_RIGHT:
        page->shift += SHIFT_STEP;
        return true;
    default:
        return false;
    }
}

int page_read_key(struct page *page)
{
    page_draw(page);
    int key = screen_read_key();
    if (key != INPUT_NONE)
        page->message = NULL;
    if (key == '?' || key == 'h' || key == INPUT_HELP) {
        dialog_help(page);
        return INPUT_NONE;
    }
    if (move_by_key(page, key)) {
        keep_selection_in_sight(page);
        return INPUT_NONE;
    }
    return key == INPUT_CLOSED ? 'q' : key;
}

void page_go_to(struct page *page, size_t row)
{
    size_t height = rows_on_show(page);
    if (row < page->top || row >= page->top + height)
        page->top = row - MIN(row, height / 2);
    page->selected = row;
}

void page_find(struct page *page, const char *text, bool goes_back)
{
    struct line line = {0};
    page->message = "Not found";
    for (size_t step = 1; step <= page->row_count && page->message; step++) {
        size_t row =
            (page->selected + (goes_back ? page->row_count - step : step)) % page->row_count;
        line_clear(&line);
        page->write_row(page->owner, row, &line);
        if (strcasestr(out_string(&line.text), text)) {
            page_go_to(page, row);
            page->message = NULL;
        }
    }
    line_free(&line);
}
