/* RV32 and RV64 with compressed instructions, by the unprivileged specification. */
#include "symbol/disassembly/riscv_compressed.h"
#include "unwind/instruction.h"

enum {
    LINK = 1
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

struct instruction decode_riscv(struct cursor *code, unsigned word_size)
{
    uint32_t half = cursor_u16(code);
    bool is_compressed = half % 4 != 3;
    uint32_t word = is_compressed ? riscv_expand(half, word_size == 8)
                                  : (uint32_t)cursor_u16(code) << 16 | half;
    /* Zeros are defined to be illegal. Other reserved forms may belong to a later extension. */
    struct instruction result = half ? full_size(word, word_size) : op_plain(OP_STOP);
    result.size = code->overran ? 0 : is_compressed ? 2 : 4;
    return result;
}
