/* Software events. They stay armed until all cores have stopped; a stopped core ignores them. */
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_SW_PMU

/* An event's slot in bareperf_hooks_armed holds its index + 1, and this bit if it is sampled. */
#define SOFTWARE_SAMPLED 0x80U

bool bareperf_software_accepts(struct bareperf_event *event, uint32_t *taken)
{
    bool known = (event->id >= PERF_COUNT_SW_TASK_SWITCH && event->id < PERF_COUNT_SW_MAX) ||
                 (BAREPERF_EXTRAS && event->id - BAREPERF_USER_EVENT(0) < BAREPERF_USER_EVENTS);

    (void)taken;
    event->divided = false;
    return known && event->period != 0;
}

void bareperf_software_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                             uint32_t index)
{
    (void)cpu;
    BAREPERF_POKE(bareperf_hooks_armed[event->id],
                  (uint8_t)(index + 1 + event->sampled * SOFTWARE_SAMPLED));
    if (!BAREPERF_TASKS) {
        BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_SWITCHES], 1);
    }
}

/* Out of line where speed matters, so that counting needs few registers. */
static BAREPERF_OUT_OF_LINE void software_raise(uint32_t armed, uintptr_t value, uintptr_t sp,
                                                uintptr_t fp, uintptr_t pc)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uint32_t index = armed % SOFTWARE_SAMPLED - 1;
    const struct bareperf_event *event = bareperf_event_at(index);
    struct bareperf_tally *tally = bareperf_tally_at(cpu, index);

    /* The task may have been preempted in its hook by another, which started a different run. */
    if (cpu->selected && index < bareperf_state.event_count && event->type == PERF_EVENT_TYPE_SW) {
        tally->count++;
        if (event->sampled && --tally->left == 0) {
            struct bareperf_regs regs;
            regs.pc = pc;
            regs.sp = sp;
            regs.fp = fp;
            regs.lr = 0;
            regs.outer_sp = 0;
            /* A switch belongs to the outgoing task, even where a handler carries it out. */
            regs.irq =
                event->id == PERF_COUNT_SW_TASK_SWITCH ? BAREPERF_IN_TASK : bareperf_port_irq();
            tally->left = bareperf_next_period(cpu, event->period);
            bareperf_sample(index, &regs, value);
        }
    }
    bareperf_arch_irq_restore(saved);
}

/* Only assembly calls it, which link-time optimisation cannot see. */
__attribute__((used, noinline)) void bareperf_software_event(uint32_t armed, uintptr_t value,
                                                             uintptr_t sp, uintptr_t fp)
{
    if (BAREPERF_FOR_SIZE || BAREPERF_RARELY(armed > SOFTWARE_SAMPLED)) {
        software_raise(armed, value, sp, fp, (uintptr_t)__builtin_return_address(0));
        return;
    }
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uint64_t *count = &cpu->tallies[armed - 1].count;
    BAREPERF_OPAQUE(count);
    *count += cpu->selected;
    bareperf_arch_irq_restore(saved);
}

#endif
