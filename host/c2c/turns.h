/*
 * Which of a line's fields threads use at the same time, and which they pass from one to another.
 * In a pool every thread comes to use every job's data, but never while another thread does.
 */
#ifndef BAREPERF_C2C_TURNS_H
#define BAREPERF_C2C_TURNS_H

#include "c2c/report.h"

/* Sets each field's `job` and `is_seen_shared`, from the line's `uses`. */
void line_find_turns(struct c2c_line *line);

#endif
