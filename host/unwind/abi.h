/* What unwinding needs to know about each architecture. Registers have their DWARF numbers. */
#ifndef BAREPERF_UNWIND_ABI_H
#define BAREPERF_UNWIND_ABI_H

#include "read/sample.h"

enum {
    NO_REGISTER = 63, /* its bit is never set in a mask of known registers */

    ARM_THUMB_FP = 7,
    ARM_FP = 11,
    ARM_IP = 12,
    ARM_SP = 13,
    ARM_LR = 14,
    ARM_PC = 15,

    RISCV_T0 = 5,
};

struct abi {
    enum arch arch; /* as an ELF file gives it, so never ARCH_CORTEX_M */
    uint8_t word_size;
    uint8_t sp, fp, link;
    uint64_t essential; /* the registers that nearly every walk can do with */
    /* Where a frame record keeps the caller's fp and the return address, from fp, in words. */
    int8_t record_offset;
};

/* NULL for an architecture that cannot be unwound. */
const struct abi *abi_of(enum arch arch);

static inline uint64_t register_bit(unsigned number)
{
    return 1ULL << number;
}

static inline bool abi_is_riscv(const struct abi *abi)
{
    return abi->arch == ARCH_RISCV32 || abi->arch == ARCH_RISCV64;
}

static inline uint64_t abi_wrap(const struct abi *abi, uint64_t value)
{
    return abi->word_size == 4 ? (uint32_t)value : value;
}

#endif
