#include "base/text.h"
#include "view/header.h"
#include "view/report.h"
#include "view/report_fields.h"
#include "view/report_folded.h"
#include "view/report_tree.h"
#include "view/summary.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WIDEST_INNER_COLUMN = 48,
    NARROWEST_LAST_COLUMN = 16,
    NARROWEST_SAMPLES = 9
};

struct printer {
    struct out *out;
    const struct report_style *style;
    const struct row_table *table;
    bool shows_children;
    const char *amount_heading; /* or NULL, for no such column */
    unsigned amount_width, samples_width;
    size_t widths[KEY_COUNT]; /* by position */
    struct out scratch, marked;
    struct field_printer chosen; /* with no fields, unless the user chose the layout */
};

static void write_event_heading(struct out *out, const struct profile_event *event)
{
    struct out heading = {0};
    summary_write_event(&heading, &event->about, event->total);
    out_text(out, "\n# ");
    out_inert(out, out_string(&heading));
    out_char(out, '\n');
    out_abandon(&heading);
}

static const char *cell_text(struct printer *printer, const struct row *row, enum sort_key key)
{
    const char *text = row_text(printer->table, row, key, &printer->scratch);
    if (key != KEY_SYMBOL || !row->is_inlined)
        return text;
    printer->marked.size = 0;
    out_format(&printer->marked, "%s (inlined)", text);
    return out_string(&printer->marked);
}

static void measure_columns(struct printer *printer, const id_list *shown)
{
    const struct sort_keys *keys = &printer->style->keys;
    int digits = snprintf(NULL, 0, "%" PRIu64, printer->table->total.samples);
    printer->samples_width = (unsigned)MAX(digits + 2, NARROWEST_SAMPLES);
    if (printer->amount_heading)
        printer->amount_width = summary_amount_width(printer->table->total.period);
    size_t used =
        (printer->shows_children ? 20 : 10) + printer->amount_width + printer->samples_width + 2;
    for (size_t i = 0; i + 1 < keys->count; i++) {
        size_t width = strlen(sort_key_headings[keys->items[i]]);
        vec_each(id, shown) {
            const struct row *row = &printer->table->rows.items[*id];
            size_t needed = inert_width(cell_text(printer, row, keys->items[i]));
            width = MAX(width, needed);
        }
        /* A file takes names whole; a terminal must leave room for the last column. */
        printer->widths[i] = MIN(width, MIN(printer->style->width / 6, WIDEST_INNER_COLUMN));
        used += printer->widths[i] + 2;
    }
    size_t room = printer->style->width;
    printer->widths[keys->count - 1] = MAX(room - MIN(room, used), NARROWEST_LAST_COLUMN);
}

static void write_cell(struct printer *printer, size_t position, const char *text)
{
    size_t width = printer->widths[position];
    bool is_last = position + 1 == printer->style->keys.count;
    bool overflows = inert_width(text) > width;
    out_text(printer->out, "  ");
    if (overflows ? printer->style->width == SIZE_MAX : is_last)
        out_inert(printer->out, text);
    else
        out_inert_column(printer->out, text, width);
}

static void write_percent(struct printer *printer, uint64_t period)
{
    double percent = percent_of(period, printer->table->total.period);
    bool is_coloured = printer->style->has_colour && percent >= 0.5;
    if (is_coloured)
        out_text(printer->out, percent >= 5 ? "\033[31m" : "\033[32m");
    out_percent(printer->out, percent, 10);
    if (is_coloured)
        out_text(printer->out, "\033[m");
}

static void write_row(struct printer *printer, const struct row *row)
{
    const struct report_style *style = printer->style;
    if (printer->shows_children)
        write_percent(printer, row->children.period);
    write_percent(printer, row->self.period);
    if (printer->amount_heading)
        out_grouped(printer->out, row->self.period, printer->amount_width);
    out_decimal(printer->out, row->self.samples, printer->samples_width);
    for (size_t i = 0; i < style->keys.count; i++)
        write_cell(printer, i, cell_text(printer, row, style->keys.items[i]));
    out_char(printer->out, '\n');
}

static void write_headings(struct printer *printer)
{
    const struct sort_keys *keys = &printer->style->keys;
    out_text(printer->out, printer->shows_children ? "# Children      Self" : "#     Self");
    if (printer->amount_heading)
        out_format(printer->out, "%*s", (int)printer->amount_width, printer->amount_heading);
    out_format(printer->out, "%*s", (int)printer->samples_width, "Samples");
    for (size_t i = 0; i < keys->count; i++)
        write_cell(printer, i, sort_key_headings[keys->items[i]]);
    out_char(printer->out, '\n');
}

/* With no row, the headings. */
static void write_line(struct printer *printer, const struct row *row)
{
    if (printer->chosen.fields.count)
        field_printer_write(&printer->chosen, printer->out, row);
    else if (row)
        write_row(printer, row);
    else
        write_headings(printer);
}

static void write_table(struct out *out, const struct row_table *table,
                        const struct report_style *style)
{
    const struct profile_event *event = &table->profile->events.items[table->query.event];
    bool has_stacks = event->fields & HAS_CHAIN;
    struct printer printer = {out, style, table,
                              .shows_children = style->shows_children && has_stacks,
                              .amount_heading = summary_amount_heading(&event->about)};
    uint32_t *by_children = printer.shows_children ? row_table_by_children(table) : NULL;
    id_list shown = {0};
    for (uint32_t rank = 0; rank < table->rows.count; rank++) {
        uint32_t id = by_children ? by_children[rank] : rank;
        if (report_shows_row(table, style, &table->rows.items[id], shown.count))
            vec_push(&shown, id);
    }
    if (style->fields.count || style->separator)
        printer.chosen = field_printer_new(table, style, printer.shows_children, &shown);
    else
        measure_columns(&printer, &shown);

    if (!style->is_quiet)
        write_line(&printer, NULL);
    bool *is_node_shown = mem_array(bool, table->nodes.count);
    vec_each(id, &shown) {
        write_line(&printer, &table->rows.items[*id]);
        if (style->shows_trees && has_stacks && style->is_folded)
            report_write_folded(out, table, &table->rows.items[*id], style);
        else if (style->shows_trees && has_stacks)
            report_write_tree(out, table, &table->rows.items[*id], style, is_node_shown);
    }
    free(is_node_shown);
    vec_free(&shown);
    free(by_children);
    out_abandon(&printer.scratch);
    out_abandon(&printer.marked);
    out_abandon(&printer.chosen.cell);
}

static void write_shares(struct out *out, const struct profile *profile,
                         const struct report_style *style)
{
    uint64_t total = 0;
    vec_each(share, &profile->shares)
        total += share->time;
    out_text(out, "\n# CPU time between task switches: ");
    summary_write_duration(out, (double)total);
    out_text(out, "\n#    Share     Time (ms)     Runs  Task\n");
    vec_each(share, &profile->shares) {
        if (style->most_rows && (uint64_t)(share - profile->shares.items) >= style->most_rows)
            break;
        out_percent(out, percent_of(share->time, total), 10);
        out_format(out, "%14.3f%9" PRIu64 "  ", (double)share->time / 1e6, share->run_count);
        out_inert(out, share->task);
        if (share->kind != TASK_INTERRUPT)
            out_format(out, " (%u)", share->tid);
        out_char(out, '\n');
    }
}

static void write_counts(struct out *out, const struct profile *profile)
{
    out_text(out, "\n#            Count  Section  CPU  Event\n");
    vec_each(entry, &profile->counts) {
        const struct count *count = &entry->count;
        out_grouped(out, count->value, 18);
        out_decimal(out, count->section, 9);
        if (count->cpu == NO_ID)
            out_text(out, "  all");
        else
            out_decimal(out, count->cpu, 5);
        out_text(out, "  ");
        out_inert(out, profile->events.items[count->event].about.name);
        if (entry->task) {
            out_text(out, " in ");
            out_inert(out, entry->task);
        }
        out_char(out, '\n');
    }
}

static void write_heading(struct out *out, const struct profile *profile)
{
    struct names names = {0};
    text_list lines = {0};
    summary_list_faults(profile, &names, &lines);
    struct out line = {0};
    summary_write_quality(&line, profile);
    vec_push(&lines, names_add(&names, out_string(&line)));
    line.size = 0;
    summary_write_disturbance(&line, &profile->disturbance);
    if (line.size)
        vec_push(&lines, out_string(&line));
    summary_write_comments(out, &lines);
    out_abandon(&line);
    vec_free(&lines);
    names_free(&names);
}

void report_write_text(struct out *out, const struct profile *profile,
                       const struct report_style *style)
{
    if (style->shows_header || style->shows_only_header)
        header_write(out, profile);
    if (style->shows_only_header)
        return;
    if (!style->is_quiet)
        write_heading(out, profile);
    for (uint32_t event = 0; event < profile->events.count; event++) {
        const struct profile_event *listed = &profile->events.items[event];
        if (!report_shows_event(profile, style, event))
            continue;
        if (!listed->total.samples) {
            /* That nothing is live is an answer. */
            if (listed->about.heap_measure && !style->is_quiet)
                write_event_heading(out, listed);
            continue;
        }
        struct row_table table;
        query_run(&table, profile, &(struct query){.event = event, .keys = style->keys});
        if (!style->is_quiet)
            write_event_heading(out, listed);
        write_table(out, &table, style);
        out_repeat(out, '\n', style->is_quiet);
        row_table_free(&table);
    }
    if (style->is_quiet && profile->quality.samples)
        return;
    if (profile->shares.count)
        write_shares(out, profile, style);
    if (profile->counts.count)
        write_counts(out, profile);
}
