/*
 * Hardware and raw events. Counts are sums of differences between readings, never multiples of the
 * period, so they are exact whenever and however often the interrupt comes.
 */
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_HW_PMU

#define HARDWARE_MIN_PERIOD 256U
#define HARDWARE_MAX_PERIOD 0xFFFFFFFEU
/* Half a counter's range, so that a late reading cannot be taken for an early one. */
#define HARDWARE_MAX_ARMED 0x80000000U

static struct hardware_cpu {
    uint32_t counters;
    uint32_t readings[BAREPERF_EVENTS];
    /* Where each counter stood when its period began. */
    uint32_t origins[BAREPERF_EVENTS];
} hardware_cpus[BAREPERF_CPUS];

static uint32_t hardware_needs(const struct bareperf_event *event)
{
    return (event->sampled ? BAREPERF_PMU_SAMPLES : 0) |
           (event->divided ? BAREPERF_PMU_DIVIDED : 0);
}

static bool hardware_accept(struct bareperf_event *events, uint32_t index)
{
    struct bareperf_event *event = &events[index];

    if (event->period < HARDWARE_MIN_PERIOD || event->period > HARDWARE_MAX_PERIOD ||
        (event->type == PERF_EVENT_TYPE_HW && event->id >= PERF_COUNT_HW_MAX)) {
        return false;
    }
    uint32_t code = bareperf_event_code(event);
    event->divided = event->divided && code == bareperf_arch_pmu_code(PERF_COUNT_HW_CPU_CYCLES);

    uint32_t taken = 0;
    for (uint32_t i = 0; i < index; i++) {
        if (bareperf_is_hardware(events[i].type)) {
            taken |= 1U << events[i].counter;
        }
    }
    uint32_t counter = code == BAREPERF_PMU_NONE
                           ? BAREPERF_PMU_NONE
                           : bareperf_arch_pmu_pick(code, hardware_needs(event), taken);
    event->counter = (uint8_t)counter;
    return counter != BAREPERF_PMU_NONE;
}

static void hardware_arm(struct hardware_cpu *hardware, uint32_t index, uint32_t left)
{
    const struct bareperf_event *event = &bareperf_state.events[index];
    uint32_t events = event->sampled && left < HARDWARE_MAX_ARMED ? left : HARDWARE_MAX_ARMED;

    hardware->origins[index] = bareperf_arch_pmu_arm(event->counter, events);
    hardware->readings[index] = hardware->origins[index];
}

void bareperf_hardware_collect(struct bareperf_cpu *cpu)
{
    struct hardware_cpu *hardware = &hardware_cpus[cpu - bareperf_cpus];

    for (uint32_t i = 0; i < bareperf_state.event_count; i++) {
        const struct bareperf_event *event = &bareperf_state.events[i];
        if (bareperf_is_hardware(event->type)) {
            uint32_t reading = bareperf_arch_pmu_read(event->counter);
            if (cpu->selected) {
                cpu->counts[i] += (uint32_t)(reading - hardware->readings[i]);
            }
            hardware->readings[i] = reading;
        }
    }
}

static void hardware_start(struct bareperf_cpu *cpu)
{
    struct hardware_cpu *hardware = &hardware_cpus[cpu - bareperf_cpus];

    for (uint32_t i = 0; i < bareperf_state.event_count; i++) {
        const struct bareperf_event *event = &bareperf_state.events[i];
        if (bareperf_is_hardware(event->type)) {
            bareperf_arch_pmu_program(event->counter, bareperf_event_code(event),
                                      hardware_needs(event));
            cpu->left[i] = bareperf_next_period(cpu, event->period);
            hardware_arm(hardware, i, cpu->left[i]);
            hardware->counters |= 1U << event->counter;
        }
    }
    if (hardware->counters != 0) {
        bareperf_arch_pmu_start(hardware->counters);
    }
}

static void hardware_stop(struct bareperf_cpu *cpu)
{
    struct hardware_cpu *hardware = &hardware_cpus[cpu - bareperf_cpus];

    if (hardware->counters != 0) {
        bareperf_arch_pmu_stop(hardware->counters);
        bareperf_hardware_collect(cpu);
        hardware->counters = 0;
    }
}

/* Arms a stopped counter again, and takes a sample if its period is over. */
static void hardware_serve(struct bareperf_cpu *cpu, struct hardware_cpu *hardware, uint32_t index,
                           const struct bareperf_regs *regs)
{
    const struct bareperf_event *event = &bareperf_state.events[index];
    uint32_t passed = hardware->readings[index] - hardware->origins[index];
    bool due = event->sampled && passed >= cpu->left[index];
    uint32_t late = 0;

    if (due) {
        passed -= cpu->left[index];
        cpu->left[index] = bareperf_next_period(cpu, event->period);
        if (bareperf_is_late(passed, event->period)) {
            late = passed;
            passed = 0;
        }
    }
    cpu->left[index] -= passed;
    hardware_arm(hardware, index, cpu->left[index]);
    if (due) {
        bareperf_sample(index, regs, late);
    }
}

/* The counters stand still meanwhile, so that they do not count the profiler. */
void bareperf_pmu_interrupt(const struct bareperf_regs *regs)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    struct hardware_cpu *hardware = &hardware_cpus[cpu - bareperf_cpus];

    if (hardware->counters != 0) {
        bareperf_arch_pmu_stop(hardware->counters);
        bareperf_hardware_collect(cpu);
    }
    /* A sample's hooks may stop the measurement. */
    for (uint32_t i = 0; hardware->counters != 0 && i < bareperf_state.event_count; i++) {
        if (bareperf_is_hardware(bareperf_state.events[i].type)) {
            hardware_serve(cpu, hardware, i, regs);
        }
    }
    if (hardware->counters != 0) {
        bareperf_arch_pmu_start(hardware->counters);
    }
    bareperf_arch_irq_restore(saved);
}

const struct bareperf_source bareperf_hardware_source = {hardware_accept, hardware_start,
                                                         hardware_stop};

#endif
