/* RISC-V's 16-bit instructions, for the disassembler and the unwinder alike. */
#ifndef BAREPERF_SYMBOL_DISASSEMBLY_RISCV_COMPRESSED_H
#define BAREPERF_SYMBOL_DISASSEMBLY_RISCV_COMPRESSED_H

#include <stdbool.h>
#include <stdint.h>

/* The 32-bit form of a compressed instruction, or 0 if it is reserved. */
uint32_t riscv_expand(uint32_t half, bool is_64_bit);

#endif
