/* ARMv7-A in ARM or Thumb state. target/core/arch.h has the contract. */
#ifndef BAREPERF_ARCH_ARMV7A_H
#define BAREPERF_ARCH_ARMV7A_H

#include <stdbool.h>
#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_ARMV7A
#define BAREPERF_ARCH_CODE_SHIFT 1
#define BAREPERF_ARCH_DECODES_CALLS
#if defined(__thumb__)
#define BAREPERF_ARCH_FRAME_REGISTER 7
#else
#define BAREPERF_ARCH_FRAME_REGISTER 11
#endif

/* The library is taken to be built by the same compiler as the code that it samples. */
#if defined(__clang__)
#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0
#else
#define BAREPERF_ARCH_FRAME_RETURN 0
#define BAREPERF_ARCH_LEAF_RECORDS 1
#endif

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t cpsr;
    __asm__ volatile("mrs %0, cpsr\n\tcpsid i" : "=r"(cpsr) : : "memory");
    return cpsr;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    __asm__ volatile("msr cpsr_c, %0" : : "r"(saved) : "memory");
}

#endif
