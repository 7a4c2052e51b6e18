/* ARM and Thumb, by the encoding tables of the ARMv7 and ARMv8-M architecture manuals. */
#include "unwind/instruction.h"

static bool bit(uint32_t word, unsigned number)
{
    return word >> number & 1;
}

static uint32_t rotated(uint32_t value, unsigned count)
{
    return value >> count | value << (-count & 31);
}

static struct instruction move_multiple(bool is_load, unsigned list, unsigned base, bool goes_up,
                                        bool steps_first, bool writes_back)
{
    struct instruction result = op_move(is_load, 0, 0, base, 0, 0);
    result.moved_count = 0;
    for (uint8_t number = 0; number < 16; number++) {
        if (bit(list, number))
            result.moved[result.moved_count++] = number;
    }
    int64_t size = 4 * (int64_t)result.moved_count;
    result.offset = (goes_up ? 0 : -size) + (goes_up == steps_first ? 4 : 0);
    result.writeback = !writes_back ? 0 : goes_up ? size : -size;
    return result;
}

static struct instruction move_indexed(bool is_load, unsigned first, unsigned second, unsigned base,
                                       int64_t distance, bool steps_first, bool writes_back)
{
    return op_move(is_load, first, second, base, steps_first ? distance : 0,
                   writes_back ? distance : 0);
}

/* Loads and stores of floating-point registers look the same in both instruction sets. */
static struct instruction coprocessor_move(uint32_t word)
{
    unsigned base = bits(word, 19, 16);
    int64_t size = 4 * (int64_t)bits(word, 7, 0);
    return bit(word, 21) ? op_add(base, base, bit(word, 23) ? size : -size) : op_plain(OP_OTHER);
}

static struct instruction arm_data_processing(uint32_t word)
{
    enum {
        SUB = 2,
        ADD = 4,
        MOV = 13
    };
    unsigned opcode = bits(word, 24, 21);
    unsigned target = bits(word, 15, 12);
    bool is_immediate = bit(word, 25);
    if (opcode >= 8 && opcode < 12) /* comparisons, movw, movt and status registers */
        return (word & 0x0fb00000) == 0x03000000 ? op_clobber(target) : op_plain(OP_OTHER);
    if (target == ARM_PC && bit(word, 20))
        return op_plain(OP_RESUME);
    if (!is_immediate && opcode == MOV && !bits(word, 11, 4))
        return op_add(target, bits(word, 3, 0), 0);
    int64_t constant = rotated(bits(word, 7, 0), 2 * bits(word, 11, 8));
    if (is_immediate && (opcode == ADD || opcode == SUB))
        return op_add(target, bits(word, 19, 16), opcode == ADD ? constant : -constant);
    return op_clobber(target);
}

static struct instruction arm_operation(uint32_t word)
{
    unsigned base = bits(word, 19, 16);
    unsigned target = bits(word, 15, 12);
    bool steps_first = bit(word, 24);
    bool writes_back = !steps_first || bit(word, 21);
    int64_t sign = bit(word, 23) ? 1 : -1;

    if ((word & 0x0fffffd0) == 0x012fff10)
        return bit(word, 5) ? op_call(0) : op_jump(bits(word, 3, 0));
    if ((word & 0x0e5000d0) == 0x004000d0) /* ldrd and strd */
        return move_indexed(!bit(word, 5), target, target + 1, base,
                            sign * (bits(word, 11, 8) << 4 | bits(word, 3, 0)), steps_first,
                            writes_back);
    if ((word & 0x0e000090) == 0x00000090) /* multiplications and halfwords */
        return op_plain(OP_OTHER);
    if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
        return op_plain(OP_STOP);

    switch (bits(word, 27, 25)) {
    case 0:
    case 1:
        return arm_data_processing(word);
    case 2:
        return move_indexed(bit(word, 20), bit(word, 22) ? NO_REGISTER : target, NO_REGISTER, base,
                            sign * bits(word, 11, 0), steps_first, writes_back);
    case 3:
        return bit(word, 20) && !bit(word, 4) ? op_clobber(target) : op_plain(OP_OTHER);
    case 4:
        if (bit(word, 22) && bit(word, 20) && bit(word, ARM_PC))
            return op_plain(OP_RESUME);
        return move_multiple(bit(word, 20), bits(word, 15, 0), base, bit(word, 23), steps_first,
                             bit(word, 21));
    case 5: {
        int64_t offset = 8 + 4 * sign_extend(bits(word, 23, 0), 24);
        return bit(word, 24) ? op_call(offset) : op_branch(ALWAYS, offset);
    }
    case 6:
        return coprocessor_move(word);
    default:
        return op_plain(OP_OTHER);
    }
}

struct instruction decode_arm(struct cursor *code)
{
    uint32_t word = cursor_u32(code);
    struct instruction result;
    if (bits(word, 31, 28) != 15) {
        result = arm_operation(word);
        result.condition = (uint8_t)bits(word, 31, 28);
    } else if (bits(word, 27, 25) == 5) { /* blx */
        result = op_call(8 + 4 * sign_extend(bits(word, 23, 0), 24) + 2 * bits(word, 24, 24));
    } else if (bits(word, 27, 25) == 4 && bit(word, 20)) { /* rfe */
        result = op_plain(OP_RESUME);
    } else { /* srs and cps change stacks */
        result = op_plain(bits(word, 27, 25) == 4 || (word & 0x0ff30020) == 0x01020000 ? OP_STOP
                                                                                       : OP_OTHER);
    }
    result.size = code->overran ? 0 : 4;
    return result;
}

static struct instruction thumb_miscellaneous(uint32_t half)
{
    if (bits(half, 11, 8) == 0)
        return op_add(ARM_SP, ARM_SP, (bit(half, 7) ? -4 : 4) * (int64_t)bits(half, 6, 0));
    if ((half & 0x0500) == 0x0100) /* cbz and cbnz */
        return op_branch(SOMETIMES, 4 + (bits(half, 9, 9) << 6 | bits(half, 7, 3) << 1));
    if (bits(half, 11, 9) == 2)
        return move_multiple(false, bits(half, 7, 0) | bits(half, 8, 8) << ARM_LR, ARM_SP, false,
                             true, true);
    if (bits(half, 11, 9) == 6)
        return move_multiple(true, bits(half, 7, 0) | bits(half, 8, 8) << ARM_PC, ARM_SP, true,
                             false, true);
    struct instruction result = op_plain(OP_OTHER);
    if (bits(half, 11, 8) == 15 && bits(half, 3, 0))
        result.if_then = (uint8_t)half;
    return result;
}

static struct instruction thumb_narrow(uint32_t half)
{
    unsigned low = bits(half, 10, 8);
    unsigned any = bits(half, 7, 7) << 3 | bits(half, 2, 0);
    int64_t byte = bits(half, 7, 0);
    switch (half >> 11) {
    case 0x03:
        if (!bit(half, 10))
            return op_clobber(bits(half, 2, 0));
        return op_add(bits(half, 2, 0), bits(half, 5, 3),
                      (bit(half, 9) ? -1 : 1) * (int64_t)bits(half, 8, 6));
    case 0x04: /* movs, and ldr from a literal */
    case 0x09:
        return op_clobber(low);
    case 0x06:
    case 0x07:
        return op_add(low, low, bit(half, 11) ? -byte : byte);
    case 0x08:
        if (low == 7)
            return bit(half, 7) ? op_call(0) : op_jump(bits(half, 6, 3));
        if (low == 6)
            return op_add(any, bits(half, 6, 3), 0);
        return low == 4 ? op_clobber(any) : op_plain(OP_OTHER);
    case 0x0d:
        return op_clobber(bits(half, 2, 0));
    case 0x12:
    case 0x13:
        return op_move(bit(half, 11), low, NO_REGISTER, ARM_SP, 4 * byte, 0);
    case 0x15:
        return op_add(low, ARM_SP, 4 * byte);
    case 0x16:
    case 0x17:
        return thumb_miscellaneous(half);
    case 0x18:
    case 0x19:
        return move_multiple(bit(half, 11), bits(half, 7, 0), low, true, false,
                             !bit(half, 11) || !bit(half, low));
    case 0x1a:
    case 0x1b:
        if (bits(half, 11, 8) >= ALWAYS) /* udf and svc */
            return op_plain(bit(half, 8) ? OP_OTHER : OP_STOP);
        return op_branch(bits(half, 11, 8), 4 + 2 * sign_extend(bits(half, 7, 0), 8));
    case 0x1c:
        return op_branch(ALWAYS, 4 + 2 * sign_extend(bits(half, 10, 0), 11));
    default:
        return op_plain(OP_OTHER);
    }
}

static struct instruction thumb_branch(uint32_t word)
{
    uint32_t sign = bits(word, 26, 26);
    uint32_t j1 = bits(word, 13, 13);
    uint32_t j2 = bits(word, 11, 11);
    if (bit(word, 14) || bit(word, 12)) {
        uint32_t far = sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
                       bits(word, 25, 16) << 11 | bits(word, 10, 0);
        int64_t offset = 4 + 2 * sign_extend(far, 24);
        return bit(word, 14) ? op_call(offset) : op_branch(ALWAYS, offset);
    }
    if (bits(word, 25, 22) < ALWAYS) {
        uint32_t near =
            sign << 19 | j2 << 18 | j1 << 17 | bits(word, 21, 16) << 11 | bits(word, 10, 0);
        return op_branch(bits(word, 25, 22), 4 + 2 * sign_extend(near, 20));
    }
    if ((word & 0xffffff00) == 0xf3de8f00)
        return op_plain(OP_RESUME);
    if ((word & 0xfff0ffff) == 0xf3808809)
        return op_plain(OP_SET_TASK_STACK);
    /* udf, and a write to MSP or CONTROL */
    bool stops = (word & 0xfff0f000) == 0xf7f0a000 || (word & 0xfff0ffff) == 0xf3808808 ||
                 (word & 0xfff0ffff) == 0xf3808814;
    return op_plain(stops ? OP_STOP : OP_OTHER);
}

static struct instruction thumb_immediate(uint32_t word)
{
    unsigned target = bits(word, 11, 8);
    uint32_t constant = bits(word, 26, 26) << 11 | bits(word, 14, 12) << 8 | bits(word, 7, 0);
    bool is_plain = bit(word, 25);
    bool adds = is_plain ? bits(word, 24, 20) == 0x00 : bits(word, 24, 21) == 8;
    bool subtracts = is_plain ? bits(word, 24, 20) == 0x0a : bits(word, 24, 21) == 13;
    if (target == ARM_PC) /* a comparison */
        return op_plain(OP_OTHER);
    if (!is_plain && constant >> 10)
        constant = rotated(0x80 | bits(constant, 6, 0), constant >> 7);
    else if (!is_plain && constant >> 8) /* a repeated byte, which is no frame's size */
        return op_clobber(target);
    if (adds || subtracts)
        return op_add(target, bits(word, 19, 16), adds ? constant : -(int64_t)constant);
    return op_clobber(target);
}

static struct instruction thumb_single_move(uint32_t word)
{
    unsigned base = bits(word, 19, 16);
    bool is_load = bit(word, 20);
    unsigned moved = bits(word, 22, 21) == 2 ? bits(word, 15, 12) : NO_REGISTER;
    if (bit(word, 23) || base == ARM_PC)
        return op_move(is_load, moved, NO_REGISTER, base, bits(word, 11, 0), 0);
    if (bit(word, 11))
        return move_indexed(is_load, moved, NO_REGISTER, base,
                            (bit(word, 9) ? 1 : -1) * (int64_t)bits(word, 7, 0), bit(word, 10),
                            bit(word, 8));
    return is_load ? op_clobber(moved) : op_plain(OP_OTHER);
}

/* The first halfword is the upper half of `word`. */
static struct instruction thumb_wide(uint32_t word)
{
    unsigned base = bits(word, 19, 16);
    unsigned target = bits(word, 11, 8);
    if ((word & 0xfe400000) == 0xe8000000) {
        if (bit(word, 24) == bit(word, 23)) /* rfe and srs */
            return op_plain(bit(word, 20) ? OP_RESUME : OP_STOP);
        return move_multiple(bit(word, 20), bits(word, 15, 0), base, bit(word, 23), bit(word, 24),
                             bit(word, 21));
    }
    if ((word & 0xfff0ffe0) == 0xe8d0f000) /* tbb and tbh */
        return op_plain(OP_STOP);
    if ((word & 0xfe400000) == 0xe8400000 && (bit(word, 24) || bit(word, 21)))
        return move_indexed(bit(word, 20), bits(word, 15, 12), target, base,
                            (bit(word, 23) ? 4 : -4) * (int64_t)bits(word, 7, 0), bit(word, 24),
                            bit(word, 21));
    if ((word & 0xffef70f0) == 0xea4f0000)
        return op_add(target, bits(word, 3, 0), 0);
    if ((word & 0xfe000000) == 0xea000000 || (word & 0xff000000) == 0xfa000000)
        return target == ARM_PC ? op_plain(OP_OTHER) : op_clobber(target);
    if ((word & 0xee000000) == 0xec000000)
        return coprocessor_move(word);
    if ((word & 0xf8000000) == 0xf0000000)
        return bit(word, 15) ? thumb_branch(word) : thumb_immediate(word);
    if ((word & 0xff000000) == 0xf8000000)
        return thumb_single_move(word);
    return op_plain(OP_OTHER);
}

struct instruction decode_thumb(struct cursor *code)
{
    uint32_t first = cursor_u16(code);
    bool is_wide = first >> 11 >= 0x1d;
    struct instruction result =
        is_wide ? thumb_wide(first << 16 | cursor_u16(code)) : thumb_narrow(first);
    result.size = code->overran ? 0 : is_wide ? 4 : 2;
    return result;
}
