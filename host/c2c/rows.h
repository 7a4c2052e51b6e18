/* Sums a line's samples: into accesses, and into the rows of its table. */
#ifndef BAREPERF_C2C_ROWS_H
#define BAREPERF_C2C_ROWS_H

#include "c2c/line_sample.h"
#include "c2c/sites.h"

/*
 * Sorts the samples by time. With call chains, `row_of_sample` gains each sample's identity, for
 * the row's position among all the report's rows; `first_row` is that of this line's first.
 */
void rows_build(struct site_table *sites, struct c2c_line *line, line_sample_list *samples,
                struct id_map *row_of_sample, size_t first_row);
void row_free(struct c2c_row *row);

#endif
