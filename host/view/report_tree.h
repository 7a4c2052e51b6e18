/* The tree of callers or callees that the text report draws under a row. */
#ifndef BAREPERF_VIEW_REPORT_TREE_H
#define BAREPERF_VIEW_REPORT_TREE_H

#include "view/report.h"

/* `is_node_shown` has a flag for each of the table's nodes, and serves all of its rows. */
void report_write_tree(struct out *out, const struct row_table *table, const struct row *row,
                       const struct report_style *style, bool *is_node_shown);

#endif
