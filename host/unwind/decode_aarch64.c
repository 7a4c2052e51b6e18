/* A64, by the encoding tables of the Armv8-A architecture manual. */
#include "unwind/instruction.h"

enum {
    LINK = 30,
    SP_OR_ZERO = 31,
};

/* In most fields, 31 means the zero register. */
static unsigned general(unsigned number)
{
    return number == SP_OR_ZERO ? NO_REGISTER : number;
}

/* `mode` is 1 for post-indexing, and 3 for pre-indexing. */
static struct instruction move(uint32_t word, unsigned first, unsigned second, int64_t distance,
                               unsigned mode)
{
    return op_move(bits(word, 22, 22), general(first), general(second), bits(word, 9, 5),
                   mode == 1 ? 0 : distance, mode & 1 ? distance : 0);
}

static struct instruction load_or_store(uint32_t word)
{
    bool is_vector = bits(word, 26, 26);
    unsigned size = bits(word, 31, 30);
    if (bits(word, 29, 27) == 5) { /* pairs */
        bool is_wide = !is_vector && size == 2;
        int64_t distance =
            sign_extend(bits(word, 21, 15), 7) * (4 << (is_vector ? size : size >> 1));
        return move(word, is_wide ? bits(word, 4, 0) : SP_OR_ZERO,
                    is_wide ? bits(word, 14, 10) : SP_OR_ZERO, distance, bits(word, 24, 23));
    }
    unsigned moved = !is_vector && size == 3 && !bits(word, 23, 23) ? bits(word, 4, 0) : SP_OR_ZERO;
    if ((word & 0x3b000000) == 0x39000000)
        return move(word, moved, SP_OR_ZERO, 8 * (int64_t)bits(word, 21, 10), 0);
    if ((word & 0x3b200000) == 0x38000000)
        return move(word, moved, SP_OR_ZERO, sign_extend(bits(word, 20, 12), 9),
                    bits(word, 11, 10));
    return op_plain(OP_OTHER);
}

static struct instruction branch(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) {
        int64_t offset = 4 * sign_extend(bits(word, 25, 0), 26);
        return word >> 31 ? op_call(offset) : op_branch(ALWAYS, offset);
    }
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
        return op_branch(SOMETIMES, 4 * sign_extend(bits(word, 23, 5), 19));
    if ((word & 0x7e000000) == 0x36000000)
        return op_branch(SOMETIMES, 4 * sign_extend(bits(word, 18, 5), 14));
    if ((word & 0xfe000000) == 0xd6000000) {
        unsigned kind = bits(word, 23, 21);
        if (kind == 1)
            return op_call(0);
        if (kind == 2 && bits(word, 11, 11)) /* retaa and retab */
            return op_jump(LINK);
        if (kind == 4 && !bits(word, 24, 24)) /* eret */
            return op_plain(OP_RESUME);
        return kind == 0 || kind == 2 ? op_jump(general(bits(word, 9, 5))) : op_plain(OP_STOP);
    }
    return op_plain((word & 0xffe0001f) == 0xd4200000 ? OP_STOP : OP_OTHER); /* brk */
}

static struct instruction operation(uint32_t word)
{
    unsigned target = bits(word, 4, 0);
    if ((word & 0xbf800000) == 0x91000000) { /* add and sub, which may name sp */
        int64_t constant = (int64_t)bits(word, 21, 10) << 12 * bits(word, 22, 22);
        return op_add(target, bits(word, 9, 5), bits(word, 30, 30) ? -constant : constant);
    }
    if ((word & 0xffe0ffe0) == 0xaa0003e0)
        return op_add(general(target), general(bits(word, 20, 16)), 0);
    if ((word & 0x3f200000) == 0x0b200000 || (word & 0x7f800000) == 0x12000000 ||
        (word & 0xffe0f800) == 0x04205000) /* add of a register, and, addvl: these may write sp */
        return op_clobber(target);
    if (bits(word, 28, 26) == 5)
        return branch(word);
    if ((word & 0x0a000000) == 0x08000000)
        return load_or_store(word);
    if (bits(word, 28, 26) == 4 || bits(word, 27, 25) == 5)
        return op_clobber(general(target));
    return op_plain(word >> 16 ? OP_OTHER : OP_STOP); /* udf */
}

struct instruction decode_aarch64(struct cursor *code)
{
    struct instruction result = operation(cursor_u32(code));
    result.size = code->overran ? 0 : 4;
    return result;
}
