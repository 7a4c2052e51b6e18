/* The table of sources, and what they share. */
#include "pmu/source.h"

#define SOURCE_TRIAL_PERIOD 1000U

static const struct source {
    bool (*accepts)(struct bareperf_event *event, uint32_t *taken);
    void (*start)(struct bareperf_cpu *cpu, const struct bareperf_event *event, uint32_t index);
} source_table[] = {
#if BAREPERF_HW_PMU
    [PERF_EVENT_TYPE_HW] = {bareperf_hardware_accepts, bareperf_hardware_start},
    [PERF_EVENT_TYPE_RAW] = {bareperf_hardware_accepts, bareperf_hardware_start},
#endif
#if BAREPERF_TIMED_PMU
    [PERF_EVENT_TYPE_TIMED] = {bareperf_timer_accepts, bareperf_timer_start},
#endif
#if BAREPERF_SW_PMU
    [PERF_EVENT_TYPE_SW] = {bareperf_software_accepts, bareperf_software_start},
#endif
};

/* With the timer alone, the compiler leaves the table out. */
BAREPERF_INLINE const struct source *source_of(const struct bareperf_event *event)
{
    return &source_table[BAREPERF_EVENTS > 1 ? event->type : PERF_EVENT_TYPE_TIMED];
}

bool bareperf_source_accepts(struct bareperf_event *event, uint32_t *taken)
{
    return source_of(event)->accepts(event, taken);
}

/* The counters start and stop together, so that their ratios are right. */
void bareperf_sources_start(struct bareperf_cpu *cpu)
{
    for (uint32_t i = 0; i < bareperf_event_count(); i++) {
        const struct bareperf_event *event = bareperf_event_at(i);
        struct bareperf_tally *tally = &cpu->tallies[i];
        if (BAREPERF_KEEPS_COUNTS) {
            tally->count = 0;
        }
        if (BAREPERF_EVENTS > 1) {
            tally->left = bareperf_next_period(cpu, event);
        }
        source_of(event)->start(cpu, event, i);
    }
    if (BAREPERF_HW_PMU && cpu->counters != 0) {
        bareperf_arch_pmu_start(cpu->counters);
    }
}

void bareperf_sources_stop(struct bareperf_cpu *cpu)
{
    if (BAREPERF_HW_PMU && cpu->counters != 0) {
        bareperf_arch_pmu_stop(cpu->counters);
        bareperf_hardware_collect(cpu);
        cpu->counters = 0;
    }
    if (BAREPERF_TIMED_PMU && cpu->timed != 0) {
        cpu->timed = 0;
        bareperf_port_timer_stop();
    }
}

bool bareperf_supports(uint32_t type, uint32_t id)
{
    uint32_t taken = 0;
    struct bareperf_event trial;

    if (bareperf_status() == PERF_UNINIT) {
        if (bareperf_begin_change() != LOS_OK) {
            return false;
        }
        bareperf_release(&bareperf_state.status, PERF_STOPPED);
    }
    trial.type = (uint8_t)type;
    trial.sampled = false;
    trial.divided = false;
    trial.id = id;
    trial.period = SOURCE_TRIAL_PERIOD;
    return bareperf_has_source(type) && bareperf_source_accepts(&trial, &taken);
}
