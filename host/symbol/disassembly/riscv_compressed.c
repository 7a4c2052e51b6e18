#include "symbol/disassembly/riscv.h"

#define BITS(high, low, to) riscv_bits(half, high, low, to)
/* Bit 12 is always the sign. */
#define SIGN_FROM(bit) (half >> 12 & 1 ? UINT32_MAX << (bit) : 0)

enum {
    ZERO,
    RA,
    SP
};

static uint32_t i_type(uint32_t opcode, uint32_t function, uint32_t to, uint32_t from,
                       uint32_t immediate)
{
    return immediate << 20 | from << 15 | function << 12 | to << 7 | opcode;
}

static uint32_t s_type(uint32_t opcode, uint32_t function, uint32_t base, uint32_t from,
                       uint32_t offset)
{
    return i_type(opcode, function, offset & 31, base, (offset & ~31U) | from);
}

/* `kind` is the low two bits of funct3: a double, a word, and a float or a doubleword. */
static uint32_t transfer(uint32_t half, bool is_64_bit, uint32_t base, uint32_t data,
                         uint32_t word_offset, uint32_t double_offset)
{
    uint32_t kind = BITS(14, 13, 0);
    bool is_double = kind == 1 || (kind == 3 && is_64_bit);
    bool is_float = kind == 1 || (kind == 3 && !is_64_bit);
    uint32_t offset = is_double ? double_offset : word_offset;
    if (half >> 15)
        return s_type(is_float ? OP_STORE_FLOAT : OP_STORE, 2U + is_double, base, data, offset);
    if (!is_float && data == ZERO)
        return 0;
    return i_type(is_float ? OP_LOAD_FLOAT : OP_LOAD, 2U + is_double, data, base, offset);
}

static uint32_t expand_quadrant_0(uint32_t half, bool is_64_bit)
{
    uint32_t data = 8 + BITS(4, 2, 0);
    if (BITS(14, 13, 0))
        return transfer(half, is_64_bit, 8 + BITS(9, 7, 0), data,
                        BITS(12, 10, 3) | BITS(6, 6, 2) | BITS(5, 5, 6),
                        BITS(12, 10, 3) | BITS(6, 5, 6));
    uint32_t offset = BITS(12, 11, 4) | BITS(10, 7, 6) | BITS(6, 6, 2) | BITS(5, 5, 3);
    return offset && !(half >> 15) ? i_type(OP_IMMEDIATE, 0, data, SP, offset) : 0;
}

static uint32_t expand_jump(uint32_t half, uint32_t link)
{
    uint32_t offset = SIGN_FROM(11) | BITS(11, 11, 4) | BITS(10, 9, 8) | BITS(8, 8, 10) |
                      BITS(7, 7, 6) | BITS(6, 6, 7) | BITS(5, 3, 1) | BITS(2, 2, 5);
    return riscv_bits(offset, 20, 20, 31) | riscv_bits(offset, 10, 1, 21) |
           riscv_bits(offset, 11, 11, 20) | riscv_bits(offset, 19, 12, 12) | link << 7 | OP_JAL;
}

static uint32_t expand_branch(uint32_t half)
{
    uint32_t offset =
        SIGN_FROM(8) | BITS(11, 10, 3) | BITS(6, 5, 6) | BITS(4, 3, 1) | BITS(2, 2, 5);
    /* A branch is laid out as a store is, with bit 11 in the place of bit 0. */
    return s_type(OP_BRANCH, BITS(13, 13, 0), 8 + BITS(9, 7, 0), ZERO, offset | BITS(12, 12, 0));
}

static uint32_t expand_arithmetic(uint32_t half, bool is_64_bit)
{
    enum {
        ALTERNATE = 0x400
    };
    uint32_t target = 8 + BITS(9, 7, 0);
    uint32_t kind = BITS(11, 10, 0);
    if (kind < 2)
        return i_type(OP_IMMEDIATE, 5, target, target,
                      kind * ALTERNATE | BITS(12, 12, 5) | BITS(6, 2, 0));
    if (kind == 2)
        return i_type(OP_IMMEDIATE, 7, target, target, SIGN_FROM(5) | BITS(6, 2, 0));
    static const uint8_t functions[] = {0, 4, 6, 7}; /* sub, xor, or, and */
    uint32_t operation = BITS(6, 5, 0);
    uint32_t second = (operation ? 0 : ALTERNATE) | (8 + BITS(4, 2, 0));
    if (!BITS(12, 12, 0))
        return i_type(OP_REGISTER, functions[operation], target, target, second);
    return is_64_bit && operation < 2 ? i_type(OP_REGISTER_32, 0, target, target, second) : 0;
}

static uint32_t expand_quadrant_1(uint32_t half, bool is_64_bit)
{
    uint32_t target = BITS(11, 7, 0);
    uint32_t immediate = SIGN_FROM(5) | BITS(6, 2, 0);
    switch (half >> 13) {
    case 0:
        return i_type(OP_IMMEDIATE, 0, target, target, immediate);
    case 1:
        if (!is_64_bit)
            return expand_jump(half, RA);
        return target ? i_type(OP_IMMEDIATE_32, 0, target, target, immediate) : 0;
    case 2:
        return i_type(OP_IMMEDIATE, 0, target, ZERO, immediate);
    case 3:
        if (!immediate)
            return 0;
        if (target != SP)
            return immediate << 12 | target << 7 | OP_LUI;
        return i_type(OP_IMMEDIATE, 0, SP, SP,
                      SIGN_FROM(9) | BITS(6, 6, 4) | BITS(5, 5, 6) | BITS(4, 3, 7) | BITS(2, 2, 5));
    case 4:
        return expand_arithmetic(half, is_64_bit);
    case 5:
        return expand_jump(half, ZERO);
    default:
        return expand_branch(half);
    }
}

static uint32_t expand_quadrant_2(uint32_t half, bool is_64_bit)
{
    uint32_t first = BITS(11, 7, 0);
    uint32_t second = BITS(6, 2, 0);
    uint32_t function = half >> 13;
    if (function == 0)
        return i_type(OP_IMMEDIATE, 1, first, first, BITS(12, 12, 5) | second);
    if (function < 4)
        return transfer(half, is_64_bit, SP, first, BITS(12, 12, 5) | BITS(6, 4, 2) | BITS(3, 2, 6),
                        BITS(12, 12, 5) | BITS(6, 5, 3) | BITS(4, 2, 6));
    if (function > 4)
        return transfer(half, is_64_bit, SP, second, BITS(12, 9, 2) | BITS(8, 7, 6),
                        BITS(12, 10, 3) | BITS(9, 7, 6));
    bool adds_or_links = BITS(12, 12, 0);
    if (second && adds_or_links)
        return i_type(OP_REGISTER, 0, first, first, second);
    if (second)
        return i_type(OP_IMMEDIATE, 0, first, second, 0); /* as mv */
    if (first)
        return i_type(OP_JALR, 0, adds_or_links ? RA : ZERO, first, 0);
    return adds_or_links ? i_type(OP_SYSTEM, 0, ZERO, ZERO, 1) : 0;
}

uint32_t riscv_expand(uint32_t half, bool is_64_bit)
{
    if ((half & 3) == 0)
        return expand_quadrant_0(half, is_64_bit);
    return (half & 3) == 1 ? expand_quadrant_1(half, is_64_bit)
                           : expand_quadrant_2(half, is_64_bit);
}
