#include "unwind/code_range.h"

#include "symbol/elf_symbols.h"
#include "unwind/instruction.h"

static bool has_calls(struct binary *binary, const struct abi *abi, uint64_t start, uint64_t end)
{
    for (struct code_site site = {binary, abi, start, false}; site.address < end;) {
        struct extent function;
        struct instruction instruction = instruction_at(&site, &function);
        if (instruction.size && instruction.operation == OP_CALL)
            return true;
        site.address += MAX(instruction.size, 2);
    }
    return false;
}

bool code_range_misses_calls(const struct stack_capture *capture, struct binary *firmware,
                             const struct abi *abi)
{
    const struct elf_file *file = binary_file(firmware);
    uint64_t start = capture->code_start;
    uint64_t end = start + capture->code_size;
    /* A recording from the first release does not say, but most ports go by these symbols. */
    if (!capture->code_size && !(elf_symbols_value(file, "__bareperf_code_start", &start) &&
                                 elf_symbols_value(file, "__bareperf_code_end", &end)))
        return false;
    vec_each(section, &file->sections) {
        uint64_t section_end = section->address + section->bytes.size;
        if ((section->flags & SHF_EXECINSTR) &&
            (has_calls(firmware, abi, section->address, MIN(start, section_end)) ||
             has_calls(firmware, abi, MAX(end, section->address), section_end)))
            return true;
    }
    return false;
}
