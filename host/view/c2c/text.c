#include "view/c2c/answer.h"
#include "view/c2c/tables.h"
#include "view/c2c/totals.h"

enum {
    MOST_ANSWERS = 5
};

struct printer {
    struct out *out;
    const struct c2c_report *report;
    const struct c2c_style *style;
    sheet lines;
};

static void flush(struct printer *printer)
{
    sheet_print(&printer->lines, printer->out, printer->style->has_colour);
}

static void begin_row(struct printer *printer, struct grid *grid, size_t indent)
{
    struct line *line = sheet_add(&printer->lines);
    line_column(line, STYLE_PLAIN, "", indent);
    grid_begin_row(grid, line);
}

static void print_answer(struct printer *printer)
{
    const struct c2c_report *report = printer->report;
    for (size_t i = 0; i < MIN(report->contended_count, MOST_ANSWERS); i++)
        answer_add_line(&printer->lines, report, i, printer->style->width);
    if (report->contended_count > MOST_ANSWERS) {
        line_format(sheet_add(&printer->lines), STYLE_BOLD, "%zu more lines are in the tables%s.",
                    report->contended_count - MOST_ANSWERS,
                    printer->style->shows_tables ? "" : " of --stdio");
        sheet_add(&printer->lines);
    }
    if (!report->contended_count && report->coverage.samples) {
        bool is_thin = report->method == METHOD_HARDWARE && report->shared_line_count;
        line_add(sheet_add(&printer->lines), STYLE_BOLD,
                 is_thin ? "No single cache line stands out."
                         : "No contended cache line was found.");
        sheet_add(&printer->lines);
    }
    answer_add_coverage(&printer->lines, report, printer->style->width);
}

static void print_line_table(struct printer *printer)
{
    const struct c2c_report *report = printer->report;
    struct grid grid = {0};
    for (size_t i = 0; i < report->lines.count; i++) {
        grid_begin_row(&grid, NULL);
        table_fill_line(&grid, report, i, false);
    }
    totals_add_title(&printer->lines, "Shared Data Cache Line Table");
    grid_add_headings(&grid, "#", &printer->lines);
    for (size_t i = 0; i < report->lines.count; i++) {
        begin_row(printer, &grid, 1);
        table_fill_line(&grid, report, i, false);
        flush(printer);
    }
    grid_free(&grid);
}

static void print_row_tables(struct printer *printer)
{
    static const char margin[] = "#      ";
    const struct c2c_report *report = printer->report;
    struct grid grid = {0};
    vec_each(line, &report->lines) {
        vec_each(row, &line->rows) {
            grid_begin_row(&grid, NULL);
            table_fill_row(&grid, report, printer->style, line, row);
        }
    }
    totals_add_title(&printer->lines, "Shared Cache Line Distribution Pareto");
    grid_add_headings(&grid, margin, &printer->lines);
    vec_each(line, &report->lines) {
        table_add_line_heading(&printer->lines, report, (size_t)(line - report->lines.items));
        vec_each(row, &line->rows) {
            begin_row(printer, &grid, strlen(margin));
            table_fill_row(&grid, report, printer->style, line, row);
            table_add_chains(&printer->lines, &row->chains);
        }
        sheet_add(&printer->lines);
        flush(printer);
    }
    grid_free(&grid);
}

void c2c_write_text(struct out *out, const struct c2c_report *report, const struct c2c_style *style)
{
    struct printer printer = {.out = out, .report = report, .style = style};
    if (report->options.omits_lines)
        answer_add_coverage(&printer.lines, report, style->width);
    else
        print_answer(&printer);
    if (report->method == METHOD_HARDWARE && (style->shows_tables || report->options.omits_lines))
        totals_add(&printer.lines, report);
    if (style->shows_tables && report->lines.count && !report->options.omits_lines) {
        print_line_table(&printer);
        print_row_tables(&printer);
    }
    flush(&printer);
}
