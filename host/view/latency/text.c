#include "view/latency/sheets.h"
#include "view/latency/view.h"

/* How many rows of each table have their worst cases printed. */
static const size_t explained_rows[TABLE_COUNT] = {
    [EPISODE_SPAN] = 5, [EPISODE_WAKEUP] = 3, [EPISODE_WAIT] = 3, [EPISODE_HANDLER] = 2};

static bool is_told_by_span(const struct timing *timing, const struct episode *wait)
{
    const struct timing_table *spans = &timing->tables[EPISODE_SPAN];
    for (size_t i = 0; i < MIN(spans->rows.count, explained_rows[EPISODE_SPAN]); i++) {
        const struct worst_case *worst = spans->rows.items[i].worst.items;
        if (worst && worst->held.other != NO_ID && worst->held.actor == wait->actor &&
            worst->held.start == wait->start && 2 * wait->duration > worst->episode.duration)
            return true;
    }
    return false;
}

static void add_cases(struct latency_sheet *page, enum episode_kind kind,
                      const struct latency_style *style)
{
    const struct timing_table *table = &page->timing->tables[kind];
    size_t count = MIN(MIN(table->rows.count, style->most_rows), explained_rows[kind]);
    for (size_t i = 0; i < count; i++) {
        const struct timing_row *row = &table->rows.items[i];
        /* A wait that nobody holds up is mostly a task with nothing to do. */
        if (kind == EPISODE_WAIT && !row->holder)
            break;
        for (size_t k = 0; k < MIN(row->worst.count, style->most_cases); k++) {
            if (kind != EPISODE_WAIT ||
                !is_told_by_span(page->timing, &row->worst.items[k].episode))
                latency_add_case(page, row, k, true);
        }
    }
}

void latency_write_text(struct out *out, const struct timing *timing,
                        const struct latency_style *style)
{
    struct latency_sheet page = {timing, .width = style->width};
    for (size_t i = 0; i < TABLE_COUNT; i++)
        latency_add_table(&page, latency_table_order[i], style->most_rows);
    latency_add_caveats(&page);
    latency_add_inversions(&page);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        add_cases(&page, latency_table_order[i], style);
    if (page.lines.count)
        line_free(&page.lines.items[--page.lines.count]);
    sheet_print(&page.lines, out, style->has_colour);
    latency_sheet_free(&page);
}
