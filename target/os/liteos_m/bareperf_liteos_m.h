/* The profiler's hooks in LiteOS-M. The kernel includes this at the end of los_hook.h. */
#ifndef BAREPERF_LITEOS_M_H
#define BAREPERF_LITEOS_M_H

#include "bareperf_options.h"

#define BAREPERF_KERNEL_HOOKS BAREPERF_IS_SET(LOSCFG_DEBUG_HOOK)
#include "../shared/liteos_taps.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_SWITCHEDIN ~, BAREPERF_TAP_SWITCH
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_ENTER ~, BAREPERF_TAP_IRQ_ENTER
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_EXIT ~, bareperf_hook_irq_exit

#define BAREPERF_TAP_SWITCH()                                                                      \
    do {                                                                                           \
        BAREPERF_TAP_TIMELINE(bareperf_liteos_m_leave());                                          \
        bareperf_hook_ranked_switch(g_losTask.newTask->taskID, 0, -g_losTask.newTask->priority,    \
                                    g_losTask.newTask->priority);                                  \
    } while (0)
/* The tick is an interrupt too, and comes before the clock or a counter can wrap twice. */
#define BAREPERF_TAP_IRQ_ENTER(number)                                                             \
    do {                                                                                           \
        bareperf_hook_irq_enter(number);                                                           \
        if (BAREPERF_HW_PMU || BAREPERF_CLOCK_BITS < 64) {                                         \
            bareperf_poll();                                                                       \
        }                                                                                          \
    } while (0)

/* The timeline's. MUX_PEND and SEM_PEND come for every lock, with a wait or without. */
#define BAREPERF_TAP_LOS_HOOK_TYPE_MUX_PEND ~, BAREPERF_TAP_WAIT
#define BAREPERF_TAP_LOS_HOOK_TYPE_MUX_POST ~, BAREPERF_TAP_MUX_POST
#define BAREPERF_TAP_LOS_HOOK_TYPE_MOVEDTASKTODELAYEDLIST ~, BAREPERF_TAP_WAIT
#define BAREPERF_TAP_LOS_HOOK_TYPE_EVENT_READ ~, BAREPERF_TAP_EVENT
#define BAREPERF_TAP_LOS_HOOK_TYPE_QUEUE_READ ~, BAREPERF_TAP_QUEUE
#define BAREPERF_TAP_LOS_HOOK_TYPE_QUEUE_READ_COPY ~, BAREPERF_TAP_QUEUE
#define BAREPERF_TAP_LOS_HOOK_TYPE_QUEUE_WRITE ~, BAREPERF_TAP_QUEUE
#define BAREPERF_TAP_LOS_HOOK_TYPE_QUEUE_WRITE_COPY ~, BAREPERF_TAP_QUEUE

#define BAREPERF_TAP_WAIT(...)                                                                     \
    BAREPERF_TAP_TIMELINE(bareperf_call_with_stack(&bareperf_liteos_m_waiting))
#define BAREPERF_TAP_SEM_PEND(semaphore, task, timeout)                                            \
    ((semaphore)->semCount == 0 && (task)->taskSem != (semaphore)                                  \
         ? bareperf_hook_holder(semaphore, (task)->taskID)                                         \
         : BAREPERF_TAP_WAIT(task))
#define BAREPERF_TAP_SEM_POST(semaphore, woken)                                                    \
    ((woken) != NULL ? bareperf_hook_holder(semaphore, (woken)->taskID) : (void)0)
#define BAREPERF_TAP_MUX_POST(mutex) BAREPERF_TAP_TIMELINE(bareperf_liteos_m_mux_post(mutex))
#define BAREPERF_TAP_EVENT(event, ...)                                                             \
    BAREPERF_TAP_TIMELINE(                                                                         \
        bareperf_liteos_m_note_object(BAREPERF_WAIT_EVENT, event, sizeof *(event)))
#define BAREPERF_TAP_QUEUE(queue, ...)                                                             \
    BAREPERF_TAP_TIMELINE(                                                                         \
        bareperf_liteos_m_note_object(BAREPERF_WAIT_QUEUE, queue, sizeof *(queue)))
#define BAREPERF_TAP_READY(task) BAREPERF_TAP_TIMELINE(bareperf_liteos_m_enqueued(task))
#define BAREPERF_TAP_SUSPEND(task)                                                                 \
    ((task) != g_losTask.runTask ? bareperf_hook_suspend((task)->taskID) : BAREPERF_TAP_WAIT(task))
#define BAREPERF_TAP_PRIORITY(task, priority)                                                      \
    bareperf_hook_priority((task)->taskID, -(int32_t)(priority), priority)

extern const struct bareperf_call bareperf_liteos_m_waiting;
void bareperf_liteos_m_leave(void);
void bareperf_liteos_m_enqueued(const void *task);
void bareperf_liteos_m_mux_post(const void *mutex);
void bareperf_liteos_m_note_object(enum bareperf_wait_kind kind, const void *object, size_t size);

/*
 * For the board's bareperf_port_init(): enables the sampling timer's interrupt at the highest
 * priority, with a vector from BAREPERF_CORTEX_M_HANDLER in place of the kernel's dispatcher.
 * Returns LOS_OK or LOS_ERRNO_PERF_TIMED_INIT_ERROR.
 */
uint32_t bareperf_liteos_m_attach_timer(uint32_t irq, void (*vector)(void));

/* Adds `perf` to the kernel's shell; call it after LOS_KernelInit(). Returns osCmdReg's result. */
uint32_t bareperf_liteos_m_add_command(void);

#ifdef __cplusplus
}
#endif

#endif
