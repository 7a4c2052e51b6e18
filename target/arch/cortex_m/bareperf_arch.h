/* Cortex-M, from ARMv6-M to ARMv8-M. target/core/arch.h has the contract. */
#ifndef BAREPERF_ARCH_CORTEX_M_H
#define BAREPERF_ARCH_CORTEX_M_H

#include <stdbool.h>
#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_CORTEX_M
#define BAREPERF_ARCH_CODE_SHIFT 1

#define BAREPERF_ARCH_FRAME_REGISTER 7
#define BAREPERF_ARCH_STACKS_EXCEPTIONS

/* clang's frame records. */
#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0
#if BAREPERF_BACKTRACE && BAREPERF_FRAME_POINTERS && !defined(__clang__)
#error "GCC's frame pointers form no chain in Thumb code: turn FRAME_POINTERS or BACKTRACE off"
#endif

#include "cortex_m_frame.h"

#define bareperf_arch_is_exception_return(address) cortex_m_is_exc_return((uint32_t)(address))

#define CORTEX_M_READ(address) (*(const volatile uint32_t *)(address))
#define CORTEX_M_WRITE(address, value) (*(volatile uint32_t *)(address) = (value))

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t primask;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(primask) : : "memory");
    return primask;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    __asm__ volatile("msr primask, %0" : : "r"(saved) : "memory");
}

static inline uint32_t cortex_m_halfword_before(uintptr_t address)
{
    return *(const uint16_t *)((address & ~(uintptr_t)1) - 2);
}

static inline bool bareperf_arch_follows_system_call(uint32_t irq, uintptr_t address)
{
    return irq == BAREPERF_IN_IRQ(CORTEX_M_SVCALL) &&
           cortex_m_is_svc(cortex_m_halfword_before(address));
}

static inline bool bareperf_arch_follows_wild_call(uint32_t irq, uintptr_t address)
{
    return irq >= BAREPERF_IN_IRQ(CORTEX_M_FIRST_FAULT) &&
           irq <= BAREPERF_IN_IRQ(CORTEX_M_LAST_FAULT) &&
           cortex_m_is_blx(cortex_m_halfword_before(address));
}

#define BAREPERF_ARCH_IS_PRIVILEGED() cortex_m_is_privileged()
static inline bool cortex_m_is_privileged(void)
{
    uintptr_t exception;
    uintptr_t control;
    __asm__ volatile("mrs %0, ipsr\n\tmrs %1, control" : "=r"(exception), "=r"(control));
    return exception != 0 || (control & 1U) == 0;
}

#define BAREPERF_ARCH_OUTER_SP() cortex_m_outer_sp()
static inline uintptr_t cortex_m_outer_sp(void)
{
    uintptr_t exception;
    uintptr_t psp;
    __asm__ volatile("mrs %0, ipsr\n\tmrs %1, psp" : "=r"(exception), "=r"(psp));
    return exception != 0 ? psp : 0;
}

/* A return address is odd, and a stacked pc lies under an xPSR. With flash at address 0, this keeps
 * out half of the small numbers. */
#define BAREPERF_ARCH_FILTERS_SLICES
static inline bool bareperf_arch_slice_keeps(uintptr_t word, bool is_code, bool follows_code,
                                             uintptr_t above)
{
    if (is_code) {
        return (word & 1U) != 0 || cortex_m_is_stacked_xpsr((uint32_t)above);
    }
    return cortex_m_is_exc_return((uint32_t)word) ||
           (follows_code && cortex_m_is_stacked_xpsr((uint32_t)word));
}

#endif
