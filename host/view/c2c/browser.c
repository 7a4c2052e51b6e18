/*
 * Two pages: the list of lines, under the short answer for the selected one; and one line's rows.
 */
#include "view/c2c/answer.h"
#include "view/c2c/tables.h"
#include "view/c2c/totals.h"
#include "view/tui/page.h"

enum {
    LEAST_LIST_HEIGHT = 8
};

/* A page whose rows are made ahead. Each belongs to an item, whose call chains may be unfolded. */
struct listing_page {
    struct page page;
    sheet headings, rows;
    VEC(size_t) item_of_row;
    bool *is_unfolded; /* for each item */
};

struct browser {
    const struct c2c_report *report;
    struct c2c_style style;
};

static void copy_line(struct line *line, const struct line *source)
{
    out_bytes(&line->text, source->text.data, source->text.size);
    vec_append(&line->spans, source->spans.items, source->spans.count);
}

static void write_heading(void *owner, size_t index, struct line *line)
{
    copy_line(line, &((struct listing_page *)owner)->headings.items[index]);
}

static void write_row(void *owner, size_t index, struct line *line)
{
    copy_line(line, &((struct listing_page *)owner)->rows.items[index]);
}

static void open_page(struct listing_page *listing, const char *title, const struct key_help *help,
                      size_t item_count)
{
    *listing = (struct listing_page){.is_unfolded = mem_array(bool, item_count + 1)};
    listing->page = (struct page){.title = title,
                                  .help = help,
                                  .write_heading = write_heading,
                                  .write_row = write_row,
                                  .owner = listing};
}

static void clear_rows(struct listing_page *listing)
{
    sheet_free(&listing->rows);
    vec_free(&listing->item_of_row);
}

static void close_page(struct listing_page *listing)
{
    clear_rows(listing);
    sheet_free(&listing->headings);
    free(listing->is_unfolded);
}

static void claim_rows(struct listing_page *listing, size_t item)
{
    while (listing->item_of_row.count < listing->rows.count)
        vec_push(&listing->item_of_row, item);
}

static size_t selected_item(const struct listing_page *listing)
{
    size_t row = listing->page.selected;
    return row < listing->item_of_row.count ? listing->item_of_row.items[row] : 0;
}

static int read_key(struct listing_page *listing)
{
    listing->page.heading_count = listing->headings.count;
    listing->page.row_count = listing->rows.count;
    return page_read_key(&listing->page);
}

/* The selection goes to the item's first row, which stays where it is when the rows are remade. */
static void toggle_chains(const struct browser *browser, struct listing_page *listing)
{
    size_t item = selected_item(listing);
    listing->is_unfolded[item] ^= true;
    while (listing->page.selected && listing->item_of_row.items[listing->page.selected - 1] == item)
        listing->page.selected--;
    if (!browser->report->options.with_chains)
        listing->page.message = "This report has no call chains: record with -g.";
}

static size_t text_width(void)
{
    return (size_t)MAX(screen_area().width, 20);
}

/* As much of the short answer as leaves room for the list. */
static void fill_headings(const struct browser *browser, struct listing_page *listing, size_t line,
                          const struct grid *grid)
{
    sheet *headings = &listing->headings;
    sheet_free(headings);
    answer_add_line(headings, browser->report, line, text_width());
    size_t list_height = MIN(listing->rows.count, LEAST_LIST_HEIGHT);
    while (headings->count && headings->count + list_height + 4 > (size_t)screen_area().height)
        line_free(&headings->items[--headings->count]);
    grid_add_headings(grid, "", headings);
}

static void fill_detail(const struct browser *browser, struct listing_page *listing,
                        const struct c2c_line *line, struct grid *grid)
{
    clear_rows(listing);
    grid_free(grid);
    vec_each(row, &line->rows) {
        grid_begin_row(grid, NULL);
        table_fill_row(grid, browser->report, &browser->style, line, row);
    }
    for (size_t i = 0; i < line->rows.count; i++) {
        grid_begin_row(grid, sheet_add(&listing->rows));
        table_fill_row(grid, browser->report, &browser->style, line, &line->rows.items[i]);
        if (listing->is_unfolded[i])
            table_add_chains(&listing->rows, &line->rows.items[i].chains);
        claim_rows(listing, i);
    }
}

static void browse_line(struct browser *browser, size_t index)
{
    static const struct key_help help[] = {
        {"Enter", "show or hide the row's call chains", "chains"},
        {"n", "NUMA nodes: plain, with their shares, or with their CPUs", "nodes"},
        {"s", "show names whole, or cut", "names"},
        {"q", "back to the list of lines", "back"},
        {0},
    };
    const struct c2c_line *line = &browser->report->lines.items[index];
    struct listing_page listing;
    struct grid grid = {0};
    open_page(&listing, "One cache line", help, line->rows.count);
    for (int key = 0; key != 'q' && key != INPUT_ESCAPE; key = read_key(&listing)) {
        if (key == INPUT_ENTER)
            toggle_chains(browser, &listing);
        if (key == 'n')
            browser->style.node_detail = (browser->style.node_detail + 1) % NODE_DETAIL_COUNT;
        browser->style.shows_full_names ^= key == 's';
        if (key != INPUT_NONE)
            fill_detail(browser, &listing, line, &grid);
        fill_headings(browser, &listing, index, &grid);
    }
    grid_free(&grid);
    close_page(&listing);
}

/* The short answer in full, and the totals. */
static void browse_summary(const struct browser *browser, size_t index)
{
    static const struct key_help help[] = {{"q", "back to the list of lines", "back"}, {0}};
    struct listing_page listing;
    open_page(&listing, "Summary", help, 0);
    answer_add_line(&listing.rows, browser->report, index, text_width());
    answer_add_coverage(&listing.rows, browser->report, text_width());
    if (browser->report->method == METHOD_HARDWARE)
        totals_add(&listing.rows, browser->report);
    for (int key = 0; key != 'q' && key != INPUT_ESCAPE;)
        key = read_key(&listing);
    close_page(&listing);
}

static void fill_list(const struct browser *browser, struct listing_page *listing,
                      struct grid *grid)
{
    const struct c2c_report *report = browser->report;
    clear_rows(listing);
    for (size_t i = 0; i < report->lines.count; i++) {
        grid_begin_row(grid, sheet_add(&listing->rows));
        table_fill_line(grid, report, i, true);
        if (listing->is_unfolded[i])
            table_add_chains(&listing->rows, &report->lines.items[i].chains);
        claim_rows(listing, i);
    }
}

static void browse_lines(struct browser *browser)
{
    static const struct key_help help[] = {
        {"d", "the line's detail: who accesses which offset", "detail"},
        {"Enter", "show or hide the line's call chains", "chains"},
        {"i", "the line's whole answer, what the samples cover, and the totals", "summary"},
        {"q", "quit", "quit"},
        {0},
    };
    const struct c2c_report *report = browser->report;
    struct listing_page listing;
    struct grid grid = {0};
    open_page(&listing,
              report->method == METHOD_CLOCK ? "Contended cache lines, estimated from clock samples"
                                             : "Contended cache lines",
              help, report->lines.count);
    for (size_t i = 0; i < report->lines.count; i++) {
        grid_begin_row(&grid, NULL);
        table_fill_line(&grid, report, i, true);
    }
    for (int key = 0; key != 'q'; key = read_key(&listing)) {
        if (key == 'd')
            browse_line(browser, selected_item(&listing));
        if (key == 'i')
            browse_summary(browser, selected_item(&listing));
        if (key == INPUT_ENTER)
            toggle_chains(browser, &listing);
        if (key == INPUT_ENTER || !listing.rows.count)
            fill_list(browser, &listing, &grid);
        fill_headings(browser, &listing, selected_item(&listing), &grid);
    }
    grid_free(&grid);
    close_page(&listing);
}

bool c2c_browse(const struct c2c_report *report, const struct c2c_style *style)
{
    if (!report->lines.count || !screen_open())
        return false;
    browse_lines(&(struct browser){report, *style});
    screen_close();
    return true;
}
