#include "core/clock.h"

#include "core/state.h"

#if BAREPERF_CLOCK_BITS < 64
uint64_t bareperf_extended_time;

uint64_t bareperf_now(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    uint64_t now = bareperf_now_masked();
    bareperf_arch_irq_restore(saved);
    return now;
}
#endif

uint32_t bareperf_divide(uint64_t *number, uint32_t divisor)
{
    uint64_t bits = *number;
    uint32_t remainder = 0;

    for (unsigned left = 64; left != 0; left--) {
        bool carry = remainder >> 31;
        remainder = remainder << 1 | (uint32_t)(bits >> 63);
        bits <<= 1;
        if (carry || remainder >= divisor) {
            remainder -= divisor;
            bits |= 1;
        }
    }
    *number = bits;
    return remainder;
}

uint32_t bareperf_scale(uint32_t value, uint32_t multiplier, uint32_t divisor)
{
    uint64_t product = (uint64_t)value * multiplier;
    (void)bareperf_divide(&product, divisor);
    return product >> 32 == 0 ? (uint32_t)product : UINT32_MAX;
}

#if BAREPERF_KEEPS_COUNTS
uint64_t bareperf_run_length(void)
{
    uint64_t length = bareperf_now() - bareperf_state.time;
    uint64_t most = BAREPERF_ACCOUNTS ? bareperf_state.duration : 0;

    return most != 0 && length > most ? most : length;
}

uint64_t bareperf_elapsed_us(void)
{
    uint64_t time = bareperf_state.time;

    if (bareperf_status() == PERF_STARTED) {
        time = bareperf_run_length();
    }
    uint32_t microseconds = bareperf_to_seconds(&time);
    return time * BAREPERF_MICROSECONDS + microseconds;
}
#endif
