#include "symbol/disassembly/x86.h"

#include <inttypes.h>

static void write_register(const struct x86_instruction *self, ZydisRegister name, struct out *text)
{
    out_text(text, self->is_intel ? "" : "%");
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_X87)
        out_format(text, "st(%d)", ZydisRegisterGetId(name));
    else
        out_text(text, ZydisRegisterGetString(name));
}

static uint64_t truncated(uint64_t value, unsigned bits)
{
    return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

static void write_hex(const char *prefix, uint64_t value, struct out *text)
{
    out_text(text, prefix);
    out_text(text, "0x");
    out_hex(text, value, 0);
}

static void write_signed(int64_t value, const char *plus, struct out *text)
{
    write_hex(value < 0 ? "-" : plus, value < 0 ? -(uint64_t)value : (uint64_t)value, text);
}

static const char *size_name(unsigned bits)
{
    static const struct {
        unsigned bits;
        const char *name;
    } sizes[] = {{8, "BYTE"},   {16, "WORD"},     {32, "DWORD"},    {48, "FWORD"},   {64, "QWORD"},
                 {80, "TBYTE"}, {128, "XMMWORD"}, {256, "YMMWORD"}, {512, "ZMMWORD"}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i].bits == bits)
            return sizes[i].name;
    }
    return NULL;
}

static bool is_broadcast(const struct x86_instruction *self)
{
    return self->about.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID &&
           !self->about.avx.broadcast.is_static;
}

static void write_att_address(const struct x86_instruction *self,
                              const ZydisDecodedOperandMem *memory, struct out *text)
{
    if (memory->disp.has_displacement)
        write_signed(memory->disp.value, "", text);
    out_text(text, "(");
    if (memory->base)
        write_register(self, memory->base, text);
    if (memory->index) {
        out_text(text, ",");
        write_register(self, memory->index, text);
        out_format(text, ",%u", MAX(memory->scale, 1));
    }
    out_text(text, ")");
}

static void write_intel_address(const struct x86_instruction *self,
                                const ZydisDecodedOperandMem *memory, struct out *text)
{
    out_text(text, "[");
    if (memory->base)
        write_register(self, memory->base, text);
    if (memory->index) {
        out_text(text, memory->base ? "+" : "");
        write_register(self, memory->index, text);
        out_format(text, "*%u", MAX(memory->scale, 1));
    }
    if (memory->base == ZYDIS_REGISTER_RIP)
        out_format(text, "+0x%" PRIx64, (uint64_t)memory->disp.value);
    else if (memory->disp.has_displacement)
        write_signed(memory->disp.value, "+", text);
    out_text(text, "]");
}

static void write_memory(const struct x86_instruction *self, const ZydisDecodedOperand *operand,
                         struct out *text)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    bool is_absolute = !memory->base && !memory->index;
    bool is_offset = is_absolute && !(self->about.attributes & ZYDIS_ATTRIB_HAS_MODRM);
    bool is_prefetch = self->about.meta.category == ZYDIS_CATEGORY_PREFETCH ||
                       self->about.meta.category == ZYDIS_CATEGORY_PREFETCHWT1;
    const char *size = size_name(is_prefetch ? 8 : operand->size);
    if (self->is_intel && size && memory->type != ZYDIS_MEMOP_TYPE_AGEN && !is_offset)
        out_format(text, "%s %s ", size, is_broadcast(self) ? "BCST" : "PTR");
    if ((self->about.attributes & ZYDIS_ATTRIB_HAS_SEGMENT) || x86_is_string_operation(self) ||
        (self->is_intel && is_absolute)) {
        write_register(self, memory->segment, text);
        out_text(text, ":");
    }
    if (is_absolute)
        out_format(text, "0x%" PRIx64,
                   truncated((uint64_t)memory->disp.value, self->about.address_width));
    else
        (self->is_intel ? write_intel_address : write_att_address)(self, memory, text);
    if (is_broadcast(self) && !self->is_intel)
        out_format(text, "{1to%u}", self->about.avx.vector_length / operand->size);
}

static void write_immediate(const struct x86_instruction *self, const ZydisDecodedOperand *operand,
                            struct out *text)
{
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT)
        out_format(text, "%" PRIu64, operand->imm.value.u);
    else
        write_hex(self->is_intel ? "" : "$",
                  truncated(operand->imm.value.u, self->about.operand_width), text);
}

static void write_operand(const struct x86_instruction *self, const ZydisDecodedOperand *operand,
                          uint64_t address, struct decoded *decoded, struct out *text)
{
    bool is_relative = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
    if (self->about.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && !self->is_intel &&
        operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        out_text(text, "*");
    if (is_relative) {
        decoded->has_target = ZYAN_SUCCESS(
            ZydisCalcAbsoluteAddress(&self->about, operand, address, &decoded->target));
        out_hex(text, decoded->target, 0);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        write_immediate(self, operand, text);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        write_memory(self, operand, text);
        if (operand->mem.base == ZYDIS_REGISTER_RIP)
            decoded->has_data = ZYAN_SUCCESS(
                ZydisCalcAbsoluteAddress(&self->about, operand, address, &decoded->data));
    } else if (operand->type == ZYDIS_OPERAND_TYPE_POINTER) {
        out_format(text, self->is_intel ? "0x%x:0x%x" : "$0x%x,$0x%x", operand->ptr.segment,
                   operand->ptr.offset);
    } else if (operand->reg.value == ZYDIS_REGISTER_ST0 &&
               operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
        out_text(text, self->is_intel ? "st" : "%st");
    } else if (operand->reg.value == ZYDIS_REGISTER_DX && !self->is_intel &&
               operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT) {
        out_text(text, "(%dx)"); /* a port */
    } else {
        write_register(self, operand->reg.value, text);
    }
}

static void write_mask(const struct x86_instruction *self, struct out *text)
{
    const ZydisDecodedInstructionAvx *avx = &self->about.avx;
    if (avx->mask.reg <= ZYDIS_REGISTER_K0)
        return;
    out_text(text, "{");
    write_register(self, avx->mask.reg, text);
    out_text(text, self->about.raw.evex.z ? "}{z}" : "}");
}

static const char *rounding_of(const struct x86_instruction *self)
{
    static const char *const modes[] = {[ZYDIS_ROUNDING_MODE_RN] = "{rn-sae}",
                                        [ZYDIS_ROUNDING_MODE_RD] = "{rd-sae}",
                                        [ZYDIS_ROUNDING_MODE_RU] = "{ru-sae}",
                                        [ZYDIS_ROUNDING_MODE_RZ] = "{rz-sae}"};
    const ZydisDecodedInstructionAvx *avx = &self->about.avx;
    return avx->rounding.mode ? modes[avx->rounding.mode] : avx->has_sae ? "{sae}" : NULL;
}

/* Which operands objdump writes is not quite which Zydis calls visible. */
static void choose_operands(struct x86_instruction *self)
{
    const ZydisDecodedInstruction *about = &self->about;
    bool is_x87_memory = about->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
                         (about->opcode & 0xf8) == 0xd8 && about->raw.modrm.mod != 3;
    bool hides_xmm0 =
        about->mnemonic == ZYDIS_MNEMONIC_PBLENDVB || about->mnemonic == ZYDIS_MNEMONIC_BLENDVPS ||
        about->mnemonic == ZYDIS_MNEMONIC_BLENDVPD || about->mnemonic == ZYDIS_MNEMONIC_SHA256RNDS2;
    unsigned count = x86_is_string_operation(self) ? 2 : about->operand_count_visible + hides_xmm0;
    if (about->mnemonic == ZYDIS_MNEMONIC_NOP)
        count = MIN(count, 1);
    for (unsigned i = 0; i < count; i++) {
        const ZydisDecodedOperand *operand = &self->operands[i];
        if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK &&
            !(is_x87_memory && operand->type == ZYDIS_OPERAND_TYPE_REGISTER))
            self->operands[self->count++] = *operand;
    }
}

struct decoded x86_decode(struct bytes code, uint64_t address, bool is_long, enum x86_syntax syntax,
                          struct out *text)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, is_long ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_long ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    struct x86_instruction self = {.is_intel = syntax == SYNTAX_INTEL};
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, code.data, code.size, &self.about, self.operands)))
        return (struct decoded){0};
    choose_operands(&self);
    x86_write_mnemonic(&self, text);

    struct decoded decoded = {.size = self.about.length};
    const char *rounding = rounding_of(&self);
    for (unsigned i = 0; i < self.count; i++) {
        unsigned index = self.is_intel ? i : self.count - 1 - i;
        const ZydisDecodedOperand *operand = &self.operands[index];
        bool is_last_source =
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (index + 1 == self.count || operand[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE);
        out_text(text, i ? "," : " ");
        if (rounding && is_last_source && !self.is_intel)
            out_format(text, "%s,", rounding);
        write_operand(&self, operand, address, &decoded, text);
        if (rounding && is_last_source && self.is_intel)
            out_text(text, rounding);
        if (!index)
            write_mask(&self, text);
    }
    return decoded;
}
