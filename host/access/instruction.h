/* What one instruction does to addresses: enough to follow a pointer through a few of them. */
#ifndef BAREPERF_ACCESS_INSTRUCTION_H
#define BAREPERF_ACCESS_INSTRUCTION_H

#include "read/sample.h"

/* General registers have their DWARF numbers. These follow them. */
enum {
    LOAD_BIAS_REGISTER = 32, /* an address at run time, less that as linked */
    THREAD_POINTER_REGISTER,
    TRACKED_REGISTER_COUNT,
    NO_REGISTER = UINT8_MAX,
};

static inline uint64_t register_bit(unsigned number)
{
    return number < TRACKED_REGISTER_COUNT ? (uint64_t)1 << number : 0;
}

enum index_width {
    INDEX_64,
    INDEX_UNSIGNED_32,
    INDEX_SIGNED_32,
};

/* (base + index * scale + offset) & mask, in arithmetic that wraps. */
struct formula {
    uint64_t offset, scale, mask;
    uint8_t base, index; /* either may be NO_REGISTER */
    uint8_t index_width;
    bool adds_thread_pointer;
};

static inline struct formula formula_of(unsigned base, uint64_t offset)
{
    return (struct formula){offset, 1, UINT64_MAX, (uint8_t)base, NO_REGISTER, INDEX_64, false};
}

enum flow {
    FLOW_ONWARD,
    FLOW_BRANCH, /* to `target`, or onward */
    FLOW_JUMP,   /* to `target` */
    FLOW_CALL,   /* onward, after anything at all */
    FLOW_END,    /* a return, an indirect jump, or bytes that mean nothing */
};

enum access_kind {
    ACCESS_READ = 1 << 0,
    ACCESS_WRITE = 1 << 1,
    ACCESS_ATOMIC = 1 << 2,
};

/* Both formulas use the registers as they were before the instruction. */
struct instruction {
    uint64_t address, target; /* as linked */
    uint8_t length;
    uint8_t flow;
    bool is_no_op;

    uint64_t clobbers; /* every register that it changes */
    uint8_t assigned;  /* one of those, which gets `value`; or NO_REGISTER */
    struct formula value;

    uint8_t access; /* enum access_kind; 0 if it has no explicit memory operand */
    uint8_t size;
    bool has_operand; /* false for gathers and the like */
    struct formula operand;
    uint8_t moved; /* the register that it loads or stores whole and unchanged, or NO_REGISTER */
};

static inline bool instruction_set_is_known(enum arch arch)
{
    return arch == ARCH_X86_64 || arch == ARCH_AARCH64;
}

/* `code` is not empty. The result's length is at least 1, and at most that of `code`. */
struct instruction instruction_decode(enum arch arch, struct bytes code, uint64_t address);

/* For instruction_decode(), which hands them a blank. They return false on an invalid encoding. */
bool instruction_decode_x86_64(struct bytes code, struct instruction *instruction);
bool instruction_decode_aarch64(struct bytes code, struct instruction *instruction);

static inline void instruction_assign(struct instruction *instruction, unsigned number,
                                      struct formula value)
{
    instruction->assigned = (uint8_t)number;
    instruction->value = value;
    instruction->clobbers |= register_bit(number);
}

#endif
