/* The timed event, on the port's one-shot timer. */
#include "core/clock.h"
#include "core/cost.h"
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_TIMED_PMU

#define TIMER_MIN_PERIOD_US 100U

/* In 2^-32 microseconds, rounded up. Dividing would take longer than the rest of a sample. */
static uint64_t timer_tick_length;

bool bareperf_timer_accepts(struct bareperf_event *event, uint32_t *taken)
{
    (void)taken;
    event->divided = false;
    if (event->period < TIMER_MIN_PERIOD_US) {
        event->period = TIMER_MIN_PERIOD_US;
    }
    uint32_t hz = bareperf_port_timer_hz();
    event->setting = bareperf_scale(event->period, hz, BAREPERF_MICROSECONDS);
    /* A slow timer has only coarse periods, and samples are weighed by the one in force. */
    if (hz < BAREPERF_MICROSECONDS) {
        event->period = bareperf_scale(event->setting, BAREPERF_MICROSECONDS, hz);
    }
    if (BAREPERF_ACCOUNTS && event->sampled) {
        timer_tick_length = ((uint64_t)BAREPERF_MICROSECONDS << 32) + hz - 1;
        (void)bareperf_divide(&timer_tick_length, hz);
    }
    return event->id == PERF_COUNT_CPU_CLOCK && (int32_t)event->setting > 0;
}

void bareperf_timer_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                          uint32_t index)
{
    cpu->timed = (uint8_t)(index + 1);
    bareperf_port_timer_start(bareperf_next_period(cpu, event));
}

static void timer_expire(struct bareperf_cpu *cpu, const struct bareperf_regs *regs, uint32_t late)
{
    uint32_t index = BAREPERF_EVENTS > 1 ? cpu->timed - 1U : 0;
    const struct bareperf_event *event = bareperf_event_at(index);
    uint32_t next = bareperf_next_period(cpu, event);
    uint32_t periods = 1;

    if (!bareperf_is_late(late, event->setting)) {
        bareperf_port_timer_start(next - late);
        late = 0;
    } else if (BAREPERF_KEEPS_COUNTS) {
        periods += (late + event->setting / 2) / event->setting;
    }
    if (BAREPERF_KEEPS_COUNTS && cpu->selected) {
        cpu->tallies[index].count += periods;
    }
    if (!BAREPERF_KEEPS_COUNTS || event->sampled) {
        bool tells = BAREPERF_ACCOUNTS && late != 0;
        bareperf_sample(index, regs, tells ? (uint32_t)(late * timer_tick_length >> 32) : 0);
    }
    if (late != 0 && cpu->timed != 0) {
        bareperf_port_timer_start(next);
    }
}

void bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (cpu->timed != 0) {
        uint32_t begun = bareperf_cost_begin();
        timer_expire(cpu, regs, late);
        bareperf_stop_if_due();
        bareperf_cost_end(cpu, begun);
    }
    bareperf_arch_irq_restore(saved);
}

#endif
