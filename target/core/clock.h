/* Time, and the arithmetic on it that small cores lack. */
#ifndef BAREPERF_CORE_CLOCK_H
#define BAREPERF_CORE_CLOCK_H

#include "core/shared.h"

#define BAREPERF_MICROSECONDS 1000000U

#if BAREPERF_CLOCK_BITS < 64
extern uint64_t bareperf_extended_time;

uint64_t bareperf_now(void);

/* The same, for a caller that has masked interrupts. */
BAREPERF_INLINE uint64_t bareperf_now_masked(void)
{
    uint64_t reading = bareperf_port_time();
    uint64_t now = bareperf_extended_time;

    now += (reading - now) & ((1ULL << BAREPERF_CLOCK_BITS) - 1);
    bareperf_extended_time = now;
    return now;
}
#else
#define bareperf_now bareperf_port_time
#define bareperf_now_masked bareperf_port_time
#endif

/* From the low bits of two readings that are close together. */
BAREPERF_INLINE uint32_t bareperf_ticks_between(uint32_t earlier, uint32_t later)
{
    return (later - earlier) & (uint32_t)(UINT64_MAX >> (64 - BAREPERF_CLOCK_BITS));
}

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
