#include "base/text.h"
#include "symbol/disassembly/x86.h"

#include <stdio.h>

/* Whether the word is in a list such as " add sub ". */
static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *found = list; (found = strstr(found + 1, word));) {
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    }
    return false;
}

/* `pairs` is a name, its replacement, and so on to a NULL. */
static const char *replaced(const char *name, const char *const *pairs)
{
    for (; *pairs; pairs += 2) {
        if (name[0] == pairs[0][0] && text_equals(name, pairs[0]))
            return pairs[1];
    }
    return name;
}

static const char *size_letter(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : "q";
}

static const ZydisDecodedOperand *memory_operand(const struct x86_instruction *self)
{
    for (unsigned i = 0; i < self->count; i++) {
        if (self->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            return &self->operands[i];
    }
    return NULL;
}

/* A prefix that has no effect is named, as in the padding "data16 cs nopw". */
static const char *prefix_name(const struct x86_instruction *self, unsigned index)
{
    const ZydisDecodedInstruction *about = &self->about;
    uint8_t value = about->raw.prefixes[index].value;
    ZydisPrefixType type = about->raw.prefixes[index].type;
    bool is_ignored = type == ZYDIS_PREFIX_TYPE_IGNORED;
    bool is_branch = about->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
    if (type == ZYDIS_PREFIX_TYPE_MANDATORY && !x86_is_string_operation(self))
        return NULL;
    switch (value) {
    case 0xf0:
        return "lock";
    case 0xf2:
        return is_branch ? "bnd" : "repnz";
    case 0xf3:
        return about->attributes & ZYDIS_ATTRIB_HAS_REP ? "rep" : "repz";
    case 0x3e:
        return about->attributes & ZYDIS_ATTRIB_HAS_NOTRACK ? "notrack" : is_ignored ? "ds" : NULL;
    case 0x2e:
        return is_ignored ? "cs" : NULL;
    case 0x66:
        return is_ignored || (about->raw.rex.W && about->operand_width == 64) ? "data16" : NULL;
    case 0x67:
        return memory_operand(self) ? NULL : "addr32";
    case 0x48:
        return is_branch ? "rex.W" : NULL;
    default:
        return NULL;
    }
}

static bool write_conditional(const char *name, struct out *text)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const char *const conditions[] = {"z", "e",  "nz", "ne",  "nb", "ae", "nbe",
                                             "a", "nl", "ge", "nle", "g",  NULL};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        if (text_starts_with(name, stems[i])) {
            out_text(text, stems[i]);
            out_text(text, replaced(name + strlen(stems[i]), conditions));
            return true;
        }
    }
    return false;
}

/* "cmpltps" for "cmpps $1", and the like. */
static bool write_predicate(struct x86_instruction *self, const char *name, struct out *text)
{
    static const char *const floats[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
    if (!self->count || self->operands[self->count - 1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return false;
    uint64_t value = self->operands[self->count - 1].imm.value.u;
    const char *vex = name[0] == 'v' ? "v" : "";
    name += strlen(vex);
    if (is_among(name, " cmpps cmppd cmpss cmpsd ") && value < (*vex ? COUNT_OF(floats) : 8))
        out_format(text, "%scmp%s%s", vex, floats[value], name + strlen("cmp"));
    else if (is_among(name, " pcmpb pcmpw pcmpd pcmpq pcmpub pcmpuw pcmpud pcmpuq ") && value < 8 &&
             value % 4 != 3)
        out_format(text, "vpcmp%s%s", floats[value], name + strlen("pcmp"));
    else if (text_equals(name, "pclmulqdq") && !(value & ~0x11ULL))
        out_format(text, "%spclmul%cq%cqdq", vex, value & 1 ? 'h' : 'l', value >> 4 ? 'h' : 'l');
    else
        return false;
    self->count--;
    return true;
}

static void write_x87(struct x86_instruction *self, const char *name, struct out *text)
{
    /* AT&T's assembler swapped these when the result does not go to the top of the stack. */
    static const char *const swapped[] = {"fsub",   "fsubr",  "fsubr",  "fsub",  "fsubp", "fsubrp",
                                          "fsubrp", "fsubp",  "fdiv",   "fdivr", "fdivr", "fdiv",
                                          "fdivp",  "fdivrp", "fdivrp", "fdivp", NULL};
    const ZydisDecodedOperand *memory = memory_operand(self);
    uint8_t opcode = self->about.opcode;
    if (self->count == 2 && is_among(name, " fld fst fstp fxch fcom fcomp fucom fucomp ")) {
        if (self->operands[0].visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            self->operands[0] = self->operands[1];
        self->count = 1;
    }
    bool is_swapped = !self->is_intel && !memory && (opcode == 0xdc || opcode == 0xde);
    out_text(text, is_swapped ? replaced(name, swapped) : name);
    if (!memory || self->is_intel ||
        is_among(name, " fldcw fnstcw fnstsw fldenv fnstenv fnsave frstor fbld fbstp "))
        return;
    unsigned bits = memory->size;
    if (name[1] == 'i')
        out_text(text, bits == 16 ? "s" : bits == 32 ? "l" : "ll");
    else
        out_text(text, bits == 32 ? "s" : bits == 64 ? "l" : "t");
}

/* A suffix gives the size where no register does. */
static const char *att_suffix(const struct x86_instruction *self, const char *name)
{
    const ZydisDecodedOperand *memory = memory_operand(self);
    if (!memory)
        return "";
    if (is_among(
            name,
            " ins outs shl shr sar rol ror rcl rcr crc32 cvtsi2sd cvtsi2ss vcvtsi2sd vcvtsi2ss "
            "vcvtusi2sd vcvtusi2ss "))
        return size_letter(memory->size);
    if (is_among(name, " vcvtpd2ps vcvtpd2dq vcvttpd2dq ") && memory->size <= 256)
        return memory->size == 128 ? "x" : memory->size == 256 ? "y" : "";
    for (unsigned i = 0; i < self->count; i++) {
        if (self->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            return "";
    }
    return is_among(name, " mov add adc sub sbb and or xor cmp test inc dec neg not mul imul div "
                          "idiv bt bts btr btc nop movs cmps ")
               ? size_letter(memory->size)
               : "";
}

static void write_att(struct x86_instruction *self, const char *name, struct out *text)
{
    static const char *const conversions[] = {"cbw",  "cbtw", "cwde", "cwtl", "cdqe", "cltq", "cwd",
                                              "cwtd", "cdq",  "cltd", "cqo",  "cqto", NULL};
    const ZydisDecodedOperand *operands = self->operands;
    if (is_among(name, " movzx movsx movsxd ")) {
        out_format(text, "%.4s%s%s", name, size_letter(operands[1].size),
                   size_letter(operands[0].size));
        return;
    }
    out_text(text, replaced(name, conversions));
    out_text(text, att_suffix(self, name));
    if (self->count == 2 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        operands[1].visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT)
        self->count = 1; /* a shift by one */
}

void x86_write_mnemonic(struct x86_instruction *self, struct out *text)
{
    static const char *const spellings[] = {"pushfq", "pushf", "popfq", "popf", "pushfd",
                                            "pushf",  "popfd", "popf",  NULL};
    const ZydisDecodedInstruction *about = &self->about;
    bool is_primary = about->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
                      about->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
    if (is_primary && about->mnemonic == ZYDIS_MNEMONIC_NOP && about->length == 2 &&
        about->raw.prefixes[0].value == 0x66) {
        out_text(text, self->is_intel ? "xchg ax,ax" : "xchg %ax,%ax");
        return;
    }
    for (unsigned i = 0; i < about->raw.prefix_count; i++) {
        const char *prefix = prefix_name(self, i);
        if (prefix)
            out_format(text, "%s ", prefix);
    }

    const char *name = replaced(ZydisMnemonicGetString(about->mnemonic), spellings);
    char stem[sizeof "movs"];
    if (x86_is_string_operation(self)) {
        snprintf(stem, sizeof stem, "%.*s", (int)MIN(strlen(name), sizeof stem) - 1, name);
        name = stem;
    }
    if (about->mnemonic == ZYDIS_MNEMONIC_MOV &&
        (about->raw.imm[0].size == 64 || about->raw.disp.size == 64))
        name = "movabs";
    if (write_conditional(name, text) || write_predicate(self, name, text))
        return;
    if (is_primary && (about->opcode & 0xf8) == 0xd8)
        write_x87(self, name, text);
    else if (self->is_intel)
        out_text(text, name);
    else
        write_att(self, name, text);
}
