/* Time, and the arithmetic on it that small cores lack. */
#ifndef BAREPERF_CORE_CLOCK_H
#define BAREPERF_CORE_CLOCK_H

#include "core/shared.h"

#define BAREPERF_MICROSECONDS 1000000U

#if BAREPERF_CLOCK_BITS < 64
uint64_t bareperf_now(void);
#else
#define bareperf_now bareperf_port_time
#endif

/* Slow, but a tenth the size of the compiler's 64-bit division. The divisor is not 0. */
uint64_t bareperf_divide(uint64_t dividend, uint32_t divisor);

#endif
