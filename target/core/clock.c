#include "core/clock.h"

#include "core/state.h"

#if BAREPERF_CLOCK_BITS < 64
uint64_t bareperf_now(void)
{
    static uint64_t extended;

    uintptr_t saved = bareperf_arch_irq_save();
    uint64_t now = extended;
    now += (bareperf_port_time() - now) & ((1ULL << BAREPERF_CLOCK_BITS) - 1);
    extended = now;
    bareperf_arch_irq_restore(saved);
    return now;
}
#endif

uint64_t bareperf_divide(uint64_t dividend, uint32_t divisor)
{
    uint32_t remainder = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        bool carry = remainder >> 31;
        remainder = remainder << 1 | (uint32_t)(dividend >> 63);
        dividend <<= 1;
        if (carry || remainder >= divisor) {
            remainder -= divisor;
            dividend |= 1;
        }
    }
    return dividend;
}

#if BAREPERF_KEEPS_COUNTS
uint64_t bareperf_elapsed_us(void)
{
    uint64_t end = bareperf_status() == PERF_STARTED ? bareperf_now() : bareperf_state.stopped;
    uint64_t ticks = end - bareperf_state.started;
    uint32_t hz = bareperf_port_time_hz();
    if (hz == 0) {
        return 0;
    }
    /* Whole seconds first, so that no run is long enough to overflow. */
    uint64_t seconds = bareperf_divide(ticks, hz);
    uint32_t rest = (uint32_t)ticks - (uint32_t)seconds * hz;
    return seconds * BAREPERF_MICROSECONDS +
           bareperf_divide((uint64_t)rest * BAREPERF_MICROSECONDS, hz);
}
#endif
