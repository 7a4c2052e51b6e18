/* Counts hardware samples as perf c2c does, and picks the lines that move between caches. */
#ifndef BAREPERF_C2C_HARDWARE_LINES_H
#define BAREPERF_C2C_HARDWARE_LINES_H

#include "c2c/line_sample.h"

/* Fills in the totals and the coverage, and adds lines that have their counts and cost. */
struct error *hardware_find_lines(struct c2c_report *report, samples_by_line *samples);

#endif
