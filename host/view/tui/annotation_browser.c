#include "view/tui/annotation_browser.h"

#include "view/listing.h"
#include "view/tui/dialog.h"

struct browser {
    struct page page;
    struct annotated_listing listing;
    bool shows_source;
    char *sought;
};

static const struct key_help keys[] = {
    {"H", "go to the hottest instruction", "hottest"},
    {"Tab", "go to the next hottest; Shift-Tab goes back", "next"},
    {"Enter", "follow a jump, or go from a source line to its code", "follow"},
    {"s", "show or hide the source", "source"},
    {"/", "search; n finds the next, and N the one before", "search"},
    {"q Esc", "leave", "leave"},
    {0},
};

static void write_row(void *owner, size_t index, struct line *line)
{
    listing_write_row(&((struct browser *)owner)->listing, index, line);
}

static void go_to_instruction(struct browser *browser, uint32_t instruction)
{
    for (size_t i = 0; i < browser->listing.rows.count; i++) {
        struct listing_row row = browser->listing.rows.items[i];
        if (row.kind == LISTING_INSTRUCTION && row.index == instruction)
            page_go_to(&browser->page, i);
    }
}

static uint32_t selected_instruction(const struct browser *browser)
{
    struct listing_row row = browser->listing.rows.items[browser->page.selected];
    return row.kind == LISTING_INSTRUCTION || row.kind == LISTING_SOURCE ? row.index : NO_ID;
}

static bool is_hotter(const struct annotation *annotation, uint32_t one, uint32_t other)
{
    int order = COMPARE(annotation->instructions.items[one].total.period,
                        annotation->instructions.items[other].total.period);
    return order ? order > 0 : one < other;
}

/* The instruction next in heat after `from`, or the hottest. `line` may confine it. */
static uint32_t next_in_heat(const struct annotation *annotation, uint32_t from, bool goes_back,
                             uint32_t line)
{
    uint32_t best = NO_ID;
    for (uint32_t i = 0; i < annotation->instructions.count; i++) {
        const struct annotated_instruction *instruction = &annotation->instructions.items[i];
        if (!instruction->total.samples || i == from ||
            (line != NO_ID && instruction->line != line))
            continue;
        if ((from == NO_ID || is_hotter(annotation, i, from) == goes_back) &&
            (best == NO_ID || is_hotter(annotation, i, best) != goes_back))
            best = i;
    }
    return best;
}

static void step_in_heat(struct browser *browser, uint32_t from, bool goes_back)
{
    const struct annotation *annotation = browser->listing.annotation;
    uint32_t next = next_in_heat(annotation, from, goes_back, NO_ID);
    go_to_instruction(browser,
                      next == NO_ID ? next_in_heat(annotation, NO_ID, goes_back, NO_ID) : next);
}

static void follow(struct browser *browser)
{
    const struct annotation *annotation = browser->listing.annotation;
    struct listing_row row = browser->listing.rows.items[browser->page.selected];
    if (row.kind == LISTING_HOT_LINE)
        go_to_instruction(browser, next_in_heat(annotation, NO_ID, false, row.index));
    else if (row.kind == LISTING_INSTRUCTION)
        go_to_instruction(browser, annotation->instructions.items[row.index].target);
}

static void lay_out(struct browser *browser, const struct annotation *annotation)
{
    listing_lay_out(&browser->listing, annotation, browser->shows_source);
    browser->page.row_count = browser->listing.rows.count;
}

static void act(struct browser *browser, int key)
{
    uint32_t selected = selected_instruction(browser);
    if (key == 'H' || key == INPUT_TAB || key == INPUT_BACK_TAB) {
        step_in_heat(browser, key == 'H' ? NO_ID : selected, key == INPUT_BACK_TAB);
    } else if (key == INPUT_ENTER) {
        follow(browser);
    } else if (key == 's') {
        browser->shows_source = !browser->shows_source;
        lay_out(browser, browser->listing.annotation);
        go_to_instruction(browser, selected);
    } else if (key == '/') {
        free(browser->sought);
        browser->sought = dialog_prompt(&browser->page, "Search");
    }
    if (browser->sought && (key == '/' || key == 'n' || key == 'N'))
        page_find(&browser->page, browser->sought, key == 'N');
}

void browse_annotation(const struct annotation *annotation, bool shows_source)
{
    struct line title = {0};
    listing_write_title(annotation, &title);
    struct browser browser = {.shows_source = shows_source};
    browser.page = (struct page){
        .title = out_string(&title.text), .help = keys, .write_row = write_row, .owner = &browser};
    lay_out(&browser, annotation);
    step_in_heat(&browser, NO_ID, false);
    for (int key = INPUT_NONE; key != 'q' && key != INPUT_ESCAPE;) {
        key = page_read_key(&browser.page);
        act(&browser, key);
    }
    free(browser.sought);
    vec_free(&browser.listing.rows);
    line_free(&title);
}
