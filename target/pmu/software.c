/* Software events. An event's slot in bareperf_hooks_armed holds its index + 1. */
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_SW_PMU

static bool software_accept(struct bareperf_event *events, uint32_t index)
{
    struct bareperf_event *event = &events[index];
    bool known = (event->id >= PERF_COUNT_SW_TASK_SWITCH && event->id < PERF_COUNT_SW_MAX) ||
                 (BAREPERF_EXTRAS && event->id - BAREPERF_USER_EVENT(0) < BAREPERF_USER_EVENTS);

    for (uint32_t i = 0; i < index; i++) {
        if (events[i].type == PERF_EVENT_TYPE_SW && events[i].id == event->id) {
            return false;
        }
    }
    event->divided = false;
    return known && event->period != 0;
}

/* An event that is only counted has nothing left, always. */
static void software_start(struct bareperf_cpu *cpu)
{
    for (uint32_t i = 0; i < bareperf_state.event_count; i++) {
        const struct bareperf_event *event = &bareperf_state.events[i];
        if (event->type == PERF_EVENT_TYPE_SW) {
            cpu->left[i] = event->sampled ? bareperf_next_period(cpu, event->period) : 0;
            BAREPERF_POKE(bareperf_hooks_armed[event->id], (uint8_t)(i + 1));
        }
    }
    if (!BAREPERF_TASKS) {
        BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_SWITCHES], 1);
    }
}

/* The hooks stay armed until every core has stopped; this one ignores them from now on. */
static void software_stop(struct bareperf_cpu *cpu)
{
    (void)cpu;
}

/* Out of line and in tail position, so that counting needs no stack frame. */
static __attribute__((noinline)) void software_sample(uint32_t id, uintptr_t value, uintptr_t sp,
                                                      uintptr_t fp, uintptr_t pc)
{
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uint32_t index = BAREPERF_PEEK(bareperf_hooks_armed[id]) - 1U;

    if (--cpu->left[index] == 0) {
        struct bareperf_regs regs = {pc, sp, fp, 0, 0, bareperf_port_irq()};
        cpu->left[index] = bareperf_next_period(cpu, bareperf_state.events[index].period);
        bareperf_sample(index, &regs, value);
    }
}

/* Only assembly calls it, which link-time optimisation cannot see. */
__attribute__((used, noinline)) void bareperf_software_event(uint32_t id, uintptr_t value,
                                                             uintptr_t sp, uintptr_t fp)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uintptr_t slot = BAREPERF_PEEK(bareperf_hooks_armed[id]);

    if (cpu->selected && slot != 0) {
        cpu->counts[slot - 1]++;
        if (BAREPERF_RARELY(cpu->left[slot - 1] != 0)) {
            software_sample(id, value, sp, fp, (uintptr_t)__builtin_return_address(0));
        }
    }
    bareperf_arch_irq_restore(saved);
}

const struct bareperf_source bareperf_software_source = {software_accept, software_start,
                                                         software_stop};

#endif
