/*
 * Decoded from the encoding tables of the Arm architecture manual, since Capstone 4 does not know
 * the LSE atomics, on which contention most often shows.
 */
#include "access/instruction.h"

/* As a base, this is the stack pointer. Elsewhere it mostly reads as zero and ignores writes. */
enum {
    STACK_OR_ZERO = 31
};

static uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static uint64_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
    uint64_t sign = (uint64_t)1 << (high - low);
    return (bits(word, high, low) ^ sign) - sign;
}

static bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* The register in the five bits from `low`, where 31 is the zero register. */
static unsigned data_register(uint32_t word, unsigned low)
{
    unsigned number = bits(word, low + 4, low);
    return number == STACK_OR_ZERO ? NO_REGISTER : number;
}

static void clobber(struct instruction *instruction, uint32_t word, unsigned low)
{
    instruction->clobbers |= register_bit(data_register(word, low));
}

static void access_memory(struct instruction *instruction, uint32_t word, unsigned kind,
                          unsigned size, uint64_t offset)
{
    instruction->access = (uint8_t)kind;
    instruction->size = (uint8_t)size;
    instruction->has_operand = true;
    instruction->operand = formula_of(bits(word, 9, 5), offset);
}

static void write_back(struct instruction *instruction, bool is_after_access)
{
    instruction_assign(instruction, instruction->operand.base, instruction->operand);
    if (is_after_access)
        instruction->operand.offset = 0;
}

static bool extend_index(struct formula *formula, uint32_t word, unsigned shift)
{
    unsigned option = bits(word, 15, 13);
    formula->index = (uint8_t)data_register(word, 16);
    formula->scale = (uint64_t)1 << shift;
    formula->index_width = option == 2   ? INDEX_UNSIGNED_32
                           : option == 6 ? INDEX_SIGNED_32
                                         : INDEX_64;
    return option & 2; /* else a byte or a halfword */
}

/* LDADD, SWP and their kin, and LDAPR. */
static void decode_atomic(uint32_t word, struct instruction *instruction)
{
    bool only_loads = bits(word, 15, 12) == 12;
    access_memory(instruction, word,
                  only_loads ? ACCESS_READ : ACCESS_READ | ACCESS_WRITE | ACCESS_ATOMIC,
                  1U << bits(word, 31, 30), 0);
    clobber(instruction, word, 0);
}

/* LDR and STR in all their forms. */
static void decode_single(uint32_t word, struct instruction *instruction)
{
    bool is_vector = bits(word, 26, 26), is_scaled = bits(word, 24, 24);
    unsigned operation = bits(word, 23, 22), mode = bits(word, 11, 10);
    bool has_index = !is_scaled && bits(word, 21, 21);
    if (has_index && mode == 0) {
        decode_atomic(word, instruction);
        return;
    }
    unsigned shift = is_vector && operation & 2 ? 4 : bits(word, 31, 30);
    if (!is_vector && shift == 3 && operation == 2)
        return; /* a prefetch */
    bool loads = is_vector ? operation & 1 : operation != 0;
    uint64_t offset = is_scaled   ? (uint64_t)bits(word, 21, 10) << shift
                      : has_index ? 0
                                  : signed_bits(word, 20, 12);
    access_memory(instruction, word, loads ? ACCESS_READ : ACCESS_WRITE, 1U << shift, offset);
    if (has_index) {
        extend_index(&instruction->operand, word, bits(word, 12, 12) ? shift : 0);
        instruction->has_operand = mode == 2; /* else it authenticates its base */
        if (mode == 3)
            instruction->clobbers |= register_bit(instruction->operand.base);
    } else if (!is_scaled && mode & 1) {
        write_back(instruction, mode == 1);
    }
    if (!is_vector && loads)
        clobber(instruction, word, 0);
    if (!is_vector && shift == 3)
        instruction->moved = (uint8_t)data_register(word, 0);
}

static void decode_pair(uint32_t word, struct instruction *instruction)
{
    bool is_vector = bits(word, 26, 26), loads = bits(word, 22, 22);
    unsigned shift = 2 + (is_vector ? bits(word, 31, 30) : bits(word, 31, 31));
    unsigned mode = bits(word, 24, 23);
    access_memory(instruction, word, loads ? ACCESS_READ : ACCESS_WRITE, 2U << shift,
                  signed_bits(word, 21, 15) << shift);
    if (mode & 1)
        write_back(instruction, mode == 1);
    if (!is_vector && loads) {
        clobber(instruction, word, 0);
        clobber(instruction, word, 10);
    }
}

/* LDXR, STXR, LDAR, STLR, CAS, and their pair forms. */
static void decode_ordered(uint32_t word, struct instruction *instruction)
{
    bool is_exclusive = !bits(word, 23, 23), loads = bits(word, 22, 22),
         is_pair = bits(word, 21, 21);
    unsigned size = 1U << bits(word, 31, 30);
    if (is_pair && (!is_exclusive || size < 4)) {
        access_memory(instruction, word, ACCESS_READ | ACCESS_WRITE | ACCESS_ATOMIC,
                      is_exclusive ? size * 8 : size, 0);
        uint64_t compared = register_bit(data_register(word, 16));
        instruction->clobbers |= is_exclusive ? (compared * 3) & INT32_MAX : compared;
        return;
    }
    access_memory(instruction, word,
                  (loads ? ACCESS_READ : ACCESS_WRITE) | (is_exclusive ? ACCESS_ATOMIC : 0),
                  is_pair ? size * 2 : size, 0);
    if (loads || is_exclusive)
        clobber(instruction, word, loads ? 0 : 16);
    if (loads && is_pair)
        clobber(instruction, word, 10);
}

/* LD1 to LD4 and ST1 to ST4. The size is that of one lane or one vector, which is the least. */
static void decode_structure(uint32_t word, struct instruction *instruction)
{
    access_memory(instruction, word, bits(word, 22, 22) ? ACCESS_READ : ACCESS_WRITE,
                  bits(word, 24, 24) ? 1 : 8U << bits(word, 30, 30), 0);
    if (bits(word, 23, 23))
        instruction->clobbers |= register_bit(instruction->operand.base);
}

static void decode_memory(uint32_t word, struct instruction *instruction)
{
    if (matches(word, 0x38000000, 0x38000000)) {
        decode_single(word, instruction);
    } else if (matches(word, 0x38000000, 0x28000000)) {
        decode_pair(word, instruction);
    } else if (matches(word, 0x3f000000, 0x08000000)) {
        decode_ordered(word, instruction);
    } else if (matches(word, 0xbe000000, 0x0c000000)) {
        decode_structure(word, instruction);
    } else if (matches(word, 0x3f200c00, 0x19000000)) { /* LDAPUR and STLUR */
        access_memory(instruction, word, bits(word, 23, 22) ? ACCESS_READ : ACCESS_WRITE,
                      1U << bits(word, 31, 30), signed_bits(word, 20, 12));
        if (bits(word, 23, 22))
            clobber(instruction, word, 0);
    } else if (matches(word, 0x3b000000, 0x18000000)) { /* a literal, which nobody writes */
        clobber(instruction, word, 0);
    } else { /* memory tags, copies and later additions */
        instruction->clobbers = UINT32_MAX;
    }
}

static void assign_sized(struct instruction *instruction, uint32_t word, unsigned number,
                         struct formula value)
{
    if (!bits(word, 31, 31))
        value.mask &= UINT32_MAX;
    if (number != NO_REGISTER)
        instruction_assign(instruction, number, value);
}

/* ADD and SUB, whose forms that set no flags can write the stack pointer. */
static unsigned sum_register(uint32_t word)
{
    return bits(word, 29, 29) ? data_register(word, 0) : bits(word, 4, 0);
}

/* LSL, SXTW, SBFIZ and UBFIZ of a whole register or of its low word. */
static void decode_bitfield(uint32_t word, struct instruction *instruction)
{
    unsigned rotation = bits(word, 21, 16), last = bits(word, 15, 10);
    bool is_unsigned = bits(word, 30, 30);
    struct formula value = formula_of(NO_REGISTER, 0);
    value.index = (uint8_t)data_register(word, 5);
    value.scale = (uint64_t)1 << (-rotation & 63);
    if (last == 31 && (!rotation || rotation > 31))
        value.index_width = is_unsigned ? INDEX_UNSIGNED_32 : INDEX_SIGNED_32;
    else if (last + 1 != rotation)
        return;
    assign_sized(instruction, word, data_register(word, 0), value);
}

static void decode_immediate(uint32_t word, struct instruction *instruction)
{
    if (matches(word, 0x1f000000, 0x10000000)) { /* ADR and ADRP */
        uint64_t distance = signed_bits(word, 23, 5) << 2 | bits(word, 30, 29);
        uint64_t place = bits(word, 31, 31) ? (instruction->address & ~0xfffULL) + (distance << 12)
                                            : instruction->address + distance;
        assign_sized(instruction, UINT32_MAX, data_register(word, 0),
                     formula_of(LOAD_BIAS_REGISTER, place));
    } else if (matches(word, 0x1f800000, 0x11000000)) { /* ADD and SUB */
        uint64_t amount = (uint64_t)bits(word, 21, 10) << (12 * bits(word, 22, 22));
        assign_sized(instruction, word, sum_register(word),
                     formula_of(bits(word, 9, 5), bits(word, 30, 30) ? -amount : amount));
    } else if (matches(word, 0x7f800000, 0x52800000)) { /* MOVZ */
        uint64_t constant = (uint64_t)bits(word, 20, 5) << (16 * bits(word, 22, 21));
        assign_sized(instruction, word, data_register(word, 0), formula_of(NO_REGISTER, constant));
    } else if (matches(word, 0xbfc00000, 0x93400000)) {
        decode_bitfield(word, instruction);
    } else if (matches(word, 0x1f800000, 0x12000000) && bits(word, 30, 29) != 3) {
        instruction->clobbers |= register_bit(bits(word, 4, 0)); /* AND may align the stack */
    }
    clobber(instruction, word, 0);
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction)
{
    struct formula value = formula_of(data_register(word, 5), 0);
    uint64_t sign = bits(word, 30, 30) ? UINT64_MAX : 1;
    if (matches(word, 0x1fe00000, 0x1a400000))
        return;                                  /* CCMP has flags where others have Rd */
    if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* MOV */
        assign_sized(instruction, word, data_register(word, 0),
                     formula_of(data_register(word, 16), 0));
    } else if (matches(word, 0x1fe00000, 0x0b000000)) { /* ADD and SUB, shifted left */
        value.index = (uint8_t)data_register(word, 16);
        value.scale = sign << bits(word, 15, 10);
        assign_sized(instruction, word, data_register(word, 0), value);
    } else if (matches(word, 0x1fe00000, 0x0b200000)) { /* ADD and SUB, extended */
        value.base = (uint8_t)bits(word, 9, 5);
        instruction->clobbers |= register_bit(sum_register(word));
        bool is_wide = extend_index(&value, word, bits(word, 12, 10));
        value.scale *= sign;
        if (is_wide)
            assign_sized(instruction, word, sum_register(word), value);
    }
    clobber(instruction, word, 0);
}

static void branch(struct instruction *instruction, enum flow flow, uint64_t words)
{
    instruction->flow = (uint8_t)flow;
    instruction->target = instruction->address + words * 4;
}

static void decode_control(uint32_t word, struct instruction *instruction)
{
    if (matches(word, 0x7c000000, 0x14000000)) /* B and BL */
        branch(instruction, bits(word, 31, 31) ? FLOW_CALL : FLOW_JUMP, signed_bits(word, 25, 0));
    else if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
        branch(instruction, FLOW_BRANCH, signed_bits(word, 23, 5));
    else if (matches(word, 0x7e000000, 0x36000000)) /* TBZ and TBNZ */
        branch(instruction, FLOW_BRANCH, signed_bits(word, 18, 5));
    else if (matches(word, 0xfee00000, 0xd6200000) || matches(word, 0xffe0001f, 0xd4000001))
        instruction->flow = FLOW_CALL;              /* BLR and SVC */
    else if (matches(word, 0xffffffe0, 0xd53bd040)) /* MRS of TPIDR_EL0 */
        assign_sized(instruction, word, data_register(word, 0),
                     formula_of(THREAD_POINTER_REGISTER, 0));
    else if (matches(word, 0xffe00000, 0xd5200000))
        clobber(instruction, word, 0);
    else if (!matches(word, 0xffe00000, 0xd5000000)) /* all but hints, barriers and MSR */
        instruction->flow = FLOW_END;
}

/* Conversions to integers, and moves out of a lane. */
static bool moves_vector_to_general(uint32_t word)
{
    unsigned operation = bits(word, 18, 16);
    bool converts = matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000);
    return (converts && operation != 2 && operation != 3 && operation != 7) ||
           matches(word, 0xbfe0ec00, 0x0e002c00);
}

bool instruction_decode_aarch64(struct bytes code, struct instruction *instruction)
{
    struct cursor cursor = cursor_over(code.data, code.size, false);
    uint32_t word = cursor_u32(&cursor);
    unsigned group = bits(word, 28, 25);
    instruction->length = 4;
    instruction->is_no_op = word == 0xd503201f;
    if (group == 2) { /* SVE, whose addresses depend on the vector length */
        instruction->clobbers = register_bit(bits(word, 4, 0));
        if (bits(word, 31, 31))
            instruction->access = bits(word, 30, 29) == 3 ? ACCESS_WRITE : ACCESS_READ;
    } else if (matches(group, 14, 8)) {
        decode_immediate(word, instruction);
    } else if (matches(group, 14, 10)) {
        decode_control(word, instruction);
    } else if (matches(group, 5, 4)) {
        decode_memory(word, instruction);
    } else if (matches(group, 7, 5)) {
        decode_arithmetic(word, instruction);
    } else if (!matches(group, 7, 7)) {
        return false;
    } else if (moves_vector_to_general(word)) {
        clobber(instruction, word, 0);
    }
    return true;
}
