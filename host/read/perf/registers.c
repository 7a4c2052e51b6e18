#include "read/perf/registers.h"

#include "base/text.h"

#include <sys/utsname.h>

enum {
    NONE = 0xff
};

struct numbering {
    const uint8_t *dwarf_of_perf; /* NULL where the two agree */
    unsigned count;
    unsigned perf_pc;
    unsigned dwarf_sp;
};

/* perf's order is ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8-r15. */
static const uint8_t x86_64_numbers[] = {0,    3,    2,    1,    4, 5, 6,  7,  16, NONE, NONE, NONE,
                                         NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
static const uint8_t x86_numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

static const struct numbering numberings[] = {
    [ARCH_X86] = {x86_numbers, sizeof x86_numbers, 8, 4},
    [ARCH_X86_64] = {x86_64_numbers, sizeof x86_64_numbers, 8, 7},
    [ARCH_ARM] = {NULL, 16, 15, 13},
    [ARCH_AARCH64] = {NULL, 33, 32, 31},
    [ARCH_RISCV32] = {NULL, 32, 0, 2},
    [ARCH_RISCV64] = {NULL, 32, 0, 2},
};

enum arch perf_arch_from_name(const char *name)
{
    static const struct {
        const char *prefix;
        enum arch arch;
    } names[] = {
        {"x86_64", ARCH_X86_64},   {"amd64", ARCH_X86_64}, {"aarch64", ARCH_AARCH64},
        {"arm64", ARCH_AARCH64},   {"arm", ARCH_ARM},      {"riscv32", ARCH_RISCV32},
        {"riscv64", ARCH_RISCV64}, {"i386", ARCH_X86},     {"i486", ARCH_X86},
        {"i586", ARCH_X86},        {"i686", ARCH_X86},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_starts_with(name, names[i].prefix))
            return names[i].arch;
    }
    return ARCH_UNKNOWN;
}

enum arch perf_registers_guess_arch(uint64_t mask)
{
    if (mask == 0xff0fff)
        return ARCH_X86_64;
    if (mask >> 32 & 1 && mask >> 31 & 1)
        return ARCH_AARCH64;
    if (mask == UINT32_MAX)
        return ARCH_RISCV64;
    struct utsname host;
    return uname(&host) == 0 ? perf_arch_from_name(host.machine) : ARCH_UNKNOWN;
}

static enum arch narrowed(enum arch arch)
{
    return arch == ARCH_X86_64    ? ARCH_X86
           : arch == ARCH_AARCH64 ? ARCH_ARM
           : arch == ARCH_RISCV64 ? ARCH_RISCV32
                                  : arch;
}

bool perf_registers_decode(enum arch kernel_arch, bool is_32_bit, uint64_t mask,
                           struct cursor values, struct registers *registers,
                           uint64_t *stack_pointer)
{
    enum arch arch = is_32_bit ? narrowed(kernel_arch) : kernel_arch;
    const struct numbering *numbering = &numberings[arch];
    unsigned perf_pc = numberings[kernel_arch].perf_pc;
    if (!numbering->count || !(mask >> perf_pc & 1))
        return false;
    registers->arch = arch;
    registers->mode = MODE_USER;
    registers->known = 0;
    for (; mask; mask &= mask - 1) {
        unsigned number = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&values) & (is_32_bit ? UINT32_MAX : UINT64_MAX);
        if (number == perf_pc)
            registers->pc = value;
        if (number >= numbering->count)
            continue;
        if (numbering->dwarf_of_perf)
            number = numbering->dwarf_of_perf[number];
        /* RISC-V keeps the PC in the place of the register that is always zero. */
        if (number != NONE && (number || perf_pc)) {
            registers->value[number] = value;
            registers->known |= (uint64_t)1 << number;
        }
    }
    bool has_stack = registers->known >> numbering->dwarf_sp & 1;
    *stack_pointer = has_stack ? registers->value[numbering->dwarf_sp] : 0;
    return !values.overran;
}
