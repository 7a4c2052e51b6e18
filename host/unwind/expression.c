/* The part of DWARF's expression language that call-frame information may use. */
#include "unwind/walk.h"

#include <dwarf.h>

enum {
    MAX_VALUES = 32,
    MAX_STEPS = 256, /* an expression can loop */
};

struct evaluation {
    struct walk *walk;
    struct cursor code;
    uint64_t values[MAX_VALUES];
    unsigned count;
    bool has_failed;
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->count < MAX_VALUES)
        state->values[state->count++] = abi_wrap(state->walk->abi, value);
    else
        state->has_failed = true;
}

static uint64_t peek(struct evaluation *state, unsigned depth)
{
    if (depth < state->count)
        return state->values[state->count - 1 - depth];
    state->has_failed = true;
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->count -= state->count > 0;
    return value;
}

static int64_t as_signed(const struct evaluation *state, uint64_t value)
{
    return state->walk->abi->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static void push_register(struct evaluation *state, uint64_t number)
{
    struct walk *walk = state->walk;
    uint64_t value = walk->pc;
    /* The expression for a PLT asks where in its stub the PC is. */
    bool is_pc = (walk->abi->arch == ARCH_X86_64 && number == 16) ||
                 (walk->abi->arch == ARCH_X86 && number == 8);
    if (!is_pc && (number >= REGISTER_COUNT || !walk_register(walk, (unsigned)number, &value)))
        state->has_failed = true;
    push(state, value + (uint64_t)cursor_sleb128(&state->code));
}

static uint64_t combine(struct evaluation *state, uint8_t opcode, uint64_t left, uint64_t right)
{
    int64_t order = COMPARE(as_signed(state, left), as_signed(state, right));
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(state, left) >> MIN(right, 63));
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_lt:
        return order < 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_ge:
        return order >= 0;
    default:
        state->has_failed = true;
        return 0;
    }
}

/* Returns false for an opcode that is no constant. */
static bool read_constant(struct evaluation *state, uint8_t opcode, uint64_t *value)
{
    struct cursor *code = &state->code;
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        *value = (uint64_t)opcode - DW_OP_lit0;
    } else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
        *value = cursor_leb128(code, opcode == DW_OP_consts);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned size = 1U << (opcode - DW_OP_const1u) / 2;
        uint64_t sign = (opcode - DW_OP_const1u) % 2 ? 1ULL << (8 * size - 1) : 0;
        *value = size == 1   ? cursor_u8(code)
                 : size == 2 ? cursor_u16(code)
                             : cursor_word(code, size);
        *value = (*value ^ sign) - sign;
    } else {
        return false;
    }
    return true;
}

static void run_one(struct evaluation *state, uint8_t opcode)
{
    uint64_t value = 0;
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_bregx:
        push_register(state, cursor_uleb128(&state->code));
        break;
    case DW_OP_deref:
        state->has_failed |= !walk_read(state->walk, pop(state), &value);
        push(state, value);
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(state, peek(state, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        push(state, peek(state, cursor_u8(&state->code)));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_swap: {
        uint64_t top = pop(state);
        value = pop(state);
        push(state, top);
        push(state, value);
        break;
    }
    case DW_OP_neg:
        push(state, -pop(state));
        break;
    case DW_OP_not:
        push(state, ~pop(state));
        break;
    case DW_OP_plus_uconst:
        push(state, pop(state) + cursor_uleb128(&state->code));
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        value = (uint64_t)(int16_t)cursor_u16(&state->code);
        if (opcode == DW_OP_skip || pop(state))
            cursor_seek(&state->code, state->code.offset + value);
        break;
    default:
        if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
            push_register(state, (uint64_t)opcode - DW_OP_breg0);
        } else if (read_constant(state, opcode, &value)) {
            push(state, value);
        } else {
            value = pop(state);
            push(state, combine(state, opcode, pop(state), value));
        }
    }
}

bool walk_evaluate(struct walk *walk, struct bytes expression, const uint64_t *cfa_or_null,
                   uint64_t *result)
{
    struct evaluation state = {
        walk, {expression.data, expression.size, .swaps = walk->swaps}, {0}, 0, false};
    if (cfa_or_null)
        push(&state, *cfa_or_null);
    for (unsigned step = 0; step < MAX_STEPS && cursor_left(&state.code) && !state.has_failed;
         step++)
        run_one(&state, cursor_u8(&state.code));
    *result = pop(&state);
    return !state.has_failed && !state.code.overran && !cursor_left(&state.code);
}
