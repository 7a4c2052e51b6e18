/* For a Cortex-M port: the entry of the sampling timer's interrupt. */
#ifndef BAREPERF_CORTEX_M_H
#define BAREPERF_CORTEX_M_H

#include "bareperf_port.h"

#ifdef __cplusplus
#define BAREPERF_CORTEX_M_LINKAGE extern "C"
#else
#define BAREPERF_CORTEX_M_LINKAGE
#endif

/*
 * Finds the interrupted code's registers from those at a handler's first instruction. If that code
 * ran in the other security state, whose stack is out of reach, they are all 0.
 */
BAREPERF_CORTEX_M_LINKAGE void bareperf_cortex_m_regs(struct bareperf_regs *regs,
                                                      uint32_t exc_return, uintptr_t msp,
                                                      uintptr_t psp, uintptr_t r7);

/*
 * Defines `void vector(void)`, which must go straight into the vector table, with no dispatcher
 * before it. It calls `void handler(const struct bareperf_regs *regs)`:
 *
 *     static void on_timer(const struct bareperf_regs *regs)
 *     {
 *         TIM2->SR = 0;
 *         bareperf_timer_interrupt(regs, 0);
 *     }
 *     BAREPERF_CORTEX_M_HANDLER(TIM2_IRQHandler, on_timer)
 */
#define BAREPERF_CORTEX_M_HANDLER(vector, handler)                                                 \
    BAREPERF_CORTEX_M_LINKAGE void vector(void);                                                   \
    BAREPERF_CORTEX_M_LINKAGE void vector##_body(uint32_t, uintptr_t, uintptr_t);                  \
    __attribute__((used)) void vector##_body(uint32_t exc_return, uintptr_t msp, uintptr_t r7)     \
    {                                                                                              \
        struct bareperf_regs regs;                                                                 \
        uintptr_t psp;                                                                             \
        __asm__ volatile("mrs %0, psp" : "=r"(psp));                                               \
        bareperf_cortex_m_regs(&regs, exc_return, msp, psp, r7);                                   \
        handler(&regs);                                                                            \
    }                                                                                              \
    __attribute__((naked)) void vector(void)                                                       \
    {                                                                                              \
        __asm__("mov r0, lr\n\t"                                                                   \
                "mov r1, sp\n\t"                                                                   \
                "mov r2, r7\n\t"                                                                   \
                "ldr r3, =" #vector "_body\n\t"                                                    \
                "bx r3\n\t"                                                                        \
                ".ltorg");                                                                         \
    }

#endif
