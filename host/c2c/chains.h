/* The call chains behind each row and each line. */
#ifndef BAREPERF_C2C_CHAINS_H
#define BAREPERF_C2C_CHAINS_H

#include "c2c/report.h"

/* `row_of_sample` is as rows_build() leaves it. */
struct error *chains_add(struct c2c_report *report, const struct id_map *row_of_sample);
void chains_free(chain_list *chains);

#endif
