/* The timed event, on the port's one-shot timer. */
#include "core/clock.h"
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_TIMED_PMU

#define TIMER_MIN_PERIOD_US 100U

static struct timer_cpu {
    uint32_t interval; /* the period in the timer's ticks; 0 while the timer is off */
    uint32_t event;
} timer_cpus[BAREPERF_CPUS];

/* 0 if the timer cannot do it. */
static uint32_t timer_interval(uint32_t microseconds)
{
    uint64_t product = (uint64_t)microseconds * bareperf_port_timer_hz();
    uint64_t ticks = bareperf_divide(product + BAREPERF_MICROSECONDS / 2, BAREPERF_MICROSECONDS);
    return ticks <= INT32_MAX ? (uint32_t)ticks : 0;
}

static bool timer_accept(struct bareperf_event *events, uint32_t index)
{
    struct bareperf_event *event = &events[index];

    for (uint32_t i = 0; BAREPERF_EVENTS > 1 && i < index; i++) {
        if (events[i].type == PERF_EVENT_TYPE_TIMED) {
            return false;
        }
    }
    if (event->period < TIMER_MIN_PERIOD_US) {
        event->period = TIMER_MIN_PERIOD_US;
    }
    event->divided = false;
    return event->id == PERF_COUNT_CPU_CLOCK && timer_interval(event->period) != 0;
}

static void timer_start(struct bareperf_cpu *cpu)
{
    struct timer_cpu *timer = &timer_cpus[cpu - bareperf_cpus];

    for (uint32_t i = 0; i < BAREPERF_EVENTS && i < bareperf_state.event_count; i++) {
        if (bareperf_state.events[i].type == PERF_EVENT_TYPE_TIMED) {
            timer->event = i;
            timer->interval = timer_interval(bareperf_state.events[i].period);
            bareperf_port_timer_start(bareperf_next_period(cpu, timer->interval));
        }
    }
}

static void timer_stop(struct bareperf_cpu *cpu)
{
    struct timer_cpu *timer = &timer_cpus[cpu - bareperf_cpus];

    if (timer->interval != 0) {
        timer->interval = 0;
        bareperf_port_timer_stop();
    }
}

static void timer_expire(struct bareperf_cpu *cpu, const struct timer_cpu *timer,
                         const struct bareperf_regs *regs, uint32_t late)
{
    uint32_t index = BAREPERF_EVENTS > 1 ? timer->event : 0;
    const struct bareperf_event *event = &bareperf_state.events[index];
    uint32_t next = bareperf_next_period(cpu, timer->interval);
    bool is_late = bareperf_is_late(late, timer->interval);
    uint32_t periods = 1;
    uint32_t late_us = 0;

    if (!is_late) {
        bareperf_port_timer_start(next - late);
    } else if (BAREPERF_KEEPS_COUNTS) {
        periods += (uint32_t)bareperf_divide((uint64_t)late + timer->interval / 2, timer->interval);
        if (BAREPERF_EXTRAS) {
            late_us = (uint32_t)bareperf_divide((uint64_t)late * event->period, timer->interval);
        }
    }
    if (BAREPERF_KEEPS_COUNTS && cpu->selected) {
        cpu->counts[index] += periods;
    }
    if (!BAREPERF_KEEPS_COUNTS || event->sampled) {
        bareperf_sample(index, regs, late_us);
    }
    if (is_late && timer->interval != 0) {
        bareperf_port_timer_start(next);
    }
}

void bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late)
{
    uintptr_t saved = bareperf_arch_irq_save();
    uint32_t number = bareperf_cpu_number();

    if (timer_cpus[number].interval != 0) {
        timer_expire(&bareperf_cpus[number], &timer_cpus[number], regs, late);
    }
    bareperf_arch_irq_restore(saved);
}

const struct bareperf_source bareperf_timer_source = {timer_accept, timer_start, timer_stop};

#endif
