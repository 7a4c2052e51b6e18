/* Tells false sharing from true, in the same way for either kind of sample. */
#ifndef BAREPERF_C2C_VERDICT_H
#define BAREPERF_C2C_VERDICT_H

#include "c2c/report.h"

/* From the line's accesses, which have their sizes and names: its fields and its verdict. */
void line_judge(struct c2c_line *line, const struct c2c_report *report);

#endif
