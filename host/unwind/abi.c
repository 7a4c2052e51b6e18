#include "unwind/abi.h"

#define BITS(a, b, c) (1ULL << (a) | 1ULL << (b) | 1ULL << (c))

static const struct abi abis[] = {
    [ARCH_X86] = {ARCH_X86, 4, 4, 5, NO_REGISTER, 1 << 4 | 1 << 5, 0},
    [ARCH_X86_64] = {ARCH_X86_64, 8, 7, 6, NO_REGISTER, 1 << 7 | 1 << 6, 0},
    [ARCH_ARM] = {ARCH_ARM, 4, ARM_SP, ARM_FP, ARM_LR,
                  BITS(ARM_SP, ARM_FP, ARM_LR) | 1 << ARM_THUMB_FP, 0},
    [ARCH_AARCH64] = {ARCH_AARCH64, 8, 31, 29, 30, BITS(31, 29, 30), 0},
    [ARCH_RISCV32] = {ARCH_RISCV32, 4, 2, 8, 1, BITS(2, 8, 1), -2},
    [ARCH_RISCV64] = {ARCH_RISCV64, 8, 2, 8, 1, BITS(2, 8, 1), -2},
};

const struct abi *abi_of(enum arch arch)
{
    if (arch == ARCH_CORTEX_M)
        arch = ARCH_ARM;
    return arch < COUNT_OF(abis) && abis[arch].word_size ? &abis[arch] : NULL;
}
