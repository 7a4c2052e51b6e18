/*
 * Just enough of an instruction to follow the stack pointer and the return address. A disassembler
 * would be far slower to load, and the distributions' Capstone 4 knows no RISC-V.
 */
#ifndef BAREPERF_UNWIND_INSTRUCTION_H
#define BAREPERF_UNWIND_INSTRUCTION_H

#include "unwind/row.h"

enum operation {
    OP_OTHER,
    OP_CLOBBER, /* `target` gets some value */
    OP_ADD,     /* `target` = `base` + `offset` */
    OP_LOAD,    /* `moved` from `base` + `offset`, then `base` += `writeback` */
    OP_STORE,
    OP_BRANCH,         /* by `offset` from this instruction */
    OP_CALL,           /* likewise, or through a register if `offset` is 0 */
    OP_JUMP,           /* to the address in `base`; NO_REGISTER if that is in memory */
    OP_STOP,           /* what follows is not reached from here, or cannot be followed */
    OP_RESUME,         /* a return from an exception */
    OP_SET_TASK_STACK, /* a Cortex-M's write to PSP */
};

enum {
    /* ARM's condition codes are 0 to 13. Flipping bit 0 gives the opposite. */
    ALWAYS = 14,
    SOMETIMES = 16,
};

struct instruction {
    uint8_t operation;
    uint8_t size; /* 0 if the code ends first */
    uint8_t condition;
    uint8_t if_then; /* the state that Thumb's IT instruction starts; else 0 */
    uint8_t target, base;
    uint8_t moved_count;
    uint8_t moved[16]; /* by rising address, a word each */
    int64_t offset, writeback;
};

struct instruction decode_arm(struct cursor *code);
struct instruction decode_thumb(struct cursor *code);
struct instruction decode_aarch64(struct cursor *code);
struct instruction decode_riscv(struct cursor *code, unsigned word_size);

struct instruction decode_at(const struct code_site *site, bool is_thumb, uint64_t address);
/* For a sweep through an image. The size is 0 if the site is data, or is in no function. */
struct instruction instruction_at(const struct code_site *site, struct extent *function);
bool site_is_thumb(const struct code_site *site);

static inline bool instruction_writes_pc(const struct abi *abi,
                                         const struct instruction *instruction)
{
    if (abi->arch != ARCH_ARM)
        return false;
    if (instruction->operation == OP_LOAD)
        return memchr(instruction->moved, ARM_PC, instruction->moved_count);
    return (instruction->operation == OP_ADD || instruction->operation == OP_CLOBBER) &&
           instruction->target == ARM_PC;
}

/* The rest is for the decoders. */

static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static inline int64_t sign_extend(uint32_t value, unsigned width)
{
    int64_t sign = (int64_t)1 << (width - 1);
    return (value ^ sign) - sign;
}

static inline struct instruction op_plain(enum operation operation)
{
    return (struct instruction){(uint8_t)operation, .condition = ALWAYS};
}

static inline struct instruction op_add(unsigned target, unsigned base, int64_t offset)
{
    return (struct instruction){OP_ADD, .condition = ALWAYS, .target = (uint8_t)target,
                                .base = (uint8_t)base, .offset = offset};
}

static inline struct instruction op_clobber(unsigned target)
{
    return (struct instruction){OP_CLOBBER, .condition = ALWAYS, .target = (uint8_t)target};
}

static inline struct instruction op_branch(unsigned condition, int64_t offset)
{
    return (struct instruction){OP_BRANCH, .condition = (uint8_t)condition, .offset = offset};
}

static inline struct instruction op_call(int64_t offset)
{
    return (struct instruction){OP_CALL, .condition = ALWAYS, .offset = offset};
}

static inline struct instruction op_jump(unsigned base)
{
    return (struct instruction){OP_JUMP, .condition = ALWAYS, .base = (uint8_t)base};
}

/* Either register may be NO_REGISTER. */
static inline struct instruction op_move(bool is_load, unsigned first, unsigned second,
                                         unsigned base, int64_t offset, int64_t writeback)
{
    return (struct instruction){is_load ? OP_LOAD : OP_STORE,
                                .condition = ALWAYS,
                                .base = (uint8_t)base,
                                .moved_count = second == NO_REGISTER ? 1 : 2,
                                .moved = {(uint8_t)first, (uint8_t)second},
                                .offset = offset,
                                .writeback = writeback};
}

#endif
