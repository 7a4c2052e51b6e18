#include "view/grid.h"
#include "view/latency/view.h"
#include "view/latency/words.h"

#include <inttypes.h>

enum {
    WIDEST_NAME = 40
};

static const char *const verdicts[] = {
    [SPAN_SLOWER] = "slower", [SPAN_FASTER] = "faster",   [SPAN_NEW] = "new",
    [SPAN_GONE] = "gone",     [SPAN_TOO_FEW] = "too-few", [SPAN_NOISE] = "noise",
};

static void fill_pair(struct grid *grid, struct names *words, const struct span_diff_row *row,
                      const char *group, unsigned percent)
{
    const struct distribution *sides[] = {row->before, row->after};
    grid->group = group;
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        grid_value(grid, i ? "After" : "Before", "%s",
                   !sides[i] ? "-"
                   : percent ? words_duration(words, distribution_percentile(sides[i], percent))
                             : names_format(words, "%" PRIu64, sides[i]->count));
}

static void fill_change(struct grid *grid, const struct span_diff_row *row,
                        const struct span_change *change)
{
    if (row->before && row->after)
        grid_value(grid, "Change", "%+.1f%%%c", change->percent,
                   change->verdict <= SPAN_FASTER    ? '*'
                   : change->verdict == SPAN_TOO_FEW ? '?'
                                                     : ' ');
    else
        grid_value(grid, "Change", "- ");
}

static void fill_row(struct grid *grid, struct names *words, const struct span_diff_row *row)
{
    grid_text(grid, "Span", STYLE_PLAIN, row->name, WIDEST_NAME);
    grid_text(grid, "Verdict",
              row->verdict == SPAN_SLOWER   ? STYLE_HOT
              : row->verdict == SPAN_FASTER ? STYLE_GOOD
                                            : STYLE_FAINT,
              verdicts[row->verdict], WIDEST_NAME);
    fill_pair(grid, words, row, "Count", 0);
    fill_pair(grid, words, row, "Median", 50);
    fill_change(grid, row, &row->median);
    fill_pair(grid, words, row, "99%", 99);
    fill_change(grid, row, &row->tail);
    fill_pair(grid, words, row, "Max", 100);
}

static uint64_t omitted_spans(const struct timing *timing)
{
    uint64_t count = 0;
    for (size_t why = 0; why < OMISSION_COUNT; why++)
        count += timing->tables[EPISODE_SPAN].omitted[why];
    return count;
}

void span_diff_write_text(struct out *out, const struct span_diff *diff, bool has_colour)
{
    if (!diff->rows.count)
        return;
    struct grid grid = {0};
    struct names words = {0};
    sheet lines = {0};
    vec_each(row, &diff->rows) {
        grid_begin_row(&grid, NULL);
        fill_row(&grid, &words, row);
    }
    line_add(sheet_add(&lines), STYLE_BOLD,
             "# Spans; * marks a change beyond noise, and ? one with too few instances to tell");
    grid_add_headings(&grid, "", &lines);
    vec_each(row, &diff->rows) {
        grid_begin_row(&grid, sheet_add(&lines));
        fill_row(&grid, &words, row);
    }
    uint64_t before = omitted_spans(&diff->sides[0]), after = omitted_spans(&diff->sides[1]);
    if (before || after)
        line_format(sheet_add(&lines), STYLE_PLAIN,
                    "# Incomplete instances are left out: %" PRIu64 " before, %" PRIu64 " after.",
                    before, after);
    sheet_print(&lines, out, has_colour);
    names_free(&words);
    grid_free(&grid);
}

static void write_side(struct json *json, const char *key, const struct distribution *set)
{
    if (set)
        latency_write_durations(json, key, set);
    else
        json_null(json, key);
}

static void write_change(struct json *json, const char *key, const struct span_diff_row *row,
                         const struct span_change *change)
{
    if (!row->before || !row->after) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_real(json, "change", change->percent);
    json_string(json, "verdict", verdicts[change->verdict]);
    json_end_object(json);
}

void span_diff_write_json(struct json *json, const char *key, const struct span_diff *diff)
{
    json_begin_array(json, key);
    vec_each(row, &diff->rows) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "name", row->name);
        json_string(json, "verdict", verdicts[row->verdict]);
        write_side(json, "before", row->before);
        write_side(json, "after", row->after);
        write_change(json, "p50", row, &row->median);
        write_change(json, "p99", row, &row->tail);
        json_end_object(json);
    }
    json_end_array(json);
}
