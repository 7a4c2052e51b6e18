#include "symbol/source_index.h"

#include "base/id_map.h"
#include "symbol/line_table.h"
#include "symbol/symbol_table.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 256 /* of entries within entries */
};

struct range {
    uint64_t start, end;
    uint32_t owner; /* an index of a unit, a function or an inlined call */
};

typedef VEC(struct range) range_list;

struct source_definition {
    Dwarf_Die entry;
    const char *name;
    uint32_t unit; /* one that inlines it */
};

struct inlined_call {
    Dwarf_Die entry;
    const struct source_definition *definition; /* looked up when first needed */
    uint32_t outer;                             /* or NO_ID */
};

struct function {
    Dwarf_Die entry;
    bool is_read;
    VEC(struct inlined_call) calls;
    range_list call_ranges; /* an inner call comes after those around it */
};

struct unit {
    Dwarf_Die entry;
    bool has_functions, has_lines;
    VEC(struct function) functions;
    range_list function_ranges;
    struct line_table lines;
};

struct source_index {
    struct dwarf_file *opened;
    VEC(struct unit) units;
    range_list unit_ranges;
    struct line_sections line_sections[2]; /* of `opened`, and of its dwz file */
    bool has_line_sections[2];
    VEC(struct source_definition *) definitions;
    VEC(struct line_table) file_lists;
    struct id_map definition_ids, file_list_ids; /* by the address of an entry, and of a unit's */
    struct arena arena;
};

/* Returns whether the entry has any code. */
static bool add_ranges(range_list *ranges, Dwarf_Die *entry, size_t owner)
{
    size_t before = ranges->count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        /* Linkers move discarded code to 0 or 1. */
        if (start > 1 && start < end)
            vec_push(ranges, (struct range){start, end, (uint32_t)owner});
    }
    return ranges->count > before;
}

/* Where the linker merged copies of a function, the first unit's is the one that it kept. */
static int by_start(const void *left, const void *right)
{
    const struct range *one = left;
    const struct range *other = right;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(other->owner, one->owner);
}

static uint32_t owner_at(const range_list *sorted, uint64_t address)
{
    size_t rank = vec_rank(sorted, address);
    return rank && address < sorted->items[rank - 1].end ? sorted->items[rank - 1].owner : NO_ID;
}

struct source_index *source_index_open(const struct elf_file *file, const struct elf_file *shared)
{
    struct dwarf_file *opened = dwarf_file_open(file, shared, DWARF_FOR_SCOPES);
    if (!opened)
        return NULL;
    struct source_index *index = mem_new(struct source_index);
    index->opened = opened;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(opened->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        if (entry.addr && add_ranges(&index->unit_ranges, &entry, index->units.count))
            vec_push(&index->units, (struct unit){.entry = entry});
    }
    vec_sort(&index->unit_ranges, by_start);
    return index;
}

void source_index_close(struct source_index *index)
{
    if (!index)
        return;
    vec_each(unit, &index->units) {
        vec_each(function, &unit->functions) {
            vec_free(&function->calls);
            vec_free(&function->call_ranges);
        }
        vec_free(&unit->functions);
        vec_free(&unit->function_ranges);
        line_table_free(&unit->lines);
    }
    vec_each(files, &index->file_lists)
        line_table_free(files);
    vec_free(&index->file_lists);
    vec_free(&index->definitions);
    id_map_free(&index->definition_ids);
    id_map_free(&index->file_list_ids);
    vec_free(&index->units);
    vec_free(&index->unit_ranges);
    arena_free(&index->arena);
    dwarf_file_close(index->opened);
    free(index);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block;
}

/* C has functions only at the top, which saves reading nearly all entries. */
static unsigned function_depth(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                language == DW_LANG_C11;
    return is_c ? 1 : MAX_DEPTH;
}

static void list_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth_left)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(parent, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&entry, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram &&
            add_ranges(&unit->function_ranges, &entry, unit->functions.count))
            vec_push(&unit->functions, (struct function){.entry = entry});
        if (depth_left > 1 && may_hold_functions(tag))
            list_functions(unit, &entry, depth_left - 1);
    }
}

static void list_calls(struct function *function, Dwarf_Die *parent, uint32_t outer,
                       unsigned depth_left)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(parent, &entry); !end && depth_left;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        uint32_t id = (uint32_t)function->calls.count;
        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(&function->call_ranges, &entry, id);
            vec_push(&function->calls, (struct inlined_call){.entry = entry, .outer = outer});
            list_calls(function, &entry, id, depth_left - 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            list_calls(function, &entry, outer, depth_left - 1);
        }
    }
}

static struct function *function_at(struct source_index *index, struct unit *unit, uint64_t address)
{
    if (!unit->has_functions) {
        unit->has_functions = true;
        Dwarf_Die top = unit->entry;
        dwarf_file_follow_split(index->opened, &top);
        list_functions(unit, &top, function_depth(&top));
        vec_sort(&unit->function_ranges, by_start);
    }
    uint32_t id = owner_at(&unit->function_ranges, address);
    if (id == NO_ID)
        return NULL;
    struct function *function = &unit->functions.items[id];
    if (!function->is_read)
        list_calls(function, &function->entry, NO_ID, MAX_DEPTH);
    function->is_read = true;
    return function;
}

static uint32_t innermost_call(const struct function *function, uint64_t address)
{
    for (size_t i = function->call_ranges.count; i--;) {
        const struct range *range = &function->call_ranges.items[i];
        if (address - range->start < range->end - range->start)
            return range->owner;
    }
    return NO_ID;
}

static const char *name_of(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &attribute));
    /* In C, a linkage name is only an alias for the linker, such as __GI_strlen. */
    bool is_mangled = name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
    const char *plain = is_mangled ? NULL : dwarf_diename(entry);
    return plain ? plain : name;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : absent;
}

/* libdw checks a section offset against its section, which it has not been given here. */
static uint64_t line_program_offset(struct dwarf_file *holder, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Die top;
    uint8_t offset_size = 4;
    if (!dwarf_attr(unit, DW_AT_stmt_list, &attribute) ||
        !dwarf_diecu(unit, &top, NULL, &offset_size))
        return UINT64_MAX;
    struct bytes entries = dwarf_file_section(holder, ".debug_info");
    struct cursor value = elf_file_cursor(holder->file, entries);
    cursor_seek(&value, (uintptr_t)attribute.valp - (uintptr_t)entries.data);
    uint64_t offset = cursor_word(&value, offset_size);
    return value.overran ? UINT64_MAX : offset;
}

static const struct line_sections *line_sections_of(struct source_index *index,
                                                    struct dwarf_file *holder)
{
    bool is_shared = holder != index->opened;
    if (!index->has_line_sections[is_shared]) {
        index->has_line_sections[is_shared] = true;
        index->line_sections[is_shared] = (struct line_sections){
            .programs = dwarf_file_section(holder, ".debug_line"),
            .strings = dwarf_file_section(holder, ".debug_str"),
            .line_strings = dwarf_file_section(holder, ".debug_line_str"),
            .is_big_endian = holder->file->is_big_endian,
        };
    }
    return &index->line_sections[is_shared];
}

void source_index_open_lines(struct source_index *index)
{
    line_sections_of(index, index->opened);
}

static const char *compile_folder(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}

static void read_lines(struct source_index *index, struct unit *unit)
{
    line_table_read(&unit->lines, line_sections_of(index, index->opened),
                    line_program_offset(index->opened, &unit->entry), compile_folder(&unit->entry));
    unit->has_lines = true;
}

static const struct source_definition *definition_of(struct source_index *index, uint32_t unit,
                                                     Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Die entry;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &entry))
        entry = *call;
    uint32_t *id = id_map_at(&index->definition_ids, (uintptr_t)entry.addr);
    if (*id == NO_ID) {
        *id = (uint32_t)index->definitions.count;
        struct source_definition *added = arena_new(&index->arena, struct source_definition);
        *added = (struct source_definition){entry, name_of(call), unit};
        vec_push(&index->definitions, added);
    }
    return index->definitions.items[*id];
}

static struct source_level level_at(struct source_index *index, struct unit *unit, uint64_t file,
                                    uint64_t line)
{
    const char *path = line ? line_table_path(&unit->lines, file, &index->arena) : NULL;
    return (struct source_level){.file = path, .line = path ? (uint32_t)line : 0};
}

void source_index_find(struct source_index *index, uint64_t address, unsigned detail,
                       source_levels *levels)
{
    levels->count = 0;
    struct source_level level = {0};
    uint32_t unit_id = owner_at(&index->unit_ranges, address);
    struct unit *unit = unit_id == NO_ID ? NULL : &index->units.items[unit_id];
    if (unit && (detail & WANT_LINES)) {
        if (!unit->has_lines)
            read_lines(index, unit);
        const struct line_row *row = line_table_find(&unit->lines, address);
        if (row)
            level = level_at(index, unit, row->file, row->line);
    }

    struct function *function =
        unit && (detail & WANT_INLINES) ? function_at(index, unit, address) : NULL;
    for (uint32_t id = function ? innermost_call(function, address) : NO_ID; id != NO_ID;) {
        struct inlined_call *call = &function->calls.items[id];
        if (!call->definition)
            call->definition = definition_of(index, unit_id, &call->entry);
        level.function = call->definition->name;
        level.inlined = call->definition;
        if (level.function)
            vec_push(levels, level);
        level = (struct source_level){0};
        if (detail & WANT_LINES)
            level = level_at(index, unit, number_of(&call->entry, DW_AT_call_file, UINT64_MAX),
                             number_of(&call->entry, DW_AT_call_line, 0));
        id = call->outer;
    }
    vec_push(levels, level);
}

/*
 * The files that an attribute's number counts in. After link-time optimisation or dwz they are
 * those of another unit than the code's; a .dwo file's are its skeleton's, which is `user`.
 */
static struct line_table *files_for(struct source_index *index, Dwarf_Attribute *attribute,
                                    Dwarf_Die *user)
{
    struct dwarf_file *holder = index->opened;
    Dwarf *dwarf = dwarf_cu_getdwarf(attribute->cu);
    if (holder->shared && dwarf == holder->shared->dwarf)
        holder = holder->shared;
    Dwarf_Die unit;
    if (dwarf != holder->dwarf ||
        !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        unit = *user;
    uint32_t *id = id_map_at(&index->file_list_ids, (uintptr_t)unit.addr);
    if (*id == NO_ID) {
        *id = (uint32_t)index->file_lists.count;
        line_table_read_files(vec_add(&index->file_lists), line_sections_of(index, holder),
                              line_program_offset(holder, &unit), compile_folder(&unit));
    }
    return &index->file_lists.items[*id];
}

struct source_point source_index_definition(struct source_index *index,
                                            const struct source_definition *inlined,
                                            uint64_t address)
{
    uint32_t unit_id = inlined ? inlined->unit : owner_at(&index->unit_ranges, address);
    if (unit_id == NO_ID)
        return (struct source_point){0};
    struct unit *unit = &index->units.items[unit_id];
    const struct function *real = inlined ? NULL : function_at(index, unit, address);
    if (!inlined && !real)
        return (struct source_point){0};
    Dwarf_Die entry = inlined ? inlined->entry : real->entry;
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    int line;
    if (dwarf_formudata(dwarf_attr_integrate(&entry, DW_AT_decl_file, &attribute), &file) != 0 ||
        dwarf_decl_line(&entry, &line) != 0)
        return (struct source_point){0};
    struct line_table *files = files_for(index, &attribute, &unit->entry);
    return (struct source_point){line_table_path(files, file, &index->arena), (uint32_t)line};
}
