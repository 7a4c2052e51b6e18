/* The sources of events, behind one table. */
#ifndef BAREPERF_PMU_SOURCE_H
#define BAREPERF_PMU_SOURCE_H

#include "core/state.h"

struct bareperf_source {
    /* Whether events[index] can run beside those before it. May complete or correct the event. */
    bool (*accept)(struct bareperf_event *events, uint32_t index);
    /* For all of the source's events, on this core, with interrupts masked. */
    void (*start)(struct bareperf_cpu *cpu);
    void (*stop)(struct bareperf_cpu *cpu);
};

extern const struct bareperf_source bareperf_hardware_source;
extern const struct bareperf_source bareperf_timer_source;
extern const struct bareperf_source bareperf_software_source;

#define BAREPERF_SOURCES (BAREPERF_HW_PMU + BAREPERF_TIMED_PMU + BAREPERF_SW_PMU)
#if BAREPERF_SOURCES == 0
#error "Turn on at least one of BAREPERF_HW_PMU, BAREPERF_TIMED_PMU and BAREPERF_SW_PMU"
#endif

static const struct bareperf_source *const bareperf_sources[BAREPERF_SOURCES] = {
#if BAREPERF_HW_PMU
    &bareperf_hardware_source,
#endif
#if BAREPERF_TIMED_PMU
    &bareperf_timer_source,
#endif
#if BAREPERF_SW_PMU
    &bareperf_software_source,
#endif
};

BAREPERF_INLINE bool bareperf_is_hardware(uint32_t type)
{
    return BAREPERF_HW_PMU && (type == PERF_EVENT_TYPE_HW || type == PERF_EVENT_TYPE_RAW);
}

/* NULL if the type is unknown or not built in. */
BAREPERF_INLINE const struct bareperf_source *bareperf_source_of(uint32_t type)
{
    if (bareperf_is_hardware(type)) {
        return &bareperf_hardware_source;
    }
    if (BAREPERF_TIMED_PMU && type == PERF_EVENT_TYPE_TIMED) {
        return &bareperf_timer_source;
    }
    return BAREPERF_SW_PMU && type == PERF_EVENT_TYPE_SW ? &bareperf_software_source : NULL;
}

/* The id, but for a hardware event the processor's code. */
BAREPERF_INLINE uint32_t bareperf_event_code(const struct bareperf_event *event)
{
    return BAREPERF_HW_PMU && event->type == PERF_EVENT_TYPE_HW ? bareperf_arch_pmu_code(event->id)
                                                                : event->id;
}

/* Brings the counts of hardware events up to date, on a core that is running. */
void bareperf_hardware_collect(struct bareperf_cpu *cpu);

/* The length of the next period: the mean itself, unless there is jitter. At least mean / 2. */
#if BAREPERF_EXTRAS
uint32_t bareperf_next_period(struct bareperf_cpu *cpu, uint32_t mean);
#else
#define bareperf_next_period(cpu, mean) ((void)(cpu), (mean))
#endif

/*
 * A little lateness is taken off the next period, to keep the mean. More is reported, and the next
 * period starts afresh, so that the program runs even if sampling takes longer than a period.
 */
BAREPERF_INLINE bool bareperf_is_late(uint32_t late, uint32_t period)
{
    return late != 0 && late >= period / 8;
}

#endif
