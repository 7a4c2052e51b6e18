/*
 * The profiler's hooks in FreeRTOS. Include this at the end of FreeRTOSConfig.h.
 * To keep a trace macro of your own, give its name the prefix BAREPERF_ALSO_.
 */
#ifndef BAREPERF_FREERTOS_H
#define BAREPERF_FREERTOS_H

/* Task numbers, the kinds of queue, the ends of stacks, and the idle task. */
#ifndef configUSE_TRACE_FACILITY
#define configUSE_TRACE_FACILITY 1
#endif
#ifndef configRECORD_STACK_HIGH_ADDRESS
#define configRECORD_STACK_HIGH_ADDRESS 1
#endif
#ifndef INCLUDE_xTaskGetIdleTaskHandle
#define INCLUDE_xTaskGetIdleTaskHandle 1
#endif
#if !configUSE_TRACE_FACILITY
#error "bareperf needs configUSE_TRACE_FACILITY to be 1"
#endif
#if !configRECORD_STACK_HIGH_ADDRESS
#error "bareperf needs configRECORD_STACK_HIGH_ADDRESS to be 1"
#endif
#if !INCLUDE_xTaskGetIdleTaskHandle
#error "bareperf needs INCLUDE_xTaskGetIdleTaskHandle to be 1"
#endif
#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1
#error "bareperf supports FreeRTOS on one core"
#endif

/* Set this to 1 if tickless idle stops the profiler's clock or its timer. The processor then stays
 * awake during a measurement, so that idle time is not missing from it. */
#ifndef BAREPERF_FREERTOS_STAY_AWAKE
#define BAREPERF_FREERTOS_STAY_AWAKE 0
#endif

#if !defined(__ASSEMBLER__)

#include "bareperf_freertos_memory.h"
#include "bareperf_freertos_timeline.h"
#include "bareperf_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Not for direct use. Only tasks.c can see inside a task, so it tells where the members are. */
struct bareperf_freertos_layout {
    uint16_t number, name, stack, stack_end;
};
extern const void *volatile bareperf_freertos_running;
extern const void *volatile bareperf_freertos_incoming;
extern const void *bareperf_freertos_idle;
void bareperf_freertos_task_created(struct bareperf_freertos_layout layout);
void bareperf_freertos_tick(void);
void bareperf_freertos_irq_enter(void);
void bareperf_freertos_irq_exit(void);
uint32_t bareperf_freertos_longest_sleep(void);

#define BAREPERF_FREERTOS_WATCHES_IRQS                                                             \
    (BAREPERF_IS_ARMED(PERF_COUNT_SW_IRQ_RESPONSE) || BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE))

/* The kernel also "switches" from a task to itself. */
BAREPERF_HOOK bareperf_freertos_switch(const void *task, uint32_t number, uint32_t priority)
{
    if (task != bareperf_freertos_running) {
        bareperf_freertos_incoming = task;
        bareperf_hook_ranked_switch(number, 0, (int32_t)priority, priority);
        bareperf_freertos_running = task;
    }
}

#ifdef __cplusplus
}
#endif

#if defined(traceTASK_CREATE) || defined(traceTASK_SWITCHED_IN) ||                                 \
    defined(traceTASK_INCREMENT_TICK) || defined(traceISR_ENTER) || defined(traceISR_EXIT) ||      \
    defined(traceISR_EXIT_TO_SCHEDULER) || defined(traceMALLOC) ||                                 \
    defined(traceBLOCKING_ON_QUEUE_RECEIVE) || defined(traceLOW_POWER_IDLE_END) ||                 \
    defined(configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING)
#error "bareperf uses one of your trace macros: to keep yours, start its name with BAREPERF_ALSO_"
#endif

#ifndef BAREPERF_ALSO_traceTASK_CREATE
#define BAREPERF_ALSO_traceTASK_CREATE(task)
#endif
#define traceTASK_CREATE(task)                                                                     \
    do {                                                                                           \
        const struct bareperf_freertos_layout bareperf_layout = {                                  \
            offsetof(TCB_t, uxTCBNumber), offsetof(TCB_t, pcTaskName), offsetof(TCB_t, pxStack),   \
            offsetof(TCB_t, pxEndOfStack)};                                                        \
        bareperf_freertos_task_created(bareperf_layout);                                           \
        bareperf_freertos_suspensions = &uxSchedulerSuspended;                                     \
        BAREPERF_FREERTOS_STACK_CREATED(task, &bareperf_layout);                                   \
        BAREPERF_ALSO_traceTASK_CREATE(task);                                                      \
    } while (0)

/* The idle task is asked for here, in tasks.c. Anywhere else an MPU port makes that a system call,
 * which faults in an interrupt. */
#ifndef BAREPERF_ALSO_traceTASK_SWITCHED_IN
#define BAREPERF_ALSO_traceTASK_SWITCHED_IN()
#endif
#define traceTASK_SWITCHED_IN()                                                                    \
    do {                                                                                           \
        if (bareperf_freertos_idle == NULL) {                                                      \
            bareperf_freertos_idle = xTaskGetIdleTaskHandle();                                     \
        }                                                                                          \
        bareperf_freertos_switch(pxCurrentTCB, (uint32_t)pxCurrentTCB->uxTCBNumber,                \
                                 (uint32_t)pxCurrentTCB->uxPriority);                              \
        BAREPERF_ALSO_traceTASK_SWITCHED_IN();                                                     \
    } while (0)

#ifndef BAREPERF_ALSO_traceTASK_INCREMENT_TICK
#define BAREPERF_ALSO_traceTASK_INCREMENT_TICK(ticks)
#endif
#define traceTASK_INCREMENT_TICK(ticks)                                                            \
    do {                                                                                           \
        bareperf_freertos_tick();                                                                  \
        BAREPERF_ALSO_traceTASK_INCREMENT_TICK(ticks);                                             \
    } while (0)

#ifndef BAREPERF_ALSO_traceISR_ENTER
#define BAREPERF_ALSO_traceISR_ENTER()
#endif
#define traceISR_ENTER()                                                                           \
    do {                                                                                           \
        if (BAREPERF_FREERTOS_WATCHES_IRQS) {                                                      \
            bareperf_freertos_irq_enter();                                                         \
        }                                                                                          \
        BAREPERF_ALSO_traceISR_ENTER();                                                            \
    } while (0)

#ifndef BAREPERF_ALSO_traceISR_EXIT
#define BAREPERF_ALSO_traceISR_EXIT()
#endif
#ifndef BAREPERF_ALSO_traceISR_EXIT_TO_SCHEDULER
#define BAREPERF_ALSO_traceISR_EXIT_TO_SCHEDULER()
#endif
#define BAREPERF_FREERTOS_ISR_EXIT(also)                                                           \
    do {                                                                                           \
        also;                                                                                      \
        if (BAREPERF_FREERTOS_WATCHES_IRQS) {                                                      \
            bareperf_freertos_irq_exit();                                                          \
        }                                                                                          \
    } while (0)
#define traceISR_EXIT() BAREPERF_FREERTOS_ISR_EXIT(BAREPERF_ALSO_traceISR_EXIT())
#define traceISR_EXIT_TO_SCHEDULER()                                                               \
    BAREPERF_FREERTOS_ISR_EXIT(BAREPERF_ALSO_traceISR_EXIT_TO_SCHEDULER())

#ifndef BAREPERF_ALSO_traceMALLOC
#define BAREPERF_ALSO_traceMALLOC(block, size)
#endif
#define traceMALLOC(block, size)                                                                   \
    do {                                                                                           \
        if ((block) != NULL) {                                                                     \
            bareperf_hook_alloc(size);                                                             \
        }                                                                                          \
        BAREPERF_FREERTOS_ALLOCATED(block, size);                                                  \
        BAREPERF_ALSO_traceMALLOC(block, size);                                                    \
    } while (0)

#ifndef BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_RECEIVE
#define BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_RECEIVE(queue)
#endif
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue)                                                      \
    do {                                                                                           \
        if (BAREPERF_FREERTOS_IS_MUTEX(queue)) {                                                   \
            bareperf_hook_mutex_wait(queue);                                                       \
        }                                                                                          \
        BAREPERF_FREERTOS_TRACE(BAREPERF_FREERTOS_AWAIT_QUEUE(queue),                              \
                                BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_RECEIVE(queue));              \
    } while (0)

#ifndef BAREPERF_ALSO_configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING
#define BAREPERF_ALSO_configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING(ticks)
#endif
#define configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING(ticks)                                       \
    do {                                                                                           \
        const uint32_t bareperf_longest = bareperf_freertos_longest_sleep();                       \
        BAREPERF_ALSO_configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING(ticks);                        \
        if (bareperf_longest != UINT32_MAX && (ticks) > bareperf_longest) {                        \
            (ticks) = (TickType_t)bareperf_longest;                                                \
        }                                                                                          \
    } while (0)

#ifndef BAREPERF_ALSO_traceLOW_POWER_IDLE_END
#define BAREPERF_ALSO_traceLOW_POWER_IDLE_END()
#endif
#define traceLOW_POWER_IDLE_END()                                                                  \
    do {                                                                                           \
        bareperf_poll();                                                                           \
        BAREPERF_ALSO_traceLOW_POWER_IDLE_END();                                                   \
    } while (0)

#endif
#endif
