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

/* While a run lasts: the ticks since its start, but no more than it may last. */
uint64_t bareperf_run_length(void);

/*
 * Divides in place and returns the remainder. Slow, but a tenth the size of the compiler's 64-bit
 * division. Dividing by 0 gives all ones.
 */
uint32_t bareperf_divide(uint64_t *number, uint32_t divisor);

/* value * multiplier / divisor, rounded down; or UINT32_MAX if that is larger. */
uint32_t bareperf_scale(uint32_t value, uint32_t multiplier, uint32_t divisor);

/* Turns the clock's ticks into whole seconds, and returns the microseconds beyond them. */
BAREPERF_INLINE uint32_t bareperf_to_seconds(uint64_t *time)
{
    uint32_t hz = bareperf_port_time_hz();
    return bareperf_scale(bareperf_divide(time, hz), BAREPERF_MICROSECONDS, hz);
}

#endif
