/* A row's call chains, one to a line, as perf's `-g folded` prints them. */
#ifndef BAREPERF_VIEW_REPORT_FOLDED_H
#define BAREPERF_VIEW_REPORT_FOLDED_H

#include "view/report.h"

void report_write_folded(struct out *out, const struct row_table *table, const struct row *row,
                         const struct report_style *style);

#endif
