#include "c2c/naming/debug_index.h"

#include "c2c/naming/types.h"
#include "symbol/dwarf_file.h"

#include <dwarf.h>
#include <gelf.h>

enum {
    MAX_NESTING = 64
};

struct function_search {
    uint64_t address;
    Dwarf_Die found;
    bool has_found;
};

void debug_index_free(struct debug_index *index)
{
    id_map_free(&index->read_units);
    id_map_free(&index->function_by_start);
    table_free(&index->variables);
    vec_free(&index->thread_locals);
    vec_free(&index->functions);
    if (index->call_frames)
        dwarf_cfi_end(index->call_frames);
    elf_end(index->program);
}

/* `outline` has the unit's address ranges, and `root` its entries. They differ with split DWARF. */
static bool next_unit(const struct debug_index *index, Dwarf_CU **unit, Dwarf_Die *outline,
                      Dwarf_Die *root)
{
    if (dwarf_get_units(index->dwarf->dwarf, *unit, unit, NULL, NULL, outline, NULL) != 0)
        return false;
    *root = *outline;
    dwarf_file_follow_split(index->dwarf, root);
    return true;
}

static int try_function(Dwarf_Die *function, void *context)
{
    struct function_search *search = context;
    search->has_found = dwarf_haspc(function, search->address) > 0;
    search->found = *function;
    return search->has_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

bool debug_index_function(struct debug_index *index, uint64_t address, Dwarf_Die *function)
{
    struct extent extent;
    if (!binary_function(index->binary, address, &extent))
        return false;
    uint32_t *id = id_map_at(&index->function_by_start, extent.start);
    if (*id == NO_ID) {
        struct function_search search = {.address = address};
        Dwarf_Die outline, root;
        for (Dwarf_CU *unit = NULL;
             !search.has_found && next_unit(index, &unit, &outline, &root);) {
            if (dwarf_haspc(&outline, address) > 0)
                dwarf_getfuncs(&root, try_function, &search, 0);
        }
        *id = (uint32_t)index->functions.count;
        vec_push(&index->functions, search.has_found ? search.found : (Dwarf_Die){0});
    }
    *function = index->functions.items[*id];
    return function->addr != NULL;
}

/* Go writes blocks where DWARF 4 wants expressions. A short one has the same bytes in either form.
 */
Dwarf_Attribute *location_attribute(Dwarf_Die *entry, unsigned name, Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    if (!dwarf_attr(entry, name, attribute))
        return NULL;
    if (attribute->form == DW_FORM_block1 && dwarf_formblock(attribute, &block) == 0 &&
        block.length <= INT8_MAX)
        attribute->form = DW_FORM_exprloc;
    return attribute;
}

static void add_variable(struct debug_index *index, Dwarf_Die *entry)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;
    if (!location_attribute(entry, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) != 0 || count == 0)
        return;
    struct static_variable variable = {steps[0].number, *entry};
    uint8_t first = steps[0].atom, last = steps[count - 1].atom;
    if (count == 2 && (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)) {
        if (first == DW_OP_const4u || first == DW_OP_const8u)
            vec_push(&index->thread_locals, variable);
        return;
    }
    bool is_indexed = (first == DW_OP_addrx || first == DW_OP_GNU_addr_index) &&
                      dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
                      dwarf_formaddr(&indexed, &variable.start) == 0;
    if (count == 1 && (first == DW_OP_addr || is_indexed))
        (void)table_intern(&index->variables, &variable, sizeof variable.start);
}

static void add_variables(struct debug_index *index, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    for (int end = depth < MAX_NESTING ? dwarf_child(parent, &entry) : 1; !end;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable)
            add_variable(index, &entry);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            add_variables(index, &entry, depth + 1);
    }
}

static void read_unit(struct debug_index *index, Dwarf_Die *root)
{
    uint32_t *is_read = id_map_at(&index->read_units, (uintptr_t)root->addr);
    if (*is_read == NO_ID) {
        *is_read = true;
        add_variables(index, root, 0);
    }
}

static void read_unit_of(struct debug_index *index, uint64_t code_address)
{
    Dwarf_Die function, root;
    if (debug_index_function(index, code_address, &function) &&
        dwarf_diecu(&function, &root, NULL, NULL))
        read_unit(index, &root);
}

static void read_all_units(struct debug_index *index)
{
    Dwarf_Die outline, root;
    for (Dwarf_CU *unit = NULL; !index->has_read_all && next_unit(index, &unit, &outline, &root);)
        read_unit(index, &root);
    index->has_read_all = true;
}

static bool find_variable(struct debug_index *index, uint64_t start,
                          struct static_variable *variable)
{
    const struct table_slot *slot =
        table_index_probe(&index->variables.index, index->variables.items, index->variables.count,
                          sizeof *variable, &start, sizeof start);
    if (!slot->id_plus_one || !index->variables.items)
        return false;
    *variable = index->variables.items[slot->id_plus_one - 1];
    return true;
}

bool debug_index_variable(struct debug_index *index, uint64_t address, uint64_t user,
                          struct static_variable *variable)
{
    struct extent symbol;
    if (!binary_variable(index->binary, address, &symbol))
        return false;
    read_unit_of(index, user);
    if (find_variable(index, symbol.start, variable))
        return true;
    read_all_units(index);
    return find_variable(index, symbol.start, variable);
}

static bool find_thread_local(struct debug_index *index, uint64_t offset,
                              struct static_variable *variable)
{
    vec_each(candidate, &index->thread_locals) {
        Dwarf_Die type;
        if (type_of(&candidate->entry, &type) && offset - candidate->start < type_size(&type)) {
            *variable = *candidate;
            return true;
        }
    }
    return false;
}

bool debug_index_thread_local(struct debug_index *index, uint64_t offset, uint64_t user,
                              struct static_variable *variable)
{
    read_unit_of(index, user);
    if (find_thread_local(index, offset, variable))
        return true;
    read_all_units(index);
    return find_thread_local(index, offset, variable);
}

/* The DWARF may be in a debug file, which lacks the program's segments and .eh_frame. */
static Elf *open_program(struct debug_index *index)
{
    struct bytes image = binary_file(index->binary)->image;
    if (!index->program && elf_version(EV_CURRENT) != EV_NONE)
        index->program = elf_memory((char *)image.data, image.size);
    return index->program;
}

Dwarf_CFI *debug_index_call_frames(struct debug_index *index)
{
    if (!index->call_frames && open_program(index))
        index->call_frames = dwarf_getcfi_elf(index->program);
    return index->call_frames;
}

uint64_t debug_index_thread_block_size(struct debug_index *index)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    bool is_program = gelf_getehdr(open_program(index), &header) && header.e_type == ET_EXEC;
    uint64_t size = 0;
    for (int i = 0; gelf_getphdr(index->program, i, &segment); i++) {
        is_program |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_TLS && segment.p_align)
            size = (segment.p_memsz + segment.p_align - 1) / segment.p_align * segment.p_align;
    }
    /* The C library can be run as a program too, and so names an interpreter. */
    return is_program && !strstr(binary_file(index->binary)->path, "libc.so") ? size : 0;
}
