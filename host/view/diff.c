#include "view/diff.h"

#include "base/json.h"
#include "base/text.h"
#include "view/function_json.h"
#include "view/line.h"
#include "view/summary.h"

enum {
    SHARE_WIDTH = 9
};

const char *diff_verdict(const struct change *change)
{
    if (!change_is_real(change))
        return "noise";
    if (!change->before.samples)
        return "new";
    if (!change->after.samples)
        return "gone";
    return change->delta > 0 ? "more" : "less";
}

static enum style style_of(const struct change *change)
{
    if (!change_is_real(change))
        return STYLE_FAINT;
    return change->delta > 0 ? STYLE_HOT : STYLE_GOOD;
}

static void write_side(struct line *line, const char *label, const struct diff_side *side,
                       struct total total)
{
    struct out summary = {0};
    summary_write_event(&summary, diff_side_event(side), total);
    line_format(line, STYLE_PLAIN, "# %s %s, %s", label, side->name, out_string(&summary));
    out_abandon(&summary);
}

static void write_whole_change(const struct diff *diff, struct out *out)
{
    if (diff_starts_from_nothing(diff))
        out_text(out, "from nothing");
    else
        out_format(out, "%+.1f%%", diff->whole.delta);
    out_text(out, change_is_real(&diff->whole) ? "" : ", within noise");
}

static unsigned cost_width(const struct diff *diff)
{
    return diff_side_is_heap(&diff->before)
               ? summary_amount_width(MAX(diff->whole.before.period, diff->whole.after.period))
               : SHARE_WIDTH;
}

static void write_costs(const struct diff *diff, const struct change *change, struct line *line)
{
    if (diff_side_is_heap(&diff->before)) {
        line_count(line, STYLE_PLAIN, change->before.period, cost_width(diff));
        line_count(line, STYLE_PLAIN, change->after.period, cost_width(diff));
        return;
    }
    const struct comparison *whole = &diff->comparison;
    uint64_t later_whole = whole->is_absolute ? comparison_base(whole) : whole->after.period;
    line_format(line, STYLE_PLAIN, "%8.2f%%%8.2f%%",
                percent_of(change->before.period, comparison_base(whole)),
                percent_of(change->after.period, later_whole));
}

static void write_row(const struct diff *diff, const struct diff_row *row, struct line *line)
{
    const struct change *change = &row->change;
    write_costs(diff, change, line);
    line_format(line, style_of(change), "%+9.2f%%", change->delta);
    line_format(line, STYLE_FAINT, "%8.2f%%", change->noise);
    line_format(line, style_of(change), "  %-7s", diff_verdict(change));
    for (size_t i = 0; i < diff->options.keys.count; i++)
        line_format(line, STYLE_PLAIN, i + 1 < diff->options.keys.count ? "  %-16s" : "  %s",
                    row->values[i]);
}

void diff_write_text(const struct diff *diff, size_t most_noisy_rows, bool has_colour,
                     struct out *out)
{
    struct line line = {0};
    write_side(&line, "Before:", &diff->before, diff->whole.before);
    line_print(&line, out, has_colour);
    write_side(&line, "After: ", &diff->after, diff->whole.after);
    struct out change = {0};
    write_whole_change(diff, &change);
    line_format(&line, style_of(&diff->whole), " (%s)", out_string(&change));
    out_abandon(&change);
    line_print(&line, out, has_colour);
    out_format(out, "# %s, %sas shares of %s\n\n",
               diff->options.is_inclusive ? "Inclusive costs" : "Own costs",
               diff_side_is_heap(&diff->before) ? "and their changes " : "",
               !diff->options.is_absolute       ? "each recording's total"
               : diff_starts_from_nothing(diff) ? "the later total"
                                                : "the earlier total");
    int width = (int)cost_width(diff);
    line_format(&line, STYLE_BOLD, "#%*s%*s    Change    Noise  Verdict", width - 1, "Before",
                width, "After");
    for (size_t i = 0; i < diff->options.keys.count; i++)
        line_format(&line, STYLE_BOLD, "  %-16s", sort_key_headings[diff->options.keys.items[i]]);
    line_print(&line, out, has_colour);

    size_t noisy_count = 0;
    vec_each(row, &diff->rows) {
        if (!change_is_real(&row->change) && noisy_count++ >= most_noisy_rows)
            continue;
        write_row(diff, row, &line);
        line_print(&line, out, has_colour);
    }
    if (noisy_count > most_noisy_rows)
        out_format(out, "# %zu more rows are within noise; --all lists them.\n",
                   noisy_count - most_noisy_rows);
    if (noisy_count == diff->rows.count)
        out_text(out, "# No row changed by more than its noise.\n");
    line_free(&line);
}

static void write_json_total(struct json *json, const char *key, struct total total)
{
    json_begin_object(json, key);
    json_unsigned(json, "samples", total.samples);
    json_unsigned(json, "period", total.period);
    json_end_object(json);
}

void diff_write_json_change(struct json *json, const struct change *change)
{
    write_json_total(json, "before", change->before);
    write_json_total(json, "after", change->after);
    json_real(json, "change", change->delta);
    json_real(json, "noise", change->noise);
    json_string(json, "verdict", diff_verdict(change));
}

static void write_json_key(struct json *json, const struct diff_row *row, enum sort_key key,
                           const char *value)
{
    if (key == KEY_SYMBOL)
        json_function(json, row->name, value);
    else if (!sort_key_is_number(key))
        json_string(json, sort_key_names[key], value);
    else if (text_equals(value, NO_ID_TEXT))
        json_null(json, sort_key_names[key]);
    else
        json_unsigned(json, sort_key_names[key], strtoul(value, NULL, 10));
}

void diff_write_json_members(const struct diff *diff, struct json *json)
{
    json_string(json, "event", diff_side_event(&diff->before)->name);
    diff_write_json_change(json, &diff->whole);
    json_begin_array(json, "rows");
    vec_each(row, &diff->rows) {
        json_break_line(json);
        json_begin_object(json, NULL);
        for (size_t i = 0; i < diff->options.keys.count; i++)
            write_json_key(json, row, diff->options.keys.items[i], row->values[i]);
        diff_write_json_change(json, &row->change);
        json_end_object(json);
    }
    json_end_array(json);
}
