/* RV32 and RV64 with compressed instructions, by the unprivileged specification. */
#include "unwind/instruction.h"

enum {
    LINK = 1,
    SP = 2,
};

static unsigned general(unsigned number)
{
    return number ? number : NO_REGISTER;
}

/* A link in another register than ra is that of a helper that builds the caller's frame. */
static struct instruction link_or(struct instruction jump, unsigned link, int64_t offset)
{
    return !link ? jump : link == LINK ? op_call(offset) : op_plain(OP_STOP);
}

static struct instruction full_size(uint32_t word, unsigned word_size)
{
    unsigned target = bits(word, 11, 7);
    unsigned base = general(bits(word, 19, 15));
    unsigned width = bits(word, 14, 12);
    bool moves_word = width == (word_size == 8 ? 3 : 2);
    int64_t constant = sign_extend(bits(word, 31, 20), 12);
    switch (word & 0x7f) {
    case 0x03:
        return moves_word ? op_move(true, general(target), NO_REGISTER, base, constant, 0)
                          : op_clobber(general(target));
    case 0x23:
        return op_move(false, moves_word ? general(bits(word, 24, 20)) : NO_REGISTER, NO_REGISTER,
                       base, sign_extend(bits(word, 31, 25) << 5 | target, 12), 0);
    case 0x13:
        return width == 0 ? op_add(general(target), base, constant) : op_clobber(general(target));
    case 0x17:
    case 0x1b:
    case 0x33:
    case 0x37:
    case 0x3b:
        return op_clobber(general(target));
    case 0x63:
        return op_branch(SOMETIMES,
                         sign_extend(bits(word, 31, 31) << 12 | bits(word, 7, 7) << 11 |
                                         bits(word, 30, 25) << 5 | bits(word, 11, 8) << 1,
                                     13));
    case 0x67:
        return link_or(op_jump(constant ? NO_REGISTER : base), target, 0);
    case 0x6f:
        constant = sign_extend(bits(word, 31, 31) << 20 | bits(word, 19, 12) << 12 |
                                   bits(word, 20, 20) << 11 | bits(word, 30, 21) << 1,
                               21);
        return link_or(op_branch(ALWAYS, constant), target, constant);
    case 0x73:
        if (word == 0x10200073 || word == 0x30200073) /* sret and mret */
            return op_plain(OP_RESUME);
        return op_plain(word == 0x00100073 ? OP_STOP : OP_OTHER); /* ebreak */
    default:
        return op_plain(OP_OTHER);
    }
}

static struct instruction first_quadrant(uint32_t half, unsigned word_size)
{
    unsigned target = general(bits(half, 11, 7));
    uint32_t sign = bits(half, 12, 12);
    int64_t jump =
        sign_extend(sign << 11 | bits(half, 8, 8) << 10 | bits(half, 10, 9) << 8 |
                        bits(half, 6, 6) << 7 | bits(half, 7, 7) << 6 | bits(half, 2, 2) << 5 |
                        bits(half, 11, 11) << 4 | bits(half, 5, 3) << 1,
                    12);
    switch (half >> 13) {
    case 0:
        return op_add(target, target, sign_extend(sign << 5 | bits(half, 6, 2), 6));
    case 1:
        return word_size == 4 ? op_call(jump) : op_clobber(target);
    case 2:
        return op_clobber(target);
    case 3:
        if (target != SP)
            return op_clobber(target);
        return op_add(SP, SP,
                      sign_extend(sign << 9 | bits(half, 4, 3) << 7 | bits(half, 5, 5) << 6 |
                                      bits(half, 2, 2) << 5 | bits(half, 6, 6) << 4,
                                  10));
    case 4:
        return op_clobber(8 + bits(half, 9, 7));
    case 5:
        return op_branch(ALWAYS, jump);
    default:
        return op_branch(SOMETIMES,
                         sign_extend(sign << 8 | bits(half, 6, 5) << 6 | bits(half, 2, 2) << 5 |
                                         bits(half, 11, 10) << 3 | bits(half, 4, 3) << 1,
                                     9));
    }
}

static struct instruction second_quadrant(uint32_t half, unsigned word_size)
{
    unsigned target = general(bits(half, 11, 7));
    unsigned source = general(bits(half, 6, 2));
    unsigned kind = half >> 13;
    bool is_wide = word_size == 8;
    if (kind == (is_wide ? 3 : 2))
        return op_move(true, target, NO_REGISTER, SP,
                       bits(half, 12, 12) << 5 |
                           (is_wide ? bits(half, 4, 2) << 6 | bits(half, 6, 5) << 3
                                    : bits(half, 3, 2) << 6 | bits(half, 6, 4) << 2),
                       0);
    if (kind == (is_wide ? 7 : 6))
        return op_move(false, source, NO_REGISTER, SP,
                       is_wide ? bits(half, 9, 7) << 6 | bits(half, 12, 10) << 3
                               : bits(half, 8, 7) << 6 | bits(half, 12, 9) << 2,
                       0);
    if (kind != 4)
        return kind == 0 || kind == 2 ? op_clobber(target) : op_plain(OP_OTHER);
    if (source != NO_REGISTER)
        return bits(half, 12, 12) ? op_clobber(target) : op_add(target, source, 0);
    if (!bits(half, 12, 12))
        return op_jump(target);
    return target == NO_REGISTER ? op_plain(OP_STOP) : op_call(0);
}

struct instruction decode_riscv(struct cursor *code, unsigned word_size)
{
    uint32_t half = cursor_u16(code);
    struct instruction result;
    if (half % 4 == 3)
        result = full_size((uint32_t)cursor_u16(code) << 16 | half, word_size);
    else if (half % 4 == 2)
        result = second_quadrant(half, word_size);
    else if (half % 4 == 1)
        result = first_quadrant(half, word_size);
    else if (!half)
        result = op_plain(OP_STOP);
    else /* c.addi4spn and the loads write a register */
        result = half >> 13 == 0 || half >> 13 == 2 || (half >> 13 == 3 && word_size == 8)
                     ? op_clobber(8 + bits(half, 4, 2))
                     : op_plain(OP_OTHER);
    result.size = code->overran ? 0 : half % 4 == 3 ? 4 : 2;
    return result;
}
