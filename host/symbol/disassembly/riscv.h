/*
 * RV32 and RV64 with I, M, A, F, D, C, Zicsr, Zifencei, Zba, Zbb and Zbs, which Capstone 4 lacks.
 * A compressed instruction is written as the one that it stands for.
 */
#ifndef BAREPERF_SYMBOL_DISASSEMBLY_RISCV_H
#define BAREPERF_SYMBOL_DISASSEMBLY_RISCV_H

#include "symbol/disassembly/disassembler.h"
#include "symbol/disassembly/riscv_compressed.h"

enum riscv_opcode {
    OP_LOAD = 0x03,
    OP_LOAD_FLOAT = 0x07,
    OP_FENCE = 0x0f,
    OP_IMMEDIATE = 0x13,
    OP_AUIPC = 0x17,
    OP_IMMEDIATE_32 = 0x1b,
    OP_STORE = 0x23,
    OP_STORE_FLOAT = 0x27,
    OP_ATOMIC = 0x2f,
    OP_REGISTER = 0x33,
    OP_LUI = 0x37,
    OP_REGISTER_32 = 0x3b,
    OP_FLOAT = 0x53,
    OP_BRANCH = 0x63,
    OP_JALR = 0x67,
    OP_JAL = 0x6f,
    OP_SYSTEM = 0x73,
};

/* Bits `high` to `low` of a word, moved to start at bit `to`. */
static inline uint32_t riscv_bits(uint32_t word, unsigned high, unsigned low, unsigned to)
{
    return (word >> low & ((2U << (high - low)) - 1)) << to;
}

/* Writes nothing, and gives a size of 0, for an unknown instruction. */
struct decoded riscv_decode(struct bytes code, uint64_t address, bool is_64_bit, struct out *text);

#endif
