#include "symbol/elf_symbols.h"

#include "base/text.h"

struct elf_symbol {
    uint64_t value, size;
    uint32_t name;
    uint16_t section;
    uint8_t info;
};

static size_t entry_size(const struct elf_file *file)
{
    return file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static inline struct elf_symbol read_entry(struct cursor *entries, unsigned word_size)
{
    struct elf_symbol entry = {.name = cursor_u32(entries)};
    if (word_size == 4) {
        entry.value = cursor_u32(entries);
        entry.size = cursor_u32(entries);
    }
    entry.info = cursor_u8(entries);
    cursor_u8(entries);
    entry.section = cursor_u16(entries);
    if (word_size == 8) {
        entry.value = cursor_u64(entries);
        entry.size = cursor_u64(entries);
    }
    return entry;
}

/* Empty unless every offset in it starts a terminated string. */
static struct bytes strings_of(const struct elf_file *file, const struct elf_section *symbols)
{
    if (symbols->link >= file->sections.count)
        return (struct bytes){0};
    struct bytes strings = file->sections.items[symbols->link].bytes;
    return strings.size && !strings.data[strings.size - 1] ? strings : (struct bytes){0};
}

const char *elf_symbols_unit(const struct elf_file *file, uint64_t start)
{
    const struct elf_section *symbols = elf_file_section_of_type(file, SHT_SYMTAB);
    if (!symbols)
        return NULL;
    struct bytes strings = strings_of(file, symbols);
    struct cursor entries = elf_file_cursor(file, symbols->bytes);
    uint64_t thumb_bit = file->arch == ARCH_ARM;
    uint32_t unit = 0;
    for (size_t left = symbols->bytes.size / entry_size(file); left; left--) {
        struct elf_symbol entry = read_entry(&entries, file->word_size);
        if (ELF64_ST_BIND(entry.info) != STB_LOCAL) /* the local ones come first */
            break;
        if (ELF64_ST_TYPE(entry.info) == STT_FILE)
            unit = entry.name;
        else if (ELF64_ST_TYPE(entry.info) == STT_FUNC && (entry.value & ~thumb_bit) == start)
            return unit < strings.size && strings.data[unit] ? (const char *)strings.data + unit
                                                             : NULL;
    }
    return NULL;
}

static bool is_in_class(enum symbol_class wanted, unsigned type, const char *name,
                        const struct elf_section *section)
{
    bool is_in_code = section->flags & SHF_EXECINSTR;
    switch (wanted) {
    case SYMBOLS_OF_DATA:
        return type == STT_OBJECT;
    case SYMBOLS_OF_MAPPING:
        return type == STT_NOTYPE && is_in_code && name[0] == '$';
    default:
        if (type == STT_NOTYPE)
            return is_in_code && name[0] && name[0] != '$' && !text_starts_with(name, ".L");
        return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_OBJECT && is_in_code);
    }
}

static enum symbol_binding binding_of(uint8_t info)
{
    if (ELF64_ST_BIND(info) == STB_WEAK)
        return BINDING_WEAK;
    return ELF64_ST_BIND(info) == STB_GLOBAL ? BINDING_GLOBAL : BINDING_LOCAL;
}

bool elf_symbols_add(symbol_table *table, const struct elf_file *file, uint32_t table_type,
                     enum symbol_class wanted)
{
    const struct elf_section *symbols = elf_file_section_of_type(file, table_type);
    if (!symbols)
        return false;
    struct bytes strings = strings_of(file, symbols);
    struct cursor entries = elf_file_cursor(file, symbols->bytes);
    /* In a kernel module every section starts at 0, and only .text is at the load address. */
    const struct elf_section *only = file->is_relocatable ? elf_file_section(file, ".text") : NULL;

    size_t count = symbols->bytes.size / entry_size(file);
    vec_reserve(table, count);
    while (count--) {
        struct elf_symbol entry = read_entry(&entries, file->word_size);
        if (!entry.name || entry.name >= strings.size || entry.section == SHN_UNDEF ||
            entry.section >= MIN(file->sections.count, SHN_LORESERVE))
            continue;
        const struct elf_section *section = &file->sections.items[entry.section];
        const char *name = (const char *)strings.data + entry.name;
        unsigned type = ELF64_ST_TYPE(entry.info);
        if (!(section->flags & SHF_ALLOC) || (file->is_relocatable && section != only) ||
            !is_in_class(wanted, type, name, section))
            continue;

        bool is_thumb = file->arch == ARCH_ARM && wanted == SYMBOLS_OF_CODE && (entry.value & 1);
        uint64_t start = entry.value - is_thumb;
        uint64_t within = start - section->address;
        if (within >= section->size)
            continue;
        uint64_t size = entry.size ? entry.size : section->size - within;
        table->items[table->count++] = (struct symbol){
            .start = start,
            .name = name,
            .size = (uint32_t)MIN(size, UINT32_MAX),
            .binding = (uint8_t)binding_of(entry.info),
            .is_sizeless = !entry.size,
            .is_label = type == STT_NOTYPE && !entry.size,
            .is_thumb = is_thumb,
        };
    }
    return true;
}

bool elf_symbols_value(const struct elf_file *file, const char *name, uint64_t *value)
{
    const struct elf_section *symbols = elf_file_section_of_type(file, SHT_SYMTAB);
    if (!symbols)
        return false;
    struct bytes strings = strings_of(file, symbols);
    struct cursor entries = elf_file_cursor(file, symbols->bytes);
    for (size_t count = symbols->bytes.size / entry_size(file); count--;) {
        struct elf_symbol entry = read_entry(&entries, file->word_size);
        if (entry.section != SHN_UNDEF && entry.name < strings.size &&
            text_equals((const char *)strings.data + entry.name, name)) {
            *value = entry.value;
            return true;
        }
    }
    return false;
}

const char *elf_symbols_name(const struct elf_file *file, uint32_t section, uint64_t index)
{
    if (section >= file->sections.count || index > UINT32_MAX)
        return NULL;
    const struct elf_section *symbols = &file->sections.items[section];
    struct bytes strings = strings_of(file, symbols);
    struct cursor entries = elf_file_cursor(file, symbols->bytes);
    cursor_seek(&entries, index * entry_size(file));
    uint32_t name = cursor_u32(&entries);
    return name && name < strings.size ? (const char *)strings.data + name : NULL;
}
