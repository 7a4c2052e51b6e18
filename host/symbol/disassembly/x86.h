/* x86 instructions in the words of GNU objdump. Zydis decodes them, but spells them its own way. */
#ifndef BAREPERF_SYMBOL_DISASSEMBLY_X86_H
#define BAREPERF_SYMBOL_DISASSEMBLY_X86_H

#include "symbol/disassembly/disassembler.h"

#include <Zydis/Zydis.h>

struct x86_instruction {
    ZydisDecodedInstruction about;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    unsigned count; /* of the operands to be written, in Intel's order */
    bool is_intel;
};

/* Writes nothing, and gives a size of 0, for bytes that are no instruction. */
struct decoded x86_decode(struct bytes code, uint64_t address, bool is_long, enum x86_syntax syntax,
                          struct out *text);
/* Writes the prefixes and the mnemonic, and drops any operand that the mnemonic spells out. */
void x86_write_mnemonic(struct x86_instruction *self, struct out *text);

static inline bool x86_is_string_operation(const struct x86_instruction *instruction)
{
    return instruction->about.meta.category == ZYDIS_CATEGORY_STRINGOP ||
           instruction->about.meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
}

#endif
