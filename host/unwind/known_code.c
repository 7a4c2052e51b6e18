/* Rows for code that has no call-frame information, but a fixed and well-known form. */
#include "base/text.h"
#include "symbol/plt.h"
#include "unwind/instruction.h"
#include "unwind/row.h"

#define PATTERN(text)                                                                              \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* The call of sigreturn, and where Linux keeps the interrupted registers, in bytes from sp. */
struct signal_return {
    enum arch arch;
    struct bytes code;
    unsigned first, pc; /* of the registers as `order` lists them, and of the PC */
    unsigned count;
    const uint8_t *order; /* NULL: by number */
};

static const uint8_t x86_64_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};

static const struct signal_return signal_returns[] = {
    {ARCH_X86_64, PATTERN("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), 40, 168, 16, x86_64_order},
    {ARCH_AARCH64, PATTERN("\x68\x11\x80\xd2\x01\x00\x00\xd4"), 312, 568, 32, NULL},
    /* The PC takes the place of x0. */
    {ARCH_RISCV64, PATTERN("\x93\x08\xb0\x08\x73\x00\x00\x00"), 304, 304, 32, NULL},
    {ARCH_RISCV32, PATTERN("\x93\x08\xb0\x08\x73\x00\x00\x00"), 288, 288, 32, NULL},
    /* sigreturn and rt_sigreturn, in ARM, Thumb-2 and Thumb. */
    {ARCH_ARM, PATTERN("\x77\x70\xa0\xe3\x00\x00\x00\xef"), 32, 92, 15, NULL},
    {ARCH_ARM, PATTERN("\x4f\xf0\x77\x07\x00\xdf"), 32, 92, 15, NULL},
    {ARCH_ARM, PATTERN("\x77\x27\x00\xdf"), 32, 92, 15, NULL},
    {ARCH_ARM, PATTERN("\xad\x70\xa0\xe3\x00\x00\x00\xef"), 160, 220, 15, NULL},
    {ARCH_ARM, PATTERN("\x4f\xf0\xad\x07\x00\xdf"), 160, 220, 15, NULL},
    {ARCH_ARM, PATTERN("\xad\x27\x00\xdf"), 160, 220, 15, NULL},
};

static bool starts_with(struct bytes code, struct bytes pattern)
{
    return code.size >= pattern.size && memcmp(code.data, pattern.data, pattern.size) == 0;
}

bool site_starts_with(const struct code_site *site, struct bytes pattern)
{
    return starts_with(elf_file_loaded(binary_file(site->binary), site->address), pattern);
}

bool x86_call_may_precede(const struct code_site *site)
{
    enum {
        LONGEST = 7,
        DIRECT_SIZE = 5
    };
    struct bytes code = elf_file_loaded(binary_file(site->binary), site->address - LONGEST);
    if (code.size < LONGEST || code.data[LONGEST - DIRECT_SIZE] == 0xe8)
        return true;
    for (size_t i = 0; i + 1 < LONGEST; i++) {
        if (code.data[i] == 0xff && (code.data[i + 1] & 0x38) == 0x10)
            return true;
    }
    return false;
}

/* A sample may also fall on the system call, or come from the kernel just after it. */
static bool is_within(const struct code_site *site, struct bytes pattern)
{
    const struct elf_file *file = binary_file(site->binary);
    for (size_t back = 0; back <= (site->is_return_address ? 0 : pattern.size); back++) {
        if (starts_with(elf_file_loaded(file, site->address - back), pattern))
            return true;
    }
    return false;
}

bool row_from_signal_return(const struct code_site *site, struct row *row)
{
    for (size_t i = 0; i < COUNT_OF(signal_returns); i++) {
        const struct signal_return *known = &signal_returns[i];
        if (known->arch != site->abi->arch || !is_within(site, known->code))
            continue;
        *row = (struct row){register_plus(site->abi->sp, 0), at_cfa(known->pc),
                            .is_signal_frame = true};
        for (unsigned n = 0; n < known->count; n++)
            row->registers[known->order ? known->order[n] : n] =
                at_cfa(known->first + n * site->abi->word_size);
        return true;
    }
    return false;
}

bool row_from_x86_edges(const struct code_site *site, struct row *row)
{
    static const struct bytes before_frame[] = {
        PATTERN("\xc3"),
        PATTERN("\xf3\xc3"),
        PATTERN("\xc2"), /* ret */
        PATTERN("\x55\x48\x89\xe5"),
        PATTERN("\x55\x89\xe5"), /* push fp; mov fp, sp */
    };
    static const struct bytes setting_frame[] = {PATTERN("\x55\x48\x89\xe5"),
                                                 PATTERN("\x55\x89\xe5")};

    const struct elf_file *file = binary_file(site->binary);
    struct extent function;
    struct plt_stub stub;
    int64_t words = plt_find(file, site->address, &stub) ||
                    (binary_function(site->binary, site->address, &function) &&
                     function.start == site->address);
    for (size_t i = 0; i < COUNT_OF(before_frame) && !words; i++)
        words = starts_with(elf_file_loaded(file, site->address), before_frame[i]);
    for (size_t i = 0; i < COUNT_OF(setting_frame) && !words; i++)
        words = starts_with(elf_file_loaded(file, site->address - 1), setting_frame[i]) ? 2 : 0;

    int64_t word = site->abi->word_size;
    *row = (struct row){.cfa = register_plus(site->abi->sp, words * word),
                        .return_address = at_cfa(-word)};
    return words && !site->is_return_address;
}

static uint32_t riscv_instruction_at(const struct code_site *site, uint64_t address)
{
    struct bytes bytes = elf_file_loaded(binary_file(site->binary), address);
    struct cursor code = cursor_over(bytes.data, bytes.size, false);
    uint32_t half = cursor_u16(&code);
    return half % 4 == 3 ? half | (uint32_t)cursor_u16(&code) << 16 : half;
}

void correct_save_helper(const struct code_site *site, struct row *row)
{
    enum {
        JUMP_TO_T0 = 0x00028067,
        SHORT_JUMP_TO_T0 = 0x8282
    };
    if (!abi_is_riscv(site->abi) || row->return_address.kind != LOCATION_REGISTER ||
        row->return_address.source != RISCV_T0)
        return;
    uint32_t instruction = riscv_instruction_at(site, site->address);
    /* The caller's frame is whole by then, as its own row after the call says. */
    bool is_leaving = instruction == JUMP_TO_T0 || instruction == SHORT_JUMP_TO_T0;
    struct extent function;
    if (is_leaving || (binary_function(site->binary, site->address, &function) &&
                       function.start == site->address))
        *row = (struct row){register_plus(site->abi->sp, 0), row->return_address,
                            .is_signal_frame = is_leaving};
}

int64_t save_helper_link(const struct code_site *caller)
{
    enum {
        CALL_WITH_T0 = 0x2ef,
        CALL_MASK = 0xfff
    };
    uint64_t callee = 0;
    if (!caller->binary || !call_before(caller, &callee) || !callee ||
        (riscv_instruction_at(caller, callee) & CALL_MASK) != CALL_WITH_T0)
        return 0;
    return (int64_t)(callee + 4 - caller->address);
}

void row_from_frame_pointer(const struct abi *abi, struct row *row)
{
    int64_t word = abi->word_size;
    *row = (struct row){
        .cfa = register_plus(abi->fp, (abi->record_offset + 2) * word),
        .return_address = at_cfa(-word),
        .is_signed = abi->arch == ARCH_AARCH64,
    };
    row->registers[abi->fp] = at_cfa(-2 * word);
    if (abi->link != NO_REGISTER)
        row->registers[abi->link].kind = LOCATION_UNDEFINED;
}

bool is_in_python_loop(const struct code_site *site)
{
    struct extent function;
    /* The path comes first, to spare other programs the loading of their symbols. */
    return site->binary && strstr(binary_file(site->binary)->path, "python") &&
           binary_function(site->binary, site_inside(site), &function) && function.name &&
           text_starts_with(function.name, "_PyEval_EvalFrameDefault");
}

bool follows_thumb_svc(const struct code_site *site)
{
    enum {
        SVC_HIGH_BYTE = 0xdf
    };
    struct bytes code = elf_file_loaded(binary_file(site->binary), site->address - 2);
    return site->abi->arch == ARCH_ARM && site_is_thumb(site) && code.size >= 2 &&
           code.data[1] == SVC_HIGH_BYTE;
}
