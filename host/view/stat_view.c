#include "view/stat_view.h"

#include "view/footnotes.h"

enum {
    VALUE_WIDTH = 16,
    UNIT_WIDTH = 2,
    NARROW_WIDTH = 60,
    NARROW_VALUE_WIDTH = 11,
};

/* Where there is no interval. */
#define NO_TIME (-1.0)

static double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

/* On a narrow terminal, the values get less room and what follows a name may go under it. */
struct text_table {
    struct out *out;
    size_t width, name_width;
    int value_width;
    struct footnotes *reasons; /* or NULL */
};

/* As perf labels a thread: "name-tid". Free it. */
static char *thread_label(const struct count_row *row)
{
    return mem_format("%s-%u", row->task, row->tid);
}

static struct text_table text_table(const struct stat_view *view, const struct counts *counts)
{
    struct text_table table = {view->out, view->width, strlen("  CPU999"),
                               view->width < NARROW_WIDTH ? NARROW_VALUE_WIDTH : VALUE_WIDTH, NULL};
    vec_each(row, &counts->rows) {
        char *label = row->task ? thread_label(row) : NULL;
        size_t width = label ? 2 + inert_width(label) : inert_width(row->name);
        table.name_width = MAX(table.name_width, width);
        free(label);
    }
    return table;
}

static void write_text_value(struct out *out, const struct count_row *row, int width)
{
    if (row->reason)
        out_format(out, "%*s", width, "not counted");
    else if (row->role == ROLE_CPU_TIME)
        out_format(out, "%*.2f", width, count_seconds(row) * 1e3);
    else if (row->scale > 0)
        out_format(out, "%*.2f", width, count_value(row));
    else
        out_grouped(out, row->count, (unsigned)width);
    const char *unit = row->reason || !row->unit    ? ""
                       : row->role == ROLE_CPU_TIME ? "ms"
                                                    : row->unit;
    out_char(out, ' ');
    out_inert_column(out, unit, MAX(inert_width(unit), UNIT_WIDTH));
}

static void write_text_metric(struct out *out, struct count_metric metric)
{
    static const char *const prefixes[] = {"", "K", "M", "G"};
    size_t prefix = 0;
    for (; *metric.unit == '/' && metric.value >= 1000 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        metric.value /= 1000;
    out_format(out, "  %8.3f %s%s", metric.value, prefixes[prefix], metric.unit);
}

static void write_remarks(struct out *out, const struct counts *counts, const struct count_row *row,
                          struct footnotes *reasons)
{
    struct count_metric metric = counts_metric(counts, row);
    if (metric.unit)
        write_text_metric(out, metric);
    if (counts->run_count > 1 && !row->reason)
        out_format(out, "  (+- %.2f%%)", percent_of(row->spread, (double)row->count));
    if (row->missed_share > 0 && !row->reason)
        out_format(out, "  (scaled from %.1f%% of the time)", 100 * (1 - row->missed_share));
    if (row->omits_kernel)
        out_text(out, "  (user mode only)");
    if (row->reason && reasons)
        out_format(out, "  [%zu]", footnote_number(reasons, row->reason));
}

/* Writes a line from two parts in memory, and frees them. */
static void write_text_line(const struct text_table *table, struct out *start, struct out *remarks)
{
    out_bytes(table->out, start->data, start->size);
    const char *text = out_string(remarks);
    if (!*text || inert_width(out_string(start)) + inert_width(text) <= table->width) {
        out_format(table->out, "%s\n", text);
    } else {
        size_t indent = (size_t)table->value_width + UNIT_WIDTH + 4;
        out_format(table->out, "\n%*s", (int)indent, "");
        out_wrapped(table->out, text, indent, table->width);
    }
    out_abandon(start);
    out_abandon(remarks);
}

static void write_text_rows(const struct text_table *table, double end_s,
                            const struct counts *counts)
{
    vec_each(row, &counts->rows) {
        if (row->reason && !count_is_total(row))
            continue;
        struct out start = {0};
        struct out remarks = {0};
        if (end_s >= 0)
            out_format(&start, "%10.3f s", end_s);
        write_text_value(&start, row, table->value_width);
        if (row->task) {
            char *label = thread_label(row);
            out_text(&start, "   ");
            out_inert_column(&start, label, table->name_width - 2);
            free(label);
        } else if (row->cpu == NO_ID) {
            out_char(&start, ' ');
            out_inert_column(&start, row->name, table->name_width);
        } else {
            out_format(&start, "   CPU%-*u", (int)table->name_width - 5, row->cpu);
        }
        write_remarks(&remarks, counts, row, table->reasons);
        write_text_line(table, &start, &remarks);
    }
}

static void write_text_interval(const struct stat_view *view, double end_s,
                                const struct counts *counts)
{
    struct text_table table = text_table(view, counts);
    write_text_rows(&table, end_s, counts);
}

static void write_text_totals(const struct stat_view *view, const struct counts *counts)
{
    struct out *out = view->out;
    struct footnotes reasons = {0};
    struct text_table table = text_table(view, counts);
    table.reasons = &reasons;
    out_char(out, '\n');
    write_text_rows(&table, NO_TIME, counts);
    out_char(out, '\n');

    struct out elapsed = {0};
    struct out spread = {0};
    out_format(&elapsed, "%*.6f s  elapsed", table.value_width, counts->elapsed_s);
    if (counts->run_count > 1)
        out_format(&spread, "  (+- %.2f%%; the mean and standard deviation of %u runs)",
                   percent_of(counts->elapsed_spread_s, counts->elapsed_s), counts->run_count);
    write_text_line(&table, &elapsed, &spread);
    if (counts->has_cpu_times)
        out_format(out, "%*.6f s  user\n%*.6f s  system\n", table.value_width, counts->user_s,
                   table.value_width, counts->system_s);
    footnotes_finish(&reasons, out, view->width);
}

static void write_csv_row(const struct stat_view *view, const struct counts *counts,
                          const struct count_row *row)
{
    struct out *out = view->out;
    const char *separator = view->separator;
    bool is_time = row->role == ROLE_CPU_TIME;
    if (row->reason)
        out_text(out, "<not counted>");
    else if (is_time || row->scale > 0)
        out_format(out, "%.2f", is_time ? count_seconds(row) * 1e3 : count_value(row));
    else
        out_decimal(out, row->count, 0);
    out_text(out, separator);
    out_csv_field(out, is_time ? "msec" : row->unit ? row->unit : "", separator);
    out_text(out, separator);
    out_csv_field(out, row->name, separator);
    if (counts->run_count > 1)
        out_format(out, "%s%.2f%%", separator, percent_of(row->spread, (double)row->count));
    double share = row->reason ? 0 : 1 - row->missed_share;
    out_format(out, "%s%.0f%s%.2f%s", separator, counts->elapsed_s * share * 1e9, separator,
               100 * share, separator);
    struct count_metric metric = counts_metric(counts, row);
    if (metric.unit)
        out_format(out, "%.3f", metric.value);
    out_text(out, separator);
    out_csv_field(out, metric.unit ? metric.unit : row->reason ? row->reason : "", separator);
    out_char(out, '\n');
}

/* As in perf, rows for single CPUs or threads take the place of their total. */
static void write_csv_rows(const struct stat_view *view, double end_s, const struct counts *counts)
{
    bool has_parts = false;
    vec_each(row, &counts->rows)
        has_parts |= !count_is_total(row);
    vec_each(row, &counts->rows) {
        if (has_parts && count_is_total(row))
            continue;
        if (end_s >= 0)
            out_format(view->out, "%.9f%s", end_s, view->separator);
        if (row->task) {
            char *label = thread_label(row);
            out_csv_field(view->out, label, view->separator);
            out_text(view->out, view->separator);
            free(label);
        } else if (has_parts) {
            out_format(view->out, "CPU%u%s", row->cpu, view->separator);
        }
        write_csv_row(view, counts, row);
    }
}

static void write_json_count(struct json *json, const struct counts *counts,
                             const struct count_row *row)
{
    if (row->reason) {
        json_null(json, "count");
        json_string(json, "reason", row->reason);
        return;
    }
    json_unsigned(json, "count", row->count);
    if (row->unit)
        json_string(json, "unit", row->unit);
    if (row->scale > 0)
        json_real(json, "scale", row->scale);
    if (counts->run_count > 1)
        json_real(json, "stddev", row->spread);
    if (row->missed_share > 0)
        json_real(json, "counted_share", 1 - row->missed_share);
    if (row->omits_kernel)
        json_bool(json, "user_only", true);
    struct count_metric metric = counts_metric(counts, row);
    if (metric.unit) {
        json_real(json, "metric", metric.value);
        json_string(json, "metric_unit", metric.unit);
    }
}

static void write_json_events(struct json *json, const struct counts *counts)
{
    const struct count_row *rows = counts->rows.items;
    json_begin_array(json, "events");
    for (size_t i = 0; i < counts->rows.count;) {
        json_break_line(json);
        json_begin_object(json, NULL);
        json_string(json, "name", rows[i].name);
        write_json_count(json, counts, &rows[i++]);
        if (i < counts->rows.count && !count_is_total(&rows[i])) {
            json_begin_array(json, rows[i].task ? "threads" : "cpus");
            for (; i < counts->rows.count && !count_is_total(&rows[i]); i++) {
                json_begin_object(json, NULL);
                if (rows[i].task) {
                    json_unsigned(json, "tid", rows[i].tid);
                    json_string(json, "comm", rows[i].task);
                } else {
                    json_unsigned(json, "cpu", rows[i].cpu);
                }
                write_json_count(json, counts, &rows[i]);
                json_end_object(json);
            }
            json_end_array(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_json_interval(struct stat_view *view, double end_s, const struct counts *counts)
{
    struct json *json = &view->json;
    if (!view->has_intervals) {
        *json = (struct json){.out = view->out};
        json_begin_object(json, NULL);
        json_begin_array(json, "intervals");
    }
    json_break_line(json);
    json_begin_object(json, NULL);
    json_real(json, "time_s", end_s);
    json_real(json, "elapsed_s", counts->elapsed_s);
    write_json_events(json, counts);
    json_end_object(json);
}

static void write_json_totals(struct stat_view *view, const struct counts *counts)
{
    struct json *json = &view->json;
    if (view->has_intervals) {
        json_end_array(json);
        json_break_line(json);
    } else {
        *json = (struct json){.out = view->out};
        json_begin_object(json, NULL);
    }
    json_real(json, "elapsed_s", counts->elapsed_s);
    if (counts->run_count > 1) {
        json_real(json, "elapsed_stddev_s", counts->elapsed_spread_s);
        json_unsigned(json, "runs", counts->run_count);
    }
    if (counts->has_cpu_times) {
        json_real(json, "user_s", counts->user_s);
        json_real(json, "system_s", counts->system_s);
    }
    write_json_events(json, counts);
    json_end_object(json);
    out_char(view->out, '\n');
}

void stat_view_interval(struct stat_view *view, double end_s, const struct counts *counts)
{
    if (view->format == STAT_JSON)
        write_json_interval(view, end_s, counts);
    else if (view->format == STAT_CSV)
        write_csv_rows(view, end_s, counts);
    else
        write_text_interval(view, end_s, counts);
    view->has_intervals = true;
}

void stat_view_totals(struct stat_view *view, const struct counts *counts)
{
    if (view->format == STAT_JSON)
        write_json_totals(view, counts);
    else if (view->format == STAT_TEXT)
        write_text_totals(view, counts);
    else if (!view->has_intervals) /* totals would have a column fewer than the intervals */
        write_csv_rows(view, NO_TIME, counts);
}
