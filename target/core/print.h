/* What LOS_PerfStop prints, since it returns nothing. With BAREPERF_COUNTING. */
#ifndef BAREPERF_CORE_PRINT_H
#define BAREPERF_CORE_PRINT_H

/* The counts, the losses and the time of the run that has just stopped, as LiteOS-A words them. */
void bareperf_print_results(void);

#endif
