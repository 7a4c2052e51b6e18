#include "symbol/line_table.h"

#include "base/out.h"
#include "symbol/call_frames.h"
#include "symbol/symbol_table.h"

#include <dwarf.h>

struct line_header {
    unsigned version, offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int line_base;
    const uint8_t *operand_counts; /* of opcodes 1 to opcode_base - 1 */
};

static const char *string_at(struct bytes strings, uint64_t offset)
{
    struct cursor cursor = cursor_over(strings.data, strings.size, false);
    cursor_seek(&cursor, offset);
    return cursor_string(&cursor);
}

/* Reads one field of a DWARF 5 file entry, as a string or as a number. */
static const char *read_field(struct cursor *cursor, uint64_t form, unsigned offset_size,
                              const struct line_sections *sections, uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        return cursor_string(cursor);
    case DW_FORM_line_strp:
        return string_at(sections->line_strings, cursor_word(cursor, offset_size));
    case DW_FORM_strp:
        return string_at(sections->strings, cursor_word(cursor, offset_size));
    case DW_FORM_udata:
        *number = cursor_uleb128(cursor);
        break;
    case DW_FORM_data1:
        *number = cursor_u8(cursor);
        break;
    case DW_FORM_data2:
        *number = cursor_u16(cursor);
        break;
    case DW_FORM_data4:
    case DW_FORM_data8:
        *number = cursor_word(cursor, form == DW_FORM_data8 ? 8 : 4);
        break;
    case DW_FORM_data16:
        cursor_take(cursor, 16);
        break;
    case DW_FORM_block:
        cursor_take(cursor, cursor_uleb128(cursor));
        break;
    default:
        cursor_take(cursor, UINT64_MAX);
    }
    return "";
}

/* DWARF 5 describes folders and files alike. This adds either to table->files. */
static void read_entries(struct line_table *table, struct cursor *cursor, unsigned offset_size,
                         const struct line_sections *sections)
{
    unsigned field_count = cursor_u8(cursor);
    const struct cursor layout = *cursor;
    for (unsigned i = 0; i < 2 * field_count; i++)
        cursor_uleb128(cursor);
    for (uint64_t left = cursor_uleb128(cursor); left && field_count && !cursor->overran; left--) {
        struct line_file entry = {.name = ""};
        struct cursor fields = layout;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_uleb128(&fields);
            uint64_t number = 0;
            const char *text =
                read_field(cursor, cursor_uleb128(&fields), offset_size, sections, &number);
            if (meaning == DW_LNCT_path)
                entry.name = text;
            else if (meaning == DW_LNCT_directory_index)
                entry.folder = number;
        }
        vec_push(&table->files, entry);
    }
}

static void read_old_entries(struct line_table *table, struct cursor *cursor,
                             const char *compile_folder)
{
    vec_push(&table->folders, compile_folder ? compile_folder : "");
    for (const char *folder; *(folder = cursor_string(cursor));)
        vec_push(&table->folders, folder);
    vec_push(&table->files, (struct line_file){.name = ""}); /* files count from 1 */
    for (const char *name; *(name = cursor_string(cursor));) {
        vec_push(&table->files, (struct line_file){.name = name, .folder = cursor_uleb128(cursor)});
        cursor_uleb128(cursor); /* its time and its size */
        cursor_uleb128(cursor);
    }
}

/* Leaves `unit` at the first instruction. */
static bool read_header(struct line_table *table, struct cursor *unit, struct line_header *header,
                        const struct line_sections *sections, const char *compile_folder)
{
    header->version = cursor_u16(unit);
    if (header->version >= 5)
        cursor_take(unit, 2); /* the sizes of an address and a segment */
    struct cursor rest = cursor_part(unit, cursor_word(unit, header->offset_size));
    header->instruction_size = cursor_u8(&rest);
    cursor_take(&rest, header->version >= 4 ? 2 : 1); /* operations a word, and is_stmt */
    header->line_base = (cursor_u8(&rest) ^ 0x80) - 0x80;
    header->line_range = cursor_u8(&rest);
    header->opcode_base = cursor_u8(&rest);
    header->operand_counts = cursor_take(&rest, header->opcode_base - 1U);
    if (rest.overran || !header->line_range || header->version < 2 || header->version > 5)
        return false;

    if (header->version < 5) {
        read_old_entries(table, &rest, compile_folder);
        return true;
    }
    read_entries(table, &rest, header->offset_size, sections);
    vec_each(folder, &table->files)
        vec_push(&table->folders, folder->name);
    table->files.count = 0;
    read_entries(table, &rest, header->offset_size, sections);
    return true;
}

struct line_machine {
    struct line_row row;
    size_t first_row; /* of the open sequence */
};

static void add_row(struct line_table *table, const struct line_machine *machine)
{
    /* Of several rows for one address, only the last covers any code. */
    if (table->rows.count > machine->first_row &&
        vec_last(&table->rows)->address == machine->row.address)
        table->rows.count--;
    vec_push(&table->rows, machine->row);
}

static void end_sequence(struct line_table *table, struct line_machine *machine)
{
    size_t first = machine->first_row;
    uint64_t start = table->rows.count > first ? table->rows.items[first].address : 0;
    if (start && start < machine->row.address)
        vec_push(&table->sequences, (struct line_sequence){start, machine->row.address, first,
                                                           table->rows.count - first});
    else
        table->rows.count = first;
    *machine = (struct line_machine){{.file = 1, .line = 1}, table->rows.count};
}

static void run_extended(struct line_table *table, struct line_machine *machine,
                         struct cursor *program)
{
    struct cursor operands = cursor_part(program, cursor_uleb128(program));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(table, machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_word(&operands, (unsigned)cursor_left(&operands));
}

static void run_program(struct line_table *table, const struct line_header *header,
                        struct cursor program)
{
    struct line_machine machine = {.row = {.file = 1, .line = 1}};
    struct line_row *row = &machine.row;
    while (cursor_left(&program)) {
        unsigned opcode = cursor_u8(&program);
        if (opcode >= header->opcode_base) {
            unsigned special = opcode - header->opcode_base;
            row->address += special / header->line_range * header->instruction_size;
            row->line += (uint32_t)(header->line_base + (int)(special % header->line_range));
            add_row(table, &machine);
            continue;
        }
        switch (opcode) {
        case 0:
            run_extended(table, &machine, &program);
            break;
        case DW_LNS_copy:
            add_row(table, &machine);
            break;
        case DW_LNS_advance_pc:
            row->address += cursor_uleb128(&program) * header->instruction_size;
            break;
        case DW_LNS_advance_line:
            row->line += (uint32_t)cursor_sleb128(&program);
            break;
        case DW_LNS_set_file:
            row->file = (uint32_t)cursor_uleb128(&program);
            break;
        case DW_LNS_const_add_pc:
            row->address +=
                (255U - header->opcode_base) / header->line_range * header->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += cursor_u16(&program);
            break;
        default:
            for (unsigned left = header->operand_counts[opcode - 1]; left; left--)
                cursor_uleb128(&program);
        }
    }
}

static int by_start(const void *left, const void *right)
{
    const struct line_sequence *one = left;
    const struct line_sequence *other = right;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(other->first_row, one->first_row);
}

/* Leaves `program` at the first instruction. */
static bool open_program(struct line_table *table, const struct line_sections *sections,
                         uint64_t offset, const char *compile_folder, struct line_header *header,
                         struct cursor *program)
{
    *table = (struct line_table){0};
    struct cursor section =
        cursor_over(sections->programs.data, sections->programs.size, sections->is_big_endian);
    cursor_seek(&section, offset);
    *program = dwarf_unit_at(&section, &header->offset_size);
    return read_header(table, program, header, sections, compile_folder);
}

void line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_folder)
{
    struct line_header header;
    struct cursor program;
    if (open_program(table, sections, offset, compile_folder, &header, &program))
        run_program(table, &header, program);
    vec_sort(&table->sequences, by_start);
}

void line_table_read_files(struct line_table *table, const struct line_sections *sections,
                           uint64_t offset, const char *compile_folder)
{
    struct line_header header;
    struct cursor program;
    open_program(table, sections, offset, compile_folder, &header, &program);
}

void line_table_free(struct line_table *table)
{
    vec_free(&table->folders);
    vec_free(&table->files);
    vec_free(&table->rows);
    vec_free(&table->sequences);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    size_t rank = vec_rank(&table->sequences, address);
    const struct line_sequence *sequence = rank ? &table->sequences.items[rank - 1] : NULL;
    if (!sequence || address >= sequence->end)
        return NULL;
    const struct line_row *rows = &table->rows.items[sequence->first_row];
    rank = address_rank(rows, sequence->row_count, sizeof *rows, address);
    return rank ? &rows[rank - 1] : NULL;
}

static void append_to_path(struct out *path, const char *part)
{
    if (part[0] == '/')
        path->size = 0;
    while (path->size && part[0] == '.' && part[1] == '/')
        part += 2;
    if (path->size && part[0] && path->data[path->size - 1] != '/')
        out_char(path, '/');
    out_text(path, part);
}

const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena)
{
    struct line_file *entry = file < table->files.count ? &table->files.items[file] : NULL;
    if (!entry || !entry->name[0])
        return NULL;
    if (!entry->path) {
        struct out path = {0};
        if (table->folders.count)
            append_to_path(&path, table->folders.items[0]);
        if (entry->folder && entry->folder < table->folders.count)
            append_to_path(&path, table->folders.items[entry->folder]);
        append_to_path(&path, entry->name);
        entry->path = arena_copy(arena, path.data, path.size);
        free(path.data);
    }
    return entry->path;
}
