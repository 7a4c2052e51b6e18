#include "view/latency/sheets.h"
#include "view/latency/view.h"

/* How many rows of each table have their worst cases printed. */
static const size_t explained_rows[TABLE_COUNT] = {
    [EPISODE_SPAN] = 5, [EPISODE_WAKEUP] = 3, [EPISODE_WAIT] = 3, [EPISODE_HANDLER] = 2};

typedef VEC(const struct worst_case *) told_list;

static bool is_mostly_held(const struct worst_case *worst)
{
    return worst->held.other != NO_ID && 10 * worst->held.duration >= 9 * worst->episode.duration;
}

/* One wait may be nearly all of several nested spans, and the worst of its own row too. */
static bool is_told(const told_list *told, const struct worst_case *worst)
{
    vec_each(earlier, told) {
        const struct episode *wait = &(*earlier)->held;
        if (wait->other != NO_ID && wait->actor == worst->held.actor &&
            wait->start == worst->held.start && is_mostly_held(worst) &&
            10 * wait->duration >= (*earlier)->episode.duration)
            return true;
    }
    return false;
}

static void add_cases(struct latency_sheet *page, enum episode_kind kind,
                      const struct latency_style *style, told_list *told)
{
    const struct timing_table *table = &page->timing->tables[kind];
    size_t count = MIN(MIN(table->rows.count, style->most_rows), explained_rows[kind]);
    for (size_t i = 0; i < count; i++) {
        const struct timing_row *row = &table->rows.items[i];
        /* A wait that nobody holds up is mostly a task with nothing to do. */
        if (kind == EPISODE_WAIT && !row->holder)
            break;
        for (size_t k = 0; k < MIN(row->worst.count, style->most_cases); k++) {
            if (is_told(told, &row->worst.items[k]))
                continue;
            latency_add_case(page, row, k, true);
            vec_push(told, &row->worst.items[k]);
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
    told_list told = {0};
    for (size_t i = 0; i < TABLE_COUNT; i++)
        add_cases(&page, latency_table_order[i], style, &told);
    vec_free(&told);
    if (page.lines.count)
        line_free(&page.lines.items[--page.lines.count]);
    sheet_print(&page.lines, out, style->has_colour);
    latency_sheet_free(&page);
}
