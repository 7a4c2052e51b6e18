#include "access/instruction.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction about;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* The general register that `name` is part of, or NO_REGISTER. */
static unsigned register_number(ZydisRegister name)
{
    /* DWARF orders the first eight differently from the encoding. */
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? dwarf_numbers[whole - ZYDIS_REGISTER_RAX] : NO_REGISTER;
}

/* Writing 8 or 16 bits keeps the rest of a register, so only wider operands can be followed. */
static unsigned wide_register(const ZydisDecodedOperand *operand)
{
    bool is_wide = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32;
    return is_wide ? register_number(operand->reg.value) : NO_REGISTER;
}

static struct formula address_formula(const struct decoded *decoded,
                                      const ZydisDecodedOperandMem *memory, uint64_t address)
{
    struct formula formula =
        formula_of(register_number(memory->base), (uint64_t)memory->disp.value);
    if (memory->base == ZYDIS_REGISTER_RIP) {
        formula.base = LOAD_BIAS_REGISTER;
        formula.offset += address + decoded->about.length;
    }
    formula.index = (uint8_t)register_number(memory->index);
    formula.scale = memory->scale;
    if (decoded->about.address_width == 32)
        formula.mask = UINT32_MAX;
    return formula;
}

static bool only_names_memory(const ZydisDecodedInstruction *about)
{
    ZydisInstructionCategory category = about->meta.category;
    return category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
           category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1;
}

static void describe_access(const struct decoded *decoded, struct instruction *instruction)
{
    for (size_t i = 0; i < decoded->about.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        ZydisMnemonic mnemonic = decoded->about.mnemonic;
        bool is_atomic =
            decoded->about.attributes & ZYDIS_ATTRIB_HAS_LOCK || mnemonic == ZYDIS_MNEMONIC_XCHG;
        instruction->access =
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_READ : 0) |
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_WRITE : 0) |
            (is_atomic ? ACCESS_ATOMIC : 0);
        instruction->size = (uint8_t)MAX(1, MIN(operand->size / 8, 64));
        instruction->has_operand =
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->mem.segment != ZYDIS_REGISTER_GS;
        instruction->operand = address_formula(decoded, &operand->mem, instruction->address);
        instruction->operand.adds_thread_pointer = operand->mem.segment == ZYDIS_REGISTER_FS;
        if (mnemonic == ZYDIS_MNEMONIC_MOV && operand->size == 64)
            instruction->moved = (uint8_t)wide_register(&decoded->operands[i ? 0 : 1]);
    }
}

static struct formula scaled(unsigned base, unsigned index, uint64_t scale)
{
    struct formula formula = formula_of(base, 0);
    formula.index = (uint8_t)index;
    formula.scale = scale;
    return formula;
}

static bool value_from_constant(ZydisMnemonic mnemonic, unsigned self, uint64_t constant,
                                struct formula *value)
{
    *value = formula_of(self, 0);
    if (mnemonic == ZYDIS_MNEMONIC_MOV)
        *value = formula_of(NO_REGISTER, constant);
    else if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)
        value->offset = mnemonic == ZYDIS_MNEMONIC_ADD ? constant : -constant;
    else if (mnemonic == ZYDIS_MNEMONIC_AND)
        value->mask = constant;
    else if (mnemonic == ZYDIS_MNEMONIC_SHL && constant < 32)
        *value = scaled(NO_REGISTER, self, (uint64_t)1 << constant);
    else
        return false;
    return true;
}

static bool value_from_register(const struct decoded *decoded, unsigned self, unsigned other,
                                struct formula *value)
{
    switch (decoded->about.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        *value = formula_of(other, 0);
        return true;
    case ZYDIS_MNEMONIC_ADD:
        *value = scaled(self, other, 1);
        return true;
    case ZYDIS_MNEMONIC_SUB:
        *value = scaled(self, other, UINT64_MAX);
        return true;
    case ZYDIS_MNEMONIC_XOR:
        *value = formula_of(NO_REGISTER, 0);
        return self == other;
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        *value = scaled(NO_REGISTER, other, 1);
        value->index_width = INDEX_SIGNED_32;
        return true;
    case ZYDIS_MNEMONIC_IMUL:
        *value = scaled(NO_REGISTER, other, decoded->operands[2].imm.value.u);
        return decoded->operands[2].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    default:
        return false;
    }
}

/* Compilers load the thread pointer from the word that it points to. */
static bool loads_thread_pointer(const ZydisDecodedOperandMem *memory)
{
    return memory->segment == ZYDIS_REGISTER_FS && memory->base == ZYDIS_REGISTER_NONE &&
           memory->index == ZYDIS_REGISTER_NONE && !memory->disp.value;
}

static bool find_value(const struct decoded *decoded, unsigned self, uint64_t address,
                       struct formula *value)
{
    ZydisMnemonic mnemonic = decoded->about.mnemonic;
    const ZydisDecodedOperand *source = &decoded->operands[1];
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
        *value = formula_of(self, mnemonic == ZYDIS_MNEMONIC_INC ? 1 : UINT64_MAX);
        return true;
    }
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return value_from_constant(mnemonic, self, source->imm.value.u, value);
    if (wide_register(source) != NO_REGISTER)
        return value_from_register(decoded, self, wide_register(source), value);
    if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return false;
    if (mnemonic == ZYDIS_MNEMONIC_MOV && loads_thread_pointer(&source->mem)) {
        *value = formula_of(THREAD_POINTER_REGISTER, 0);
        return true;
    }
    *value = address_formula(decoded, &source->mem, address);
    return mnemonic == ZYDIS_MNEMONIC_LEA;
}

static void describe_registers(const struct decoded *decoded, struct instruction *instruction)
{
    for (size_t i = 0; i < decoded->about.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            instruction->clobbers |= register_bit(register_number(operand->reg.value));
    }
    unsigned self = wide_register(&decoded->operands[0]);
    struct formula value;
    if (self == NO_REGISTER || !find_value(decoded, self, instruction->address, &value))
        return;
    if (decoded->operands[0].size == 32)
        value.mask &= UINT32_MAX;
    instruction_assign(instruction, self, value);
}

static enum flow find_flow(const struct decoded *decoded, struct instruction *instruction)
{
    bool has_target = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (has_target)
        instruction->target =
            instruction->address + instruction->length + decoded->operands[0].imm.value.u;
    switch (decoded->about.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return has_target ? FLOW_BRANCH : FLOW_ONWARD;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return has_target ? FLOW_JUMP : FLOW_END;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_END;
    default:
        return decoded->about.mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_END : FLOW_ONWARD;
    }
}

bool instruction_decode_x86_64(struct bytes code, struct instruction *instruction)
{
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* This zeroes the operands that the instruction lacks. */
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded.about,
                                           decoded.operands)))
        return false;
    instruction->length = decoded.about.length;
    instruction->flow = (uint8_t)find_flow(&decoded, instruction);
    instruction->is_no_op = decoded.about.mnemonic == ZYDIS_MNEMONIC_NOP;
    if (!only_names_memory(&decoded.about))
        describe_access(&decoded, instruction);
    describe_registers(&decoded, instruction);
    return true;
}
