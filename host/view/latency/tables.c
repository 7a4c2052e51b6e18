#include "view/grid.h"
#include "view/latency/sheets.h"
#include "view/latency/words.h"

#include <inttypes.h>
#include <math.h>

enum {
    WIDEST_NAME = 40,
    BAR_WIDTH = 30,
};

const enum episode_kind latency_table_order[TABLE_COUNT] = {EPISODE_SPAN, EPISODE_WAKEUP,
                                                            EPISODE_WAIT, EPISODE_HANDLER};

static const struct {
    const char *title, *one, *several;
} table_words[TABLE_COUNT] = {
    [EPISODE_HANDLER] = {"Interrupts, without nested handlers and the profiler", "interrupt",
                         "interrupts"},
    [EPISODE_WAKEUP] = {"Wake-ups, from ready to running", "wake-up", "wake-ups"},
    [EPISODE_SPAN] = {"Spans, from begin to end", "span", "spans"},
    [EPISODE_WAIT] = {"Waits, from blocking to ready", "wait", "waits"},
};

/* Heights are logarithmic, since one outlier matters as much as a thousand usual cases. */
static const char *sketch(struct names *words, const struct distribution *set)
{
    static const char *const heights[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                          "\u2585", "\u2586", "\u2587", "\u2588"};
    struct histogram_bin bins[HISTOGRAM_BINS];
    size_t count = distribution_histogram(set, bins);
    struct out text = {0};
    for (size_t i = 0; i < count; i++) {
        double share = set->count > 1 ? log((double)bins[i].count) / log((double)set->count) : 1;
        out_text(&text, bins[i].count ? heights[lround(share * 7)] : "\u00b7");
    }
    const char *result = names_add(words, out_string(&text));
    out_abandon(&text);
    return result;
}

static void fill_names(struct grid *grid, const struct latency_sheet *page,
                       const struct timing_row *row)
{
    const struct timing *timing = page->timing;
    const char *title = row->kind == EPISODE_HANDLER ? "Handler"
                        : row->kind == EPISODE_SPAN  ? "Span"
                                                     : "Task";
    grid_text(grid, title, STYLE_BOLD, row->name, WIDEST_NAME);
    if (row->kind == EPISODE_WAKEUP)
        grid_count(grid, "Tid", timing->cast.actors.items[row->actor].tid);
    if (row->kind != EPISODE_WAIT)
        return;
    const char *object = timing_object_name(timing, row->object);
    grid_text(grid, "Kind", STYLE_PLAIN, wait_kind_name(row->wait), WIDEST_NAME);
    grid_text(grid, "Object", STYLE_PLAIN, object ? object : "-", WIDEST_NAME);
    grid_text(grid, "Holder", STYLE_PLAIN, row->holder ? row->holder : "-", WIDEST_NAME);
}

static void fill_row(struct grid *grid, struct latency_sheet *page, const struct timing_row *row)
{
    const struct distribution *set = &row->durations;
    struct names *words = &page->words;
    fill_names(grid, page, row);
    grid_count(grid, "Count", set->count);
    grid_value(grid, "Total", "%s", words_duration(words, set->total));
    grid_value(grid, "Min", "%s", words_duration(words, set->min));
    grid_value(grid, "Median", "%s", words_duration(words, distribution_percentile(set, 50)));
    grid_value(grid, "99%", "%s", words_duration(words, distribution_percentile(set, 99)));
    grid_value(grid, "Max", "%s", words_duration(words, set->max));
    grid_text(grid, "Min to max", STYLE_ACCENT, sketch(words, set), HISTOGRAM_BINS);
}

size_t latency_add_table(struct latency_sheet *page, enum episode_kind kind, size_t most_rows)
{
    const struct timing_table *table = &page->timing->tables[kind];
    size_t count = MIN(table->rows.count, most_rows);
    if (!count)
        return page->lines.count;
    struct grid grid = {0};
    for (size_t i = 0; i < count; i++) {
        grid_begin_row(&grid, NULL);
        fill_row(&grid, page, &table->rows.items[i]);
    }
    /* No column has a group, so the title takes the place of that line. */
    size_t title = page->lines.count;
    grid_add_headings(&grid, "", &page->lines);
    line_clear(&page->lines.items[title]);
    line_format(&page->lines.items[title], STYLE_BOLD, "# %s",
                kind == EPISODE_WAIT && !page->timing->has_readiness
                    ? "Waits, from blocking to running again"
                    : table_words[kind].title);
    size_t first = page->lines.count;
    for (size_t i = 0; i < count; i++) {
        grid_begin_row(&grid, sheet_add(&page->lines));
        fill_row(&grid, page, &table->rows.items[i]);
    }
    if (count < table->rows.count)
        line_format(sheet_add(&page->lines), STYLE_FAINT, "  and %zu more; --rows %zu lists all",
                    table->rows.count - count, table->rows.count);
    sheet_add(&page->lines);
    grid_free(&grid);
    return first;
}

static void add_omissions(struct latency_sheet *page, enum omission why)
{
    static const char *const reasons[OMISSION_COUNT] = {
        [OMITTED_FOR_LOSS] = "for crossing lost data",
        [OMITTED_FOR_REBOOT] = "for crossing a reboot",
        [OMITTED_UNMATCHED] = "for lack of a begin or an end",
        [OMITTED_UNFINISHED] = "as unfinished when their task or the recording ended",
    };
    struct out text = {0};
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        enum episode_kind kind = latency_table_order[i];
        uint64_t count = page->timing->tables[kind].omitted[why];
        if (count)
            out_format(&text, "%s%" PRIu64 " %s", text.size ? ", " : "", count,
                       count == 1 ? table_words[kind].one : table_words[kind].several);
    }
    if (text.size)
        line_format(sheet_add(&page->lines), why == OMITTED_UNFINISHED ? STYLE_PLAIN : STYLE_WARM,
                    "# Left out %s: %s.", reasons[why], out_string(&text));
    out_abandon(&text);
}

/* What hangs has no duration, yet may be the worst case of all. */
static void add_hangs(struct latency_sheet *page, enum episode_kind kind)
{
    vec_each(row, &page->timing->tables[kind].rows) {
        if (row->longest_open > row->durations.max && (kind != EPISODE_WAIT || row->holder))
            line_format(
                sheet_add(&page->lines), STYLE_HOT,
                "# The last %s was unfinished after %s, which is longer than any that ended.",
                words_row(&page->words, page->timing, row),
                words_duration(&page->words, row->longest_open));
    }
}

void latency_add_caveats(struct latency_sheet *page)
{
    size_t first = page->lines.count;
    size_t row_count = 0;
    bool is_rough = false;
    for (size_t kind = 0; kind < TABLE_COUNT; kind++) {
        row_count += page->timing->tables[kind].rows.count;
        vec_each(row, &page->timing->tables[kind].rows)
            is_rough |= row->durations.buckets != NULL;
    }
    if (!row_count)
        line_add(sheet_add(&page->lines), STYLE_PLAIN,
                 "# There is no complete span, wake-up, wait or interrupt to show.");
    if (!page->timing->has_readiness)
        line_add(sheet_add(&page->lines), STYLE_PLAIN,
                 "# No task is recorded as becoming ready, so there are no wake-ups.");
    if (!page->timing->has_waits)
        line_add(sheet_add(&page->lines), STYLE_PLAIN,
                 "# No task is recorded as blocking, so there are no waits.");
    if (is_rough)
        line_format(sheet_add(&page->lines), STYLE_PLAIN,
                    "# Percentiles of more than %d instances are within 0.4%%.",
                    MOST_EXACT_DURATIONS);
    if (page->timing->gap_count)
        line_format(
            sheet_add(&page->lines), STYLE_WARM, "# The worst cases may be missing: there %s %s.",
            page->timing->gap_count == 1 ? "is" : "are", words_gaps(&page->words, page->timing));
    for (enum omission why = OMITTED_NOT + 1; why < OMISSION_COUNT; why++)
        add_omissions(page, why);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        add_hangs(page, latency_table_order[i]);
    if (page->lines.count > first)
        sheet_add(&page->lines);
}

void latency_add_histogram(struct latency_sheet *page, const struct distribution *set)
{
    struct histogram_bin bins[HISTOGRAM_BINS];
    size_t count = distribution_histogram(set, bins);
    for (size_t i = 0; i < count; i++) {
        struct line *line = sheet_add(&page->lines);
        line_format(line, STYLE_PLAIN, "  %10s to %10s", words_duration(&page->words, bins[i].from),
                    words_duration(&page->words, bins[i].to));
        line_count(line, bins[i].count ? STYLE_PLAIN : STYLE_FAINT, bins[i].count, 13);
        line_add(line, STYLE_PLAIN, "  ");
        line_bar(line, bins[i].count, set->count, BAR_WIDTH);
    }
    sheet_add(&page->lines);
}

void latency_sheet_free(struct latency_sheet *page)
{
    sheet_free(&page->lines);
    names_free(&page->words);
}
