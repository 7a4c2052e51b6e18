/*
 * A stub is named by the slot that it jumps through. Counting stubs instead would go wrong, since
 * linkers differ in their sizes, and put indirect functions' relocations out of order.
 */
#include "symbol/plt.h"

#include "base/text.h"
#include "symbol/elf_symbols.h"

static uint64_t sign_extended(uint64_t value, unsigned bits)
{
    uint64_t sign = 1ULL << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* Each of these gives the slot of the stub at `start`, or 0. */

static uint64_t x86_slot(const struct elf_file *file, struct cursor code, uint64_t start)
{
    while (cursor_left(&code) >= 6) {
        uint8_t opcode = cursor_u8(&code);
        uint8_t operand = code.data[code.offset];
        if (opcode == 0xbb || opcode == 0x68) /* mold loads an index first */
            cursor_u32(&code);
        if (opcode != 0xff || (operand != 0x25 && operand != 0xa3))
            continue;
        cursor_u8(&code);
        uint64_t displacement = sign_extended(cursor_u32(&code), 32);
        if (file->arch == ARCH_X86_64)
            return start + code.offset + displacement;
        const struct elf_section *got = elf_file_section(file, ".got.plt");
        got = got ? got : elf_file_section(file, ".got");
        return (uint32_t)(displacement + (operand == 0xa3 && got ? got->address : 0));
    }
    return 0;
}

/* adrp x16; ldr x17, [x16, #offset] */
static uint64_t aarch64_slot(struct cursor code, uint64_t start)
{
    uint32_t page = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extended((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return (start & ~0xfffULL) + (pages << 12) + (load >> 10 & 0xfff) * 8;
}

/* add ip, pc, #high; add ip, ip, #middle; ldr pc, [ip, #low]! */
static uint64_t arm_slot(struct cursor code, uint64_t start)
{
    uint32_t slot = (uint32_t)start + 8;
    uint32_t instruction = cursor_u32(&code);
    for (uint32_t add = 0xe28fc000; (instruction & 0xfffff000) == add; add = 0xe28cc000) {
        unsigned rotation = (instruction >> 8 & 15) * 2;
        slot += (instruction & 0xff) >> rotation | (instruction & 0xff) << (-rotation & 31);
        instruction = cursor_u32(&code);
    }
    return code.offset > 4 && (instruction & 0xfffff000) == 0xe5bcf000
               ? slot + (instruction & 0xfff)
               : 0;
}

/* auipc t3; ld t3, offset(t3) */
static uint64_t riscv_slot(struct cursor code, uint64_t start)
{
    uint32_t high = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    if ((high & 0xfff) != 0xe17 || (load & 0xfefff) != 0xe2e03)
        return 0;
    return start + sign_extended(high & 0xfffff000, 32) + sign_extended(load >> 20, 12);
}

/* Leaves `entries` just after the address of the relocation that fills the slot. */
static bool seek_relocation(struct cursor *entries, size_t size, unsigned word, uint64_t slot)
{
    size_t count = entries->size / size;
    /* Slots are mostly listed in order, and a large library has tens of thousands. */
    uint64_t likely = (slot - cursor_word(entries, word)) / word;
    for (size_t tries = 0; tries < count; tries++) {
        size_t first = likely < count ? (size_t)likely : count - 1;
        cursor_seek(entries, (tries <= first ? first - tries : tries) * size);
        if (cursor_word(entries, word) == slot)
            return true;
    }
    return false;
}

static void name_slot(const struct elf_file *file, uint64_t slot, struct plt_stub *stub)
{
    unsigned word = file->word_size;
    /* From the end, since a large program's first relocations are many, and not for stubs. */
    for (size_t i = file->sections.count; i--;) {
        const struct elf_section *section = &file->sections.items[i];
        bool has_addend = section->type == SHT_RELA;
        struct cursor entries = elf_file_cursor(file, section->bytes);
        if ((!has_addend && section->type != SHT_REL) || !(section->flags & SHF_ALLOC) ||
            !seek_relocation(&entries, (has_addend ? 3 : 2) * word, word, slot))
            continue;
        uint64_t info = cursor_word(&entries, word);
        stub->target = elf_symbols_name(file, section->link, info >> (word == 8 ? 32 : 8));
        stub->resolver = has_addend ? cursor_word(&entries, word) : 0;
        return;
    }
}

/* Finds the stub round `within`, an offset in the section, and gives its slot. */
static uint64_t locate_stub(const struct elf_file *file, const struct elf_section *section,
                            uint64_t within, struct plt_stub *stub)
{
    struct cursor code = cursor_over(section->bytes.data, section->bytes.size, false);
    if (file->arch == ARCH_X86 || file->arch == ARCH_X86_64) {
        /* A stub that starts with its jump, and has no lazy part, takes 8 bytes. */
        const uint8_t *first = cursor_take(&code, 8);
        stub->size = first && first[0] == 0xff && first[6] == 0x66 ? 8 : 16;
        stub->start = section->address + within / stub->size * stub->size;
        cursor_seek(&code, stub->start - section->address);
        return x86_slot(file, cursor_part(&code, stub->size), stub->start);
    }
    for (uint64_t back = within % 4; back <= MIN(within, 20); back += 4) {
        cursor_seek(&code, within - back);
        stub->start = section->address + within - back;
        stub->size = MAX(back + 4, file->arch == ARCH_ARM ? 12 : 16);
        uint64_t slot = file->arch == ARCH_AARCH64 ? aarch64_slot(code, stub->start)
                        : file->arch == ARCH_ARM   ? arm_slot(code, stub->start)
                                                   : riscv_slot(code, stub->start);
        if (slot)
            return slot;
    }
    return 0;
}

bool plt_find(const struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
    vec_each(section, &file->sections) {
        uint64_t within = address - section->address;
        if (within >= section->bytes.size || !(section->flags & SHF_EXECINSTR) ||
            !(text_starts_with(section->name, ".plt") || text_equals(section->name, ".iplt")))
            continue;
        *stub = (struct plt_stub){0};
        uint64_t slot = locate_stub(file, section, within, stub);
        if (slot)
            name_slot(file, slot, stub);
        if (!stub->target && !stub->resolver)
            *stub = (struct plt_stub){.start = section->address, .size = section->size};
        return true;
    }
    return false;
}

const char *plt_slot_symbol(const struct elf_file *file, uint64_t slot)
{
    struct plt_stub stub = {0};
    vec_each(section, &file->sections) {
        if (slot - section->address < section->size && text_starts_with(section->name, ".got"))
            name_slot(file, slot, &stub);
    }
    return stub.target;
}
