/* perf c2c's summaries of hardware samples, under its labels, so that scripts can read either. */
#ifndef BAREPERF_VIEW_C2C_TOTALS_H
#define BAREPERF_VIEW_C2C_TOTALS_H

#include "c2c/report.h"
#include "view/sheet.h"

void totals_add_title(sheet *lines, const char *title);
void totals_add(sheet *lines, const struct c2c_report *report);

#endif
