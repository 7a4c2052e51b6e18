/* Software events. They stay armed until all cores have stopped; a stopped core ignores them. */
#include "core/cost.h"
#include "core/memory.h"
#include "core/output.h"
#include "pmu/source.h"

#if BAREPERF_SW_PMU

#define SOFTWARE_STEP_BACK (BAREPERF_ARCH_CODE_SHIFT > 1 ? 4U : 2U)

bool bareperf_software_accepts(struct bareperf_event *event, uint32_t *taken)
{
    bool known =
        (event->id >= PERF_COUNT_SW_TASK_SWITCH && event->id < PERF_COUNT_SW_MAX) ||
        (BAREPERF_CUSTOM_EVENTS && event->id - BAREPERF_USER_EVENT(0) < BAREPERF_USER_EVENTS);

    (void)taken;
    event->divided = false;
    if (bareperf_is_heap_event(event->type, event->id)) {
        event->period = 1; /* a release means nothing without its allocation */
        return true;
    }
    return known && event->period != 0;
}

void bareperf_software_start(struct bareperf_cpu *cpu, const struct bareperf_event *event,
                             uint32_t index)
{
    (void)cpu;
    BAREPERF_POKE(bareperf_hooks_armed[event->id], (uint8_t)(index + 1));
    if (!BAREPERF_TASKS) {
        BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_SWITCHES], 1);
    }
}

static void software_find_caller(struct bareperf_regs *regs, uintptr_t pc, uintptr_t sp,
                                 uintptr_t fp)
{
    regs->pc = pc;
    regs->sp = sp;
    regs->fp = fp;
    regs->lr = 0;
    regs->outer_sp = BAREPERF_ARCH_OUTER_SP();
    regs->irq = bareperf_port_irq();
}

static void software_sample(struct bareperf_cpu *cpu, uint32_t index, struct bareperf_regs *regs,
                            uintptr_t value)
{
    const struct bareperf_event *event = bareperf_event_at(index);

    /* A switch belongs to the outgoing task, even where a handler carries it out. */
    if (event->id == PERF_COUNT_SW_TASK_SWITCH) {
        regs->irq = BAREPERF_IN_TASK;
    }
    cpu->tallies[index].left = bareperf_next_period(cpu, event);
    if (!BAREPERF_ARCH_IS_PRIVILEGED()) {
        bareperf_output_drop_sample();
        return;
    }
    uint32_t begun = bareperf_cost_begin();
    bareperf_sample(index, regs, value);
    bareperf_stop_if_due();
    bareperf_cost_end(cpu, begun);
}

/*
 * The task may have been preempted in its hook by another, which started a different run. An
 * event's slot in bareperf_hooks_armed holds its index + 1.
 */
BAREPERF_INLINE bool software_is_counted(const struct bareperf_cpu *cpu, uint32_t index)
{
    return index < bareperf_state.event_count && cpu->selected &&
           bareperf_event_at(index)->type == PERF_EVENT_TYPE_SW;
}

/* Returns whether a sample is due. */
BAREPERF_INLINE bool software_count(struct bareperf_cpu *cpu, uint32_t index)
{
    cpu->tallies[index].count++;
    return bareperf_event_at(index)->sampled && --cpu->tallies[index].left == 0;
}

/* Only assembly calls this, which link-time optimisation cannot see. */
__attribute__((used, noinline)) void bareperf_software_event(uint32_t armed, uintptr_t value,
                                                             uintptr_t sp, uintptr_t fp)
{
    uintptr_t saved = bareperf_arch_irq_save();
    uintptr_t pc = (uintptr_t)__builtin_return_address(0);
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uint32_t index = armed - 1;
    struct bareperf_regs regs;

    if (software_is_counted(cpu, index)) {
        if (software_count(cpu, index)) {
            software_find_caller(&regs, pc, sp, fp);
            software_sample(cpu, index, &regs, value);
        }
    } else if (armed == BAREPERF_CALLING && BAREPERF_ARCH_IS_PRIVILEGED()) {
        const struct bareperf_call *call = (const struct bareperf_call *)value;
        software_find_caller(&regs, pc, sp, fp);
        call->record(call, &regs);
    } else if (BAREPERF_BUFFER_MODES && armed == BAREPERF_FREEZING) {
        software_find_caller(&regs, pc, sp, fp);
        bareperf_freeze_with(&regs, true);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_irq_event(uint32_t n, const struct bareperf_regs *interrupted)
{
    struct bareperf_cpu *cpu = bareperf_this_cpu();
    uint32_t index = BAREPERF_ARMED(PERF_COUNT_SW_IRQ_RESPONSE) - 1U;

    if (software_is_counted(cpu, index) && software_count(cpu, index)) {
        struct bareperf_regs regs;
        /* In the stream, a software event's address is a return address: the host steps back. */
        uintptr_t pc = interrupted->pc + (BAREPERF_CLASSIC_FORMAT ? 0 : SOFTWARE_STEP_BACK);
        software_find_caller(&regs, pc, interrupted->sp, interrupted->fp);
        regs.lr = interrupted->lr;
        regs.irq = interrupted->irq; /* its addresses mean something only in its own process */
        software_sample(cpu, index, &regs, n);
    }
}

#endif
