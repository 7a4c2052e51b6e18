/* Puts a line's fields and their remedy into words. */
#ifndef BAREPERF_C2C_ADVICE_H
#define BAREPERF_C2C_ADVICE_H

#include "c2c/report.h"

/* After line_judge(): sets the fields' labels and the line's advice. */
void line_advise(struct c2c_line *line, struct c2c_report *report);

#endif
