#include "symbol/vector_table.h"

enum {
    RESET = 1,
    HARD_FAULT = 3,
    /* Vendors keep checksums and the like in the entries that the architecture reserves. */
    FIRST_RESERVED = 7,
    LAST_RESERVED = 13,
    MOST_EXCEPTIONS = 512,
};

/* The function that an entry points to, or 0. */
static uint64_t handler_at(struct binary *binary, uint32_t entry)
{
    struct extent function;
    bool is_function =
        entry & 1 && binary_function(binary, entry - 1, &function) && function.start == entry - 1;
    return is_function ? function.start : 0;
}

static void read_entries(struct binary *binary, const struct elf_section *section,
                         vector_table *table)
{
    struct bytes bytes = section->bytes;
    struct extent variable;
    if (binary_variable(binary, section->address, &variable) && variable.end > section->address)
        bytes.size = (size_t)MIN(bytes.size, variable.end - section->address);
    struct cursor words = elf_file_cursor(binary_file(binary), bytes);
    uint32_t stack_pointer = cursor_u32(&words);
    vec_push(table, 0);
    while (stack_pointer % 4 == 0 && cursor_left(&words) >= 4 && table->count < MOST_EXCEPTIONS) {
        uint32_t entry = cursor_u32(&words);
        uint64_t handler = handler_at(binary, entry);
        if (entry && !handler && (table->count < FIRST_RESERVED || table->count > LAST_RESERVED))
            break;
        vec_push(table, handler);
    }
}

vector_table vector_table_read(struct binary *binary)
{
    const struct elf_file *file = binary_file(binary);
    vector_table table = {0};
    vec_each(section, &file->sections) {
        if (!(section->flags & SHF_ALLOC))
            continue;
        read_entries(binary, section, &table);
        if (table.count > HARD_FAULT && table.items[RESET] && table.items[HARD_FAULT])
            break;
        table.count = 0;
    }
    return table;
}
