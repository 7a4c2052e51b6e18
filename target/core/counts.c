/* Keeps counts up to date between interrupts, and hands them out. */
#include "core/clock.h"
#include "core/output.h"
#include "pmu/source.h"

void bareperf_poll(void)
{
    uintptr_t saved = bareperf_arch_irq_save();

    if (BAREPERF_CLOCK_BITS < 64) {
        (void)bareperf_now();
    }
    if (BAREPERF_HW_PMU && bareperf_this_cpu()->running) {
        bareperf_hardware_collect(bareperf_this_cpu());
    }
    bareperf_stop_if_due();
    bareperf_arch_irq_restore(saved);
    (void)bareperf_output_work_ahead();
}

#if BAREPERF_KEEPS_COUNTS

/* A 32-bit core may be caught between the two halves of a count. */
static uint64_t read_moving_count(const volatile uint64_t *count)
{
    uint64_t value = *count;
    for (uint64_t again = *count; again >> 32 != value >> 32; again = *count) {
        value = again;
    }
    return value;
}

uint32_t bareperf_count(uint32_t event, uint32_t cpu, uint64_t *count)
{
    if (count == NULL) {
        return LOS_ERRNO_PERF_CONFIG_NULL;
    }
    if (event >= bareperf_state.event_count || (cpu >= BAREPERF_CPUS && cpu != BAREPERF_ALL_CPUS)) {
        return LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    }
    if (bareperf_status() == PERF_STARTED) {
        bareperf_on_each_cpu(bareperf_poll);
    }
    *count = 0;
    for (uint32_t i = 0; i < BAREPERF_CPUS; i++) {
        if (cpu == i || cpu == BAREPERF_ALL_CPUS) {
            *count += read_moving_count(&bareperf_cpus[i].tallies[event].count);
        }
    }
    *count = bareperf_events_counted(bareperf_event_at(event), *count);
    return LOS_OK;
}

#endif
