/* The profiler's hooks in LiteOS-A. The kernel includes this at the end of los_hook.h. */
#ifndef BAREPERF_LITEOS_A_H
#define BAREPERF_LITEOS_A_H

#include "bareperf_options.h"

#define BAREPERF_KERNEL_HOOKS BAREPERF_IS_SET(LOSCFG_KERNEL_HOOK)
#include "../shared/liteos_taps.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_SWITCHEDIN ~, BAREPERF_TAP_SWITCH
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_ENTER ~, bareperf_tap_irq_enter
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_EXIT ~, bareperf_tap_irq_exit

/* Every wait ends up at this hook, still on the stack of the task that waits. */
#define BAREPERF_TAP_SWITCH(next, previous)                                                        \
    do {                                                                                           \
        BAREPERF_TAP_TIMELINE(bareperf_call_with_stack(&bareperf_liteos_a_leaving));               \
        bareperf_hook_task_switch((next)->taskID, OS_PCB_FROM_TCB(next)->processID);               \
        BAREPERF_TAP_TIMELINE(bareperf_liteos_a_tell_priority(next));                              \
    } while (0)
#define BAREPERF_TAP_READY(task) BAREPERF_TAP_TIMELINE(bareperf_liteos_a_enqueued(task))
#define BAREPERF_TAP_PRIORITY(task, priority)                                                      \
    BAREPERF_TAP_TIMELINE(bareperf_liteos_a_tell_priority(task))
#define BAREPERF_TAP_SUSPEND(task)                                                                 \
    ((task) != OsCurrTaskGet() ? bareperf_hook_suspend((task)->taskID) : (void)0)
#define BAREPERF_TAP_SEM_PEND(semaphore, task, timeout)                                            \
    BAREPERF_TAP_TIMELINE(bareperf_liteos_a_sem_pend(semaphore))
#define BAREPERF_TAP_SEM_POST(semaphore, woken)                                                    \
    BAREPERF_TAP_TIMELINE(bareperf_liteos_a_sem_post(semaphore, woken))

/* The timeline's halves of those. They run under the scheduler's lock. */
extern const struct bareperf_call bareperf_liteos_a_leaving;
void bareperf_liteos_a_enqueued(const void *task);
void bareperf_liteos_a_tell_priority(const void *task);
void bareperf_liteos_a_sem_pend(const void *semaphore);
void bareperf_liteos_a_sem_post(const void *semaphore, const void *woken);

/* Notes which interrupt this core is handling. False for the profiler's own, which are not events
 * of the system under measurement. */
bool bareperf_liteos_a_note_irq(uint32_t number);

/* Handlers have a stack of their own, so irq-in is sampled from the interrupted registers. */
void bareperf_liteos_a_irq_event(void);

BAREPERF_HOOK bareperf_tap_irq_enter(uint32_t number)
{
    if (!bareperf_liteos_a_note_irq(number)) {
        return;
    }
    if (BAREPERF_TIMELINE_RECORDS && BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE)) {
        bareperf_irq_crossed(BAREPERF_IN_IRQ(number), true);
    }
    if (BAREPERF_SW_PMU && BAREPERF_IS_ARMED(PERF_COUNT_SW_IRQ_RESPONSE)) {
        bareperf_liteos_a_irq_event();
    }
}

BAREPERF_HOOK bareperf_tap_irq_exit(uint32_t number)
{
    if (BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE) && bareperf_liteos_a_note_irq(number)) {
        bareperf_hook_irq_exit(number);
    }
}

#ifdef __cplusplus
}
#endif

#endif
