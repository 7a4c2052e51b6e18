/* RV32 and RV64 in machine mode. target/core/arch.h has the contract. */
#ifndef BAREPERF_ARCH_RISCV_H
#define BAREPERF_ARCH_RISCV_H

#include <stdbool.h>
#include <stdint.h>

#if __riscv_xlen == 32
#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_RISCV32
#else
#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_RISCV64
#endif
#define BAREPERF_ARCH_CODE_SHIFT 1
#define BAREPERF_ARCH_FRAME_REGISTER 8

/* The library is taken to be built by the same compiler as the code that it samples. */
#define BAREPERF_ARCH_FRAME_RETURN (-1)
#if defined(__clang__)
#define BAREPERF_ARCH_LEAF_RECORDS 0
#else
#define BAREPERF_ARCH_LEAF_RECORDS 1
#endif

/* A trap handler that steps over a CSR instruction. A skipped read leaves its variable alone. */
void bareperf_riscv_skip_trap(void);

#define RISCV_READ(csr, variable) __asm__ volatile("csrr %0, %1" : "+r"(variable) : "i"(csr))
#define RISCV_CHANGE(operation, csr, value)                                                        \
    __asm__ volatile(operation " %0, %1" : : "i"(csr), "r"((uintptr_t)(value)) : "memory")
#define RISCV_WRITE(csr, value) RISCV_CHANGE("csrw", csr, value)
#define RISCV_SET(csr, bits) RISCV_CHANGE("csrs", csr, bits)
#define RISCV_CLEAR(csr, bits) RISCV_CHANGE("csrc", csr, bits)

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t mstatus;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(mstatus) : : "memory");
    return mstatus & 8U;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    __asm__ volatile("csrs mstatus, %0" : : "r"(saved) : "memory");
}

#endif
