/*
 * Hardware and raw events. Counts are sums of differences between readings, never multiples of the
 * period, so they are exact whenever and however often the interrupt comes.
 */
#include "core/cost.h"
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_HW_PMU

#define HARDWARE_MIN_PERIOD 256U
#define HARDWARE_MAX_PERIOD 0xFFFFFFFEU
/* Half a counter's range, so that a late reading cannot be taken for an early one. */
#define HARDWARE_MAX_ARMED 0x80000000U

BAREPERF_INLINE uint32_t hardware_needs(const struct bareperf_event *event)
{
    return event->sampled * BAREPERF_PMU_SAMPLES + event->divided * BAREPERF_PMU_DIVIDED;
}

bool bareperf_hardware_accepts(struct bareperf_event *event, uint32_t *taken)
{
    uint32_t code = event->id;

    if (event->type == PERF_EVENT_TYPE_HW) {
        code = code < PERF_COUNT_HW_MAX ? bareperf_arch_pmu_code(code) : BAREPERF_PMU_NONE;
    }
    if (code == BAREPERF_PMU_NONE || event->period < HARDWARE_MIN_PERIOD ||
        event->period > HARDWARE_MAX_PERIOD) {
        return false;
    }
    event->setting = code;
    if (code != bareperf_arch_pmu_code(PERF_COUNT_HW_CPU_CYCLES)) {
        event->divided = false;
    }
    uint32_t counter = bareperf_arch_pmu_pick(code, hardware_needs(event), *taken);
    if (counter == BAREPERF_PMU_NONE) {
        return false;
    }
    event->counter = (uint8_t)counter;
    *taken |= 1U << counter;
    return true;
}

/* How many events the counter is given before it overflows. */
BAREPERF_INLINE uint32_t hardware_armed(const struct bareperf_tally *tally)
{
    return tally->left < HARDWARE_MAX_ARMED ? tally->left : HARDWARE_MAX_ARMED;
}

/* An event that is only counted is never near a sample. */
static void hardware_arm(const struct bareperf_event *event, struct bareperf_tally *tally)
{
    if (!event->sampled) {
        tally->left = UINT32_MAX;
    }
    tally->reading = bareperf_arch_pmu_arm(event->counter, hardware_armed(tally));
}

void bareperf_hardware_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                             uint32_t index)
{
    cpu->counters |= 1U << event->counter;
    bareperf_arch_pmu_program(event->counter, event->setting, hardware_needs(event));
    hardware_arm(event, &cpu->tallies[index]);
}

void bareperf_hardware_collect(struct bareperf_cpu *cpu)
{
    const struct bareperf_event *event = bareperf_state.events;
    struct bareperf_tally *tally = cpu->tallies;

    for (uint32_t left = bareperf_state.event_count; left != 0; left--, event++, tally++) {
        if (bareperf_is_hardware(event->type)) {
            uint32_t reading = bareperf_arch_pmu_read(event->counter);
            if (cpu->selected) {
                tally->count += (uint32_t)(reading - tally->reading);
            }
            tally->reading = reading;
        }
    }
}

/* Arms a stopped counter again, and takes a sample if its period is over. */
static void hardware_serve(struct bareperf_cpu *cpu, uint32_t index,
                           const struct bareperf_regs *regs)
{
    const struct bareperf_event *event = bareperf_event_at(index);
    struct bareperf_tally *tally = &cpu->tallies[index];

    if (!bareperf_is_hardware(event->type)) {
        return;
    }
    /* It stood at minus what it was given. */
    uint32_t passed = tally->reading + hardware_armed(tally);
    bool due = event->sampled && passed >= tally->left;
    uint32_t late = 0;

    if (due) {
        passed -= tally->left;
        tally->left = bareperf_next_period(cpu, event);
        if (bareperf_is_late(passed, event->period)) {
            late = passed;
            passed = 0;
        }
    }
    tally->left -= passed;
    hardware_arm(event, tally);
    if (due) {
        bareperf_sample(index, regs, BAREPERF_ACCOUNTS ? late : 0);
    }
}

/* The counters stand still meanwhile, so that they do not count the profiler. */
void bareperf_pmu_interrupt(const struct bareperf_regs *regs)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (cpu->counters != 0) {
        uint32_t begun = bareperf_cost_begin();
        bareperf_arch_pmu_stop(cpu->counters);
        bareperf_hardware_collect(cpu);
        /* A sample's hooks may stop the measurement. */
        for (uint32_t i = 0; cpu->counters != 0 && i < bareperf_state.event_count; i++) {
            hardware_serve(cpu, i, regs);
        }
        bareperf_stop_if_due();
        bareperf_cost_end(cpu, begun);
    }
    if (cpu->counters != 0) {
        bareperf_arch_pmu_start(cpu->counters);
    }
    bareperf_arch_irq_restore(saved);
}

#endif
