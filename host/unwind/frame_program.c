/* Runs the instructions of a CIE and an FDE up to an address: DWARF 5, section 6.4.2. */
#include "unwind/row.h"

#include <dwarf.h>

enum {
    MAX_REMEMBERED = 8,
    NEGATE_RETURN_ADDRESS_STATE = 0x2d, /* AArch64's use of DW_CFA_GNU_window_save */
};

struct program {
    const struct frame_entry *entry;
    uint64_t address, goal;
    struct row *row;
    struct row initial;
    struct location ignored; /* takes the rules of floating-point registers */
    unsigned remembered_count;
    struct row *remembered;
};

static struct location *column(struct program *program, struct row *row, uint64_t number)
{
    if (number == program->entry->return_column)
        return &row->return_address;
    return number < REGISTER_COUNT ? &row->registers[number] : &program->ignored;
}

static uint8_t read_register(struct cursor *code)
{
    uint64_t number = cursor_uleb128(code);
    return number < REGISTER_COUNT ? (uint8_t)number : NO_REGISTER;
}

static struct location read_expression(struct cursor *code, enum location_kind kind)
{
    struct cursor block = cursor_part(code, cursor_uleb128(code));
    return (struct location){(uint8_t)kind, .expression_size = (uint32_t)block.size,
                             .expression = block.data};
}

static int64_t read_factored(const struct program *program, struct cursor *code, bool is_signed)
{
    return (int64_t)(cursor_leb128(code, is_signed) * (uint64_t)program->entry->data_alignment);
}

static void restore(struct program *program, uint64_t number)
{
    *column(program, program->row, number) = *column(program, &program->initial, number);
}

static bool set_register(struct program *program, uint8_t opcode, struct cursor *code)
{
    struct location *location = column(program, program->row, cursor_uleb128(code));
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *location = at_cfa(read_factored(program, code, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *location = (struct location){
            LOCATION_CFA, .offset = read_factored(program, code, opcode == DW_CFA_val_offset_sf)};
        return true;
    case DW_CFA_undefined:
        *location = (struct location){.kind = LOCATION_UNDEFINED};
        return true;
    case DW_CFA_same_value:
        *location = (struct location){.kind = LOCATION_UNCHANGED};
        return true;
    case DW_CFA_register:
        *location = register_plus(read_register(code), 0);
        return true;
    case DW_CFA_expression:
        *location = read_expression(code, LOCATION_AT_EXPRESSION);
        return true;
    case DW_CFA_val_expression:
        *location = read_expression(code, LOCATION_EXPRESSION);
        return true;
    default:
        return false;
    }
}

static bool run_one(struct program *program, uint8_t opcode, struct cursor *code)
{
    struct row *row = program->row;
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_set_loc:
        program->address = cursor_word(code, program->entry->word_size);
        return true;
    case DW_CFA_advance_loc1:
        program->address += cursor_u8(code) * program->entry->code_alignment;
        return true;
    case DW_CFA_advance_loc2:
        program->address += cursor_u16(code) * program->entry->code_alignment;
        return true;
    case DW_CFA_advance_loc4:
        program->address += cursor_u32(code) * program->entry->code_alignment;
        return true;
    case DW_CFA_restore_extended:
        restore(program, cursor_uleb128(code));
        return true;
    case DW_CFA_remember_state:
        if (program->remembered_count == MAX_REMEMBERED)
            return false;
        program->remembered[program->remembered_count++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!program->remembered_count)
            return false;
        *row = program->remembered[--program->remembered_count];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        row->cfa = register_plus(read_register(code), 0);
        row->cfa.offset = opcode == DW_CFA_def_cfa ? (int64_t)cursor_uleb128(code)
                                                   : read_factored(program, code, true);
        return true;
    case DW_CFA_def_cfa_register:
        row->cfa = register_plus(read_register(code),
                                 row->cfa.kind == LOCATION_REGISTER ? row->cfa.offset : 0);
        return true;
    case DW_CFA_def_cfa_offset:
        row->cfa = register_plus(row->cfa.source, (int64_t)cursor_uleb128(code));
        return true;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa = register_plus(row->cfa.source, read_factored(program, code, true));
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa = read_expression(code, LOCATION_EXPRESSION);
        return true;
    case NEGATE_RETURN_ADDRESS_STATE:
        row->is_signed = !row->is_signed;
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb128(code);
        return true;
    default:
        return set_register(program, opcode, code);
    }
}

static bool run(struct program *program, struct cursor code)
{
    while (cursor_left(&code) && program->address <= program->goal) {
        uint8_t opcode = cursor_u8(&code);
        uint8_t operand = opcode & 0x3f;
        if (opcode - operand == DW_CFA_advance_loc)
            program->address += operand * program->entry->code_alignment;
        else if (opcode - operand == DW_CFA_offset)
            *column(program, program->row, operand) = at_cfa(read_factored(program, &code, false));
        else if (opcode - operand == DW_CFA_restore)
            restore(program, operand);
        else if (!run_one(program, opcode, &code))
            return false;
    }
    return !code.overran;
}

bool row_from_call_frames(const struct frame_entry *entry, uint64_t address, struct row *row)
{
    struct row remembered[MAX_REMEMBERED];
    struct program program = {entry, entry->start, address, row, .remembered = remembered};
    *row = (struct row){.is_signal_frame = entry->is_signal_frame};
    if (!run(&program, entry->initial_instructions))
        return false;
    program.initial = *row;
    if (!run(&program, entry->instructions))
        return false;
    if (row->return_address.kind == LOCATION_UNCHANGED) {
        if (entry->return_column >= REGISTER_COUNT)
            return false;
        row->return_address = register_plus((unsigned)entry->return_column, 0);
    }
    /* The call replaced what the caller had there. */
    if (entry->return_column < REGISTER_COUNT)
        row->registers[entry->return_column].kind = LOCATION_UNDEFINED;
    return row->cfa.kind != LOCATION_UNCHANGED || row->return_address.kind == LOCATION_UNDEFINED;
}
