/*
 * .ARM.exidx, by the Exception Handling ABI for the Arm Architecture. It describes a function only
 * after its prologue and before its epilogue.
 */
#include "unwind/row.h"

enum {
    CANNOT_UNWIND = 1,
    ENTRY_BYTES = 8,
    MAX_OPCODE_WORDS = 8,
};

#define IS_COMPACT 0x80000000U

/* An offset of 31 bits from its own address. */
static uint32_t follow(uint64_t place, uint32_t word)
{
    return (uint32_t)place + (((word & ~IS_COMPACT) ^ 0x40000000U) - 0x40000000U);
}

/* Gives the address of the second word of the entry that covers `address`, or 0. */
static uint64_t find_entry(const struct elf_file *file, uint64_t address)
{
    const struct elf_section *index = elf_file_section_of_type(file, SHT_ARM_EXIDX);
    if (!index)
        return 0;
    struct cursor entries = elf_file_cursor(file, index->bytes);
    size_t low = 0;
    for (size_t high = index->bytes.size / ENTRY_BYTES; low < high;) {
        size_t middle = low + (high - low) / 2;
        cursor_seek(&entries, middle * ENTRY_BYTES);
        if ((follow(index->address + middle * ENTRY_BYTES, cursor_u32(&entries)) & ~1U) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index->address + low * ENTRY_BYTES - 4 : 0;
}

/* Opcodes are packed from each word's top byte down. Returns how many there are. */
static size_t read_opcodes(const struct elf_file *file, uint64_t place,
                           uint8_t opcodes[4 * MAX_OPCODE_WORDS])
{
    struct cursor words = elf_file_cursor(file, elf_file_loaded(file, place));
    uint32_t word = cursor_u32(&words);
    if (word == CANNOT_UNWIND)
        return 0;
    if (!(word & IS_COMPACT)) {
        words = elf_file_cursor(file, elf_file_loaded(file, follow(place, word)));
        word = cursor_u32(&words);
    }
    unsigned bytes_left = 3;
    unsigned more_words = 0;
    if (!(word & IS_COMPACT)) { /* a language's personality routine */
        word = cursor_u32(&words);
        more_words = word >> 24;
    } else if (word >> 24 & 0x0f) {
        bytes_left = 2;
        more_words = word >> 16 & 0xff;
    }
    if (more_words >= MAX_OPCODE_WORDS)
        return 0;
    size_t count = 0;
    for (;; word = cursor_u32(&words), bytes_left = 4) {
        while (bytes_left--)
            opcodes[count++] = (uint8_t)(word >> 8 * bytes_left);
        if (!more_words--)
            return words.overran ? 0 : count;
    }
}

/* Until the end, row->cfa is the virtual sp, and saved registers count from its base register. */
static void pop_registers(struct row *row, unsigned mask)
{
    for (unsigned number = 0; number < 16; number++) {
        if (mask >> number & 1) {
            row->registers[number] = at_cfa(row->cfa.offset);
            row->cfa.offset += 4;
        }
    }
}

static bool run_opcode(struct row *row, uint8_t opcode, struct cursor *code)
{
    if (opcode < 0x80) {
        int64_t distance = (opcode & 0x3f) * 4 + 4;
        row->cfa.offset += opcode & 0x40 ? -distance : distance;
    } else if (opcode < 0x90) {
        unsigned mask = (opcode & 0x0fU) << 12 | (unsigned)cursor_u8(code) << 4;
        pop_registers(row, mask);
        return mask;
    } else if (opcode < 0xa0) {
        row->cfa = register_plus(opcode & 0x0f, 0);
    } else if (opcode < 0xb0) {
        pop_registers(row, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1U << ARM_LR : 0));
    } else if (opcode == 0xb1) {
        pop_registers(row, cursor_u8(code) & 0x0f);
    } else if (opcode == 0xb2) {
        row->cfa.offset += 0x204 + (uint32_t)(cursor_uleb128(code) << 2);
    } else if (opcode == 0xb3 || opcode == 0xc8 || opcode == 0xc9) { /* floating point */
        row->cfa.offset += (cursor_u8(code) & 0x0f) * 8 + 8 + (opcode == 0xb3 ? 4 : 0);
    } else if ((opcode & 0xf8) == 0xb8 || (opcode & 0xf8) == 0xd0) {
        row->cfa.offset += (opcode & 7) * 8 + 8 + (opcode < 0xc0 ? 4 : 0);
    } else {
        return false;
    }
    return true;
}

bool row_from_arm_index(const struct code_site *site, struct row *row)
{
    const struct elf_file *file = binary_file(site->binary);
    uint64_t place = file->arch == ARCH_ARM ? find_entry(file, site_inside(site)) : 0;
    uint8_t opcodes[4 * MAX_OPCODE_WORDS];
    struct cursor code =
        cursor_over(opcodes, place ? read_opcodes(file, place, opcodes) : 0, false);
    if (!code.size)
        return false;

    *row = (struct row){.cfa = register_plus(ARM_SP, 0)};
    for (uint8_t opcode; cursor_left(&code) && (opcode = cursor_u8(&code)) != 0xb0;) {
        if (!run_opcode(row, opcode, &code))
            return false;
    }
    for (unsigned number = 0; number <= ARM_PC; number++)
        row->registers[number].offset -= row->cfa.offset;

    row->is_signal_frame = row->registers[ARM_PC].kind == LOCATION_AT_CFA;
    struct location *link = &row->registers[row->is_signal_frame ? ARM_PC : ARM_LR];
    row->return_address = link->kind == LOCATION_AT_CFA ? *link : register_plus(ARM_LR, 0);
    link->kind = LOCATION_UNDEFINED;
    return !code.overran;
}
