/* Finds contended lines in clock samples: single busy ones, and many that the same code sweeps. */
#ifndef BAREPERF_C2C_CLOCK_LINES_H
#define BAREPERF_C2C_CLOCK_LINES_H

#include "c2c/clock/timeline.h"

/* Adds lines that have their cost and coincidence. Those that stand for many have a verdict too. */
void clock_find_lines(struct c2c_report *report, const struct timeline *timeline,
                      samples_by_line *samples);

#endif
