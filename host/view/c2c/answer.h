/* The short answer: what is contended, by whom, what to do, and how much the samples could show. */
#ifndef BAREPERF_VIEW_C2C_ANSWER_H
#define BAREPERF_VIEW_C2C_ANSWER_H

#include "c2c/report.h"
#include "view/sheet.h"

void answer_add_line(sheet *lines, const struct c2c_report *report, size_t index, size_t width);
void answer_add_coverage(sheet *lines, const struct c2c_report *report, size_t width);

#endif
