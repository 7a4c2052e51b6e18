#include "access/instruction.h"

struct instruction instruction_decode(enum arch arch, struct bytes code, uint64_t address)
{
    struct instruction blank = {.address = address, .assigned = NO_REGISTER, .moved = NO_REGISTER};
    struct instruction instruction = blank;
    if (arch == ARCH_X86_64 ? instruction_decode_x86_64(code, &instruction)
                            : instruction_decode_aarch64(code, &instruction))
        return instruction;
    blank.length = arch == ARCH_X86_64 ? 1 : (uint8_t)MIN(code.size, 4);
    blank.flow = FLOW_END;
    return blank;
}
