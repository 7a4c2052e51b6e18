/* The lines that the old API prints, since its calls return nothing. With BAREPERF_COUNTING. */
#ifndef BAREPERF_CORE_PRINT_H
#define BAREPERF_CORE_PRINT_H

#include <stdint.h>

/* The counts, the losses and the time of the run that has just stopped, as LiteOS-A words them. */
void bareperf_print_results(void);

void bareperf_print_refusal(uint32_t error);

#endif
