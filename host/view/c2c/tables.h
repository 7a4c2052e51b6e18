/* The cells of the table of lines, and of each line's own table. */
#ifndef BAREPERF_VIEW_C2C_TABLES_H
#define BAREPERF_VIEW_C2C_TABLES_H

#include "view/c2c/view.h"
#include "view/grid.h"

/* perf's columns for hardware samples, which the verdict comes either before or after. */
void table_fill_line(struct grid *grid, const struct c2c_report *report, size_t index,
                     bool leads_with_verdict);
void table_fill_row(struct grid *grid, const struct c2c_report *report,
                    const struct c2c_style *style, const struct c2c_line *line,
                    const struct c2c_row *row);
/* The counts of which the percentages in a line's rows are parts. */
void table_add_line_heading(sheet *lines, const struct c2c_report *report, size_t index);
void table_add_chains(sheet *lines, const chain_list *chains);

#endif
