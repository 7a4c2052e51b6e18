/* The profiler's hooks in LiteOS-M. The kernel includes this at the end of los_hook.h. */
#ifndef BAREPERF_LITEOS_M_H
#define BAREPERF_LITEOS_M_H

#include "bareperf_options.h"

#define BAREPERF_KERNEL_HOOKS BAREPERF_IS_SET(LOSCFG_DEBUG_HOOK)
#include "../shared/liteos_taps.h"

#ifdef __cplusplus
extern "C" {
#endif

/* LOS_HOOK_TYPE_MUX_PEND is not tapped: it comes for every lock, with a wait or without. */
#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_SWITCHEDIN ~, BAREPERF_TAP_SWITCH
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_ENTER ~, BAREPERF_TAP_IRQ_ENTER
#define BAREPERF_TAP_LOS_HOOK_TYPE_ISR_EXIT ~, bareperf_hook_irq_exit

#define BAREPERF_TAP_SWITCH() bareperf_hook_task_switch(g_losTask.newTask->taskID, 0)
/* The tick is an interrupt too, and comes before the clock or a counter can wrap twice. */
#define BAREPERF_TAP_IRQ_ENTER(number)                                                             \
    do {                                                                                           \
        bareperf_hook_irq_enter(number);                                                           \
        if (BAREPERF_HW_PMU || BAREPERF_CLOCK_BITS < 64) {                                         \
            bareperf_poll();                                                                       \
        }                                                                                          \
    } while (0)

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
