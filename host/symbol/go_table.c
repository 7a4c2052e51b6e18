/* The layouts are those of Go's runtime/symtab.go, runtime2.go and symtabinl.go. */
#include "symbol/go_table.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define ABSENT UINT32_MAX

enum {
    MAX_INLINE_DEPTH = 256,
    /* Of one function's table of values, and of the places that look like the module's record. */
    MAX_STEPS = 1 << 20,
    MAX_CANDIDATES = 16,

    FLAG_TOP_FRAME = 1 << 0,
    FLAG_WRITES_SP = 1 << 1,
    PCDATA_INLINE_INDEX = 2,
    FUNCDATA_INLINE_TREE = 3,

    /* Words of runtime.moduledata. */
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_DATA_1_18 = 38,
    MODULE_DATA_1_20 = 40,
    MODULE_WORDS = 48,
};

static struct cursor cursor_at(struct cursor whole, uint64_t offset)
{
    cursor_seek(&whole, offset);
    return cursor_part(&whole, whole.overran ? UINT64_MAX : cursor_left(&whole));
}

static uint32_t u32_at(struct cursor whole, uint64_t offset)
{
    cursor_seek(&whole, offset);
    uint32_t value = cursor_u32(&whole);
    return whole.overran ? ABSENT : value;
}

static const char *string_at(struct cursor whole, uint64_t offset)
{
    cursor_seek(&whole, offset);
    const char *text = cursor_string(&whole);
    return *text ? text : NULL;
}

/* Returns the offset of the names, or 0 if this is no table's start. */
static uint64_t read_header(struct go_table *table, struct cursor header, unsigned word_size)
{
    const struct cursor whole = header;
    uint32_t magic = cursor_u32(&header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&header))
        return 0;
    table->has_start_lines = magic == MAGIC_1_20;
    table->instruction_unit = cursor_u8(&header);
    if (cursor_u8(&header) != word_size)
        return 0;
    table->function_count = cursor_word(&header, word_size);
    cursor_take_array(&header, 2, word_size); /* the count of files, and a start that may be 0 */
    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                              &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = cursor_at(whole, cursor_word(&header, word_size));
    bool fits = !header.overran && table->function_count < table->functions.size / 8;
    return fits ? whole.size - table->names.size : 0;
}

/* Sets `slot` and `value` from the next relocation with an addend. */
static bool next_relocation(const struct elf_file *file, struct cursor *entries, uint64_t *slot,
                            uint64_t *value)
{
    *slot = cursor_word(entries, file->word_size);
    cursor_word(entries, file->word_size);
    *value = cursor_word(entries, file->word_size);
    return !entries->overran;
}

static struct cursor relocations_of(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_RELA);
    return elf_file_cursor(file, section ? section->bytes : (struct bytes){0});
}

/* Some linkers leave a pointer's value to its relocation. */
static bool read_module(const struct elf_file *file, uint64_t address, uint64_t names,
                        uint64_t words[MODULE_WORDS])
{
    struct cursor record = elf_file_cursor(file, elf_file_loaded(file, address));
    for (size_t i = 0; i < MODULE_WORDS; i++)
        words[i] = cursor_word(&record, file->word_size);
    struct cursor entries = relocations_of(file);
    for (uint64_t slot, value; next_relocation(file, &entries, &slot, &value);) {
        if ((slot - address) / file->word_size < MODULE_WORDS)
            words[(slot - address) / file->word_size] = value;
    }
    return words[MODULE_NAMES] == names;
}

/* The module's record has no symbol in a stripped program, but it starts with the table's address.
 */
static bool find_module(const struct elf_file *file, uint64_t header, uint64_t names,
                        uint64_t words[MODULE_WORDS])
{
    unsigned tries = 0;
    struct cursor entries = relocations_of(file);
    for (uint64_t slot, value; next_relocation(file, &entries, &slot, &value);) {
        if (value == header && tries++ < MAX_CANDIDATES && read_module(file, slot, names, words))
            return true;
    }
    static const char *const holders[] = {".go.module", ".noptrdata"};
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        const struct elf_section *section = elf_file_section(file, holders[i]);
        struct cursor data = elf_file_cursor(file, section ? section->bytes : (struct bytes){0});
        while (cursor_left(&data)) {
            uint64_t slot = section->address + data.offset;
            if (cursor_word(&data, file->word_size) == header && tries++ < MAX_CANDIDATES &&
                read_module(file, slot, names, words))
                return true;
        }
    }
    return false;
}

/* Since Go 1.26 it lies in the table's section, which tells it from words that later ones add. */
static uint64_t function_data_of(const struct go_table *table, const struct elf_section *section,
                                 bool is_own_section, const uint64_t words[MODULE_WORDS])
{
    if (!table->has_start_lines)
        return words[MODULE_DATA_1_18];
    for (size_t i = MODULE_DATA_1_20; is_own_section && i < MODULE_WORDS; i++) {
        if (words[i] - section->address < section->size)
            return words[i];
    }
    return words[MODULE_DATA_1_20];
}

static bool read_from(struct go_table *table, const struct elf_file *file, const char *name,
                      bool is_own_section)
{
    const struct elf_section *section = elf_file_section(file, name);
    if (!section)
        return false;
    struct cursor whole = elf_file_cursor(file, section->bytes);
    unsigned tries = 0;
    for (size_t at = 0; at < (is_own_section ? 1 : whole.size) && tries < MAX_CANDIDATES;
         at += file->word_size) {
        uint64_t names = read_header(table, cursor_at(whole, at), file->word_size);
        uint64_t header = section->address + at;
        uint64_t words[MODULE_WORDS];
        tries += names != 0;
        if (!names || !find_module(file, header, header + names, words))
            continue;
        table->text = words[MODULE_TEXT];
        table->function_data = elf_file_cursor(
            file, elf_file_loaded(file, function_data_of(table, section, is_own_section, words)));
        return true;
    }
    return false;
}

void go_table_read(struct go_table *table, const struct elf_file *file)
{
    /* A C linker merges the table of position-independent code into other data. */
    bool is_found =
        read_from(table, file, ".gopclntab", true) ||
        read_from(table, file, ".data.rel.ro.gopclntab", true) ||
        (elf_file_section(file, ".noptrdata") && read_from(table, file, ".data.rel.ro", false));
    if (!is_found)
        *table = (struct go_table){0};
}

static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + u32_at(table->functions, 8 * index);
}

static bool read_function(const struct go_table *table, uint64_t index,
                          struct go_function *function)
{
    struct cursor record = cursor_at(table->functions, u32_at(table->functions, 8 * index + 4));
    *function =
        (struct go_function){.start = start_of(table, index), .end = start_of(table, index + 1)};
    cursor_u32(&record); /* its start again */
    function->name = string_at(table->names, cursor_u32(&record));
    cursor_u64(&record); /* its arguments' size, and where it calls deferreturn */
    function->sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t table_count = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    cursor_take(&record, table->has_start_lines ? 5 : 1); /* and its kind */
    uint8_t flags = cursor_u8(&record);
    function->is_top_frame = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_WRITES_SP;
    cursor_u8(&record);
    uint8_t data_count = cursor_u8(&record);
    struct cursor tables = cursor_part(&record, 4ULL * table_count);
    struct cursor data = cursor_part(&record, 4ULL * data_count);
    function->inlined = u32_at(tables, 4ULL * PCDATA_INLINE_INDEX);
    function->inline_tree = u32_at(data, 4ULL * FUNCDATA_INLINE_TREE);
    return !record.overran && function->name;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t low = 0;
    for (uint64_t high = table->function_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_function(table, low - 1, function) && address < function->end;
}

/* A table is pairs of a change of value and a length of code. -1 if it lacks the address. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address)
{
    struct cursor pairs = cursor_at(table->values, offset);
    uint32_t value = UINT32_MAX;
    uint64_t end = function->start;
    for (unsigned step = 0; offset && step < MAX_STEPS; step++) {
        uint32_t change = (uint32_t)cursor_uleb128(&pairs);
        value += -(change & 1) ^ change >> 1;
        end += cursor_uleb128(&pairs) * table->instruction_unit;
        if ((!change && step) || pairs.overran)
            break;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address)
{
    return value_at(table, function, function->sizes, address);
}

static struct source_level line_at(const struct go_table *table, const struct go_function *function,
                                   uint64_t address, unsigned detail)
{
    if (!(detail & WANT_LINES))
        return (struct source_level){0};
    int32_t file = value_at(table, function, function->files, address);
    int32_t line = value_at(table, function, function->lines, address);
    if (file < 0 || line < 0)
        return (struct source_level){0};
    uint32_t name = u32_at(table->units, 4 * ((uint64_t)function->unit + (uint32_t)file));
    return (struct source_level){.file = string_at(table->files, name), .line = (uint32_t)line};
}

/* Gives the function inlined at `address`, and moves that to an instruction of its call's line. */
static const char *leave_inlined(const struct go_table *table, const struct go_function *function,
                                 uint64_t *address)
{
    int32_t index = value_at(table, function, function->inlined, *address);
    if (index < 0 || function->inline_tree == ABSENT)
        return NULL;
    uint64_t call = function->inline_tree + (table->has_start_lines ? 16ULL * (uint32_t)index + 4
                                                                    : 20ULL * (uint32_t)index + 12);
    *address = function->start + u32_at(table->function_data, call + 4);
    return string_at(table->names, u32_at(table->function_data, call));
}

void go_table_source(const struct go_table *table, const struct go_function *function,
                     uint64_t address, unsigned detail, source_levels *levels)
{
    levels->count = 0;
    for (const char *name = ""; name;) {
        struct source_level level = line_at(table, function, address, detail);
        bool goes_on = (detail & WANT_INLINES) && levels->count < MAX_INLINE_DEPTH;
        level.function = name = goes_on ? leave_inlined(table, function, &address) : NULL;
        level.inlined = (const struct source_definition *)(const void *)name;
        vec_push(levels, level);
    }
}
