/* AArch64 at EL1 or EL2. target/core/arch.h has the contract. */
#ifndef BAREPERF_ARCH_AARCH64_H
#define BAREPERF_ARCH_AARCH64_H

#include <stdbool.h>
#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_AARCH64
#define BAREPERF_ARCH_CODE_SHIFT 2
#define BAREPERF_ARCH_FRAME_REGISTER 29

#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0

#define AARCH64_READ(name, variable) __asm__ volatile("mrs %0, " #name : "=r"(variable))
#define AARCH64_WRITE(name, value) __asm__ volatile("msr " #name ", %0" : : "r"((uint64_t)(value)))
#define AARCH64_SYNCHRONISE() __asm__ volatile("isb" : : : "memory")

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t daif;
    __asm__ volatile("mrs %0, daif\n\tmsr daifset, #2" : "=r"(daif) : : "memory");
    return daif;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    __asm__ volatile("msr daif, %0" : : "r"(saved) : "memory");
}

/* XPACLRI does nothing on a core without pointer authentication. */
#define BAREPERF_ARCH_SIGNS_RETURNS
static inline uintptr_t bareperf_arch_without_signature(uintptr_t address)
{
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

#endif
