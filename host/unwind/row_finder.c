#include "unwind/row_finder.h"

#include "base/text.h"
#include "symbol/roots.h"
#include "unwind/instruction.h"

enum {
    /* A loader's entry point has no call-frame information, and often no size. */
    ENTRY_POINT_BYTES = 64
};

static bool is_at_entry_point(const struct code_site *site)
{
    struct extent function;
    uint64_t entry = binary_file(site->binary)->entry;
    if (binary_function(site->binary, site_inside(site), &function))
        return entry && function.start == entry;
    return entry && site->address - entry < ENTRY_POINT_BYTES;
}

static bool has_root_name(const struct code_site *site)
{
    struct extent function;
    return binary_function(site->binary, site_inside(site), &function) && function.name &&
           is_root_name(function.name);
}

bool site_is_usual_root(const struct code_site *site)
{
    const struct elf_file *file = binary_file(site->binary);
    return site->address - file->entry < ENTRY_POINT_BYTES || starts_threads(file->path);
}

bool site_may_be_root(const struct code_site *site)
{
    return site->binary && (is_at_entry_point(site) || has_root_name(site));
}

/* A call that never returns may come just before any function, and then only its name tells. */
static bool is_planted(const struct code_site *site)
{
    struct extent function;
    uint64_t callee;
    if (!site->is_return_address || site->abi->link == NO_REGISTER ||
        !binary_function(site->binary, site->address, &function) || function.start != site->address)
        return false;
    return !call_before(site, &callee) ||
           (function.name && is_root_name(function.name) && !text_equals(function.name, "main") &&
            function.start != binary_file(site->binary)->entry);
}

static bool is_same_location(struct location one, struct location other)
{
    return one.kind == other.kind && one.source == other.source && one.offset == other.offset;
}

/*
 * Clang describes a prologue only at its end and an epilogue not at all, nor does GCC those of
 * Thumb-1, and libgcc's assembly is often described wrongly. A way without a call cannot be wrong.
 */
static void correct_by_code(const struct code_site *site, struct row *row)
{
    if (site->is_return_address || row->is_signal_frame ||
        row->return_address.kind == LOCATION_UNDEFINED)
        return;
    struct row scanned;
    bool claims_no_frame = is_same_location(row->cfa, register_plus(site->abi->sp, 0)) &&
                           is_same_location(row->return_address, register_plus(site->abi->link, 0));
    if ((row_from_code(site, SCAN_EPILOGUE, &scanned) ||
         (claims_no_frame && row_from_code(site, SCAN_PROLOGUE, &scanned))) &&
        scanned.cfa.source == site->abi->sp &&
        !(is_same_location(row->cfa, scanned.cfa) &&
          is_same_location(row->return_address, scanned.return_address)))
        *row = scanned;
}

static bool row_from_description(const struct code_site *site, const struct frame_entry *entry,
                                 struct row *row)
{
    if (!row_from_call_frames(entry, site_inside(site), row))
        return false;
    correct_by_code(site, row);
    correct_save_helper(site, row);
    return true;
}

static enum rule_kind described_kind(const struct row *row)
{
    return row->return_address.kind == LOCATION_UNDEFINED ? RULE_ROOT : RULE_STEP;
}

/* The index says of a naked function too that it has no frame, which a call disproves. */
static bool row_from_instructions(const struct code_site *site, struct row *row)
{
    return (site->is_return_address && row_from_arm_index(site, row) &&
            row->return_address.kind != LOCATION_REGISTER) ||
           row_from_code(site, SCAN_ANY, row) ||
           (!site->is_return_address && row_from_arm_index(site, row));
}

static struct function_traits traits_at(struct row_finder *finder, const struct code_site *site)
{
    struct extent function;
    if (!binary_function(site->binary, site_inside(site), &function))
        return (struct function_traits){0};
    if (finder->binary != site->binary || finder->function_start != function.start)
        *finder = (struct row_finder){site->binary, function.start,
                                      function_traits_of(site->binary, site->abi, &function)};
    return finder->traits;
}

/* Without ENTRY(), a linker names the start of .text, where any function may be. */
static bool is_reset_handler(const struct code_site *site)
{
    bool is_thumb = site_is_thumb(site);
    return is_at_entry_point(site) && is_thumb == binary_file(site->binary)->starts_in_thumb;
}

/* Clang leaves .cfi_signal_frame and .cfi_return_column out of .debug_frame. A saved pc shows both.
 */
static void restore_signal_frame(const struct code_site *site, struct frame_entry *entry)
{
    struct row row;
    if (site->abi->arch == ARCH_ARM && row_from_call_frames(entry, site_inside(site), &row) &&
        row.registers[ARM_PC].kind == LOCATION_AT_CFA) {
        entry->is_signal_frame = true;
        entry->return_column = ARM_PC;
    }
}

/* After "pophi {r4, lr}" only the flags tell whether the frame is gone, and a sample has none. */
static bool follows_conditional_pop(const struct code_site *site)
{
    if (site->abi->arch != ARCH_ARM || site->is_return_address || site_is_thumb(site))
        return false;
    struct instruction before = decode_at(site, false, site->address - 4);
    return before.operation == OP_LOAD && before.condition != ALWAYS && before.base == ARM_SP &&
           before.writeback && !instruction_writes_pc(site->abi, &before) &&
           decode_at(site, false, site->address).condition == before.condition;
}

static enum rule_kind find_firmware_row(struct row_finder *finder, const struct code_site *site,
                                        struct row *row)
{
    if (is_planted(site))
        return RULE_PLANTED;
    struct frame_entry entry;
    struct extent function;
    bool has_entry = binary_frame_entry(site->binary, site_inside(site), &entry);
    /* A function that is copied to RAM may lie among the variables. */
    if (!has_entry && !elf_file_is_code(binary_file(site->binary), site_inside(site)) &&
        !binary_function(site->binary, site_inside(site), &function))
        return RULE_NOT_CODE;

    struct function_traits traits = traits_at(finder, site);
    if (has_entry && traits.ends_exception)
        restore_signal_frame(site, &entry);
    if (is_reset_handler(site) || traits.switches_tasks || traits.is_exit_stub ||
        (traits.ends_exception && !(has_entry && entry.is_signal_frame)))
        return RULE_ROOT;
    if (follows_conditional_pop(site))
        return RULE_STUCK;
    bool is_described = has_entry && row_from_description(site, &entry, row);
    if (is_described && (!traits.hides_link || described_kind(row) == RULE_ROOT))
        return described_kind(row);

    struct row scanned;
    if (row_from_instructions(site, &scanned)) {
        *row = scanned;
        return RULE_STEP;
    }
    if (site_may_be_root(site))
        return RULE_ROOT;
    return is_described ? RULE_NO_RETURN : RULE_STUCK;
}

/* makecontext() and its like put a function's start where a fiber's return address would be. */
static bool starts_fiber(const struct code_site *site)
{
    uint64_t callee;
    if (!site->is_return_address ||
        (site->abi->link == NO_REGISTER ? x86_call_may_precede(site) : call_before(site, &callee)))
        return false;
    struct extent function;
    return binary_function(site->binary, site->address, &function) &&
           function.start == site->address;
}

/*
 * Elsewhere, undescribed code is mostly a JIT's built-ins, which keep a frame pointer and are too
 * many to scan.
 */
static bool may_hold_c_library(const struct code_site *site)
{
    return site->abi->arch == ARCH_X86_64 && !elf_file_needs_libraries(binary_file(site->binary));
}

static enum rule_kind find_program_row(const struct code_site *site, struct row *row)
{
    if (!elf_file_is_code(binary_file(site->binary), site_inside(site)))
        return RULE_NOT_CODE;
    struct go_function go;
    if (go_table_find(binary_go_table(site->binary), site_inside(site), &go))
        return row_from_signal_return(site, row) ? RULE_STEP : row_from_go(site, &go, row);
    struct frame_entry entry;
    bool has_entry = binary_frame_entry(site->binary, site_inside(site), &entry);
    /* Where a vDSO describes its signal frame, it leaves out the registers. */
    if ((!has_entry || entry.is_signal_frame || site->is_return_address) &&
        row_from_signal_return(site, row))
        return RULE_STEP;
    if (starts_fiber(site)) {
        row->is_signal_frame = true; /* no call precedes it either */
        return starts_threads(binary_file(site->binary)->path) ||
                       has_root_name(
                           &(struct code_site){site->binary, site->abi, site->address, false})
                   ? RULE_ROOT
                   : RULE_PLANTED;
    }
    if (has_entry && row_from_description(site, &entry, row))
        return described_kind(row);
    if (is_at_entry_point(site))
        return RULE_ROOT;
    if (row_from_instructions(site, row))
        return RULE_STEP;
    if (has_root_name(site))
        return RULE_ROOT;
    if (may_hold_c_library(site) && row_from_x86_code(site, row))
        return RULE_STEP;
    if (site->is_return_address && is_unnamed_root(site->binary, site_inside(site)))
        return RULE_ROOT;
    return site->abi->link == NO_REGISTER && row_from_x86_edges(site, row) ? RULE_STEP : RULE_STUCK;
}

enum rule_kind find_row(struct row_finder *finder, enum object_kind kind,
                        const struct code_site *site, struct row *row)
{
    if (kind == OBJECT_FIRMWARE || kind == OBJECT_LINKED)
        return site->binary ? find_firmware_row(finder, site, row) : RULE_STUCK;
    enum rule_kind found = site->binary ? find_program_row(site, row) : RULE_STUCK;
    if (found != RULE_STUCK || row->is_go)
        return found;
    row_from_frame_pointer(site->abi, row);
    return RULE_GUESS;
}
