/* The sources of events: hardware counters, the timer and software hooks. */
#ifndef BAREPERF_PMU_SOURCE_H
#define BAREPERF_PMU_SOURCE_H

#include "core/state.h"

#if !BAREPERF_HW_PMU && !BAREPERF_TIMED_PMU && !BAREPERF_SW_PMU
#error "Turn on at least one of BAREPERF_HW_PMU, BAREPERF_TIMED_PMU and BAREPERF_SW_PMU"
#endif

BAREPERF_INLINE bool bareperf_has_source(uint32_t type)
{
    uint32_t built = BAREPERF_HW_PMU * (1U << PERF_EVENT_TYPE_HW | 1U << PERF_EVENT_TYPE_RAW) |
                     BAREPERF_TIMED_PMU << PERF_EVENT_TYPE_TIMED |
                     BAREPERF_SW_PMU << PERF_EVENT_TYPE_SW;
    return type < PERF_EVENT_TYPE_MAX && (built >> type & 1) != 0;
}

BAREPERF_INLINE bool bareperf_is_hardware(uint32_t type)
{
    return BAREPERF_HW_PMU && type != PERF_EVENT_TYPE_TIMED && type != PERF_EVENT_TYPE_SW;
}

/* The id, but for a hardware event the processor's code. */
BAREPERF_INLINE uint32_t bareperf_event_code(const struct bareperf_event *event)
{
    return event->type == PERF_EVENT_TYPE_HW ? event->setting : event->id;
}

/*
 * Whether the event, whose type has a source, can be measured. If so it is completed or corrected,
 * and any counter that it needs is added to those that are taken.
 */
bool bareperf_source_accepts(struct bareperf_event *event, uint32_t *taken);

/* All events, on this core. From here on, interrupts are masked. Starting zeroes the counts. */
void bareperf_sources_start(struct bareperf_cpu *cpu);
void bareperf_sources_stop(struct bareperf_cpu *cpu);

/* ---- Each source's part in those. ---- */

bool bareperf_hardware_accepts(struct bareperf_event *event, uint32_t *taken);
bool bareperf_timer_accepts(struct bareperf_event *event, uint32_t *taken);
bool bareperf_software_accepts(struct bareperf_event *event, uint32_t *taken);

void bareperf_hardware_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                             uint32_t index);
void bareperf_timer_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                          uint32_t index);
void bareperf_software_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                             uint32_t index);

/* Brings the counts of hardware events up to date, on a core that is running. */
void bareperf_hardware_collect(struct bareperf_cpu *cpu);

/* In the unit that the source counts in. */
BAREPERF_INLINE uint32_t bareperf_mean_period(const struct bareperf_event *event)
{
    return event->type == PERF_EVENT_TYPE_TIMED ? event->setting : event->period;
}

/* The length of the next period: the mean itself, unless there is jitter. At least half of it. */
BAREPERF_INLINE uint32_t bareperf_next_period(struct bareperf_cpu *cpu,
                                              const struct bareperf_event *event)
{
    if (!BAREPERF_JITTER) {
        return bareperf_mean_period(event);
    }
    /* Only the top bits of this generator matter, and they are good. Each core has a series. */
    cpu->random = cpu->random * 1664525U + 1013904223U + 2 * bareperf_cpu_number();
    return event->shortest + (uint32_t)((uint64_t)cpu->random * event->lengths >> 32);
}

/*
 * A little lateness is taken off the next period, to keep the mean. More is reported, and the next
 * period starts afresh, so that the program runs even if sampling takes longer than a period.
 */
BAREPERF_INLINE bool bareperf_is_late(uint32_t late, uint32_t period)
{
    return late > period / 8;
}

#endif
