#include "symbol/variable_path.h"

#include <dwarf.h>

enum {
    DEEPEST_UNNAMED_MEMBER = 4
};

/* One name of a path. */
struct step {
    const char *name;
    size_t length;
};

static struct step step_at(const char *path)
{
    return (struct step){path, strcspn(path, ".|")};
}

static bool has_name(Dwarf_Die *entry, struct step step)
{
    const char *name = dwarf_diename(entry);
    return name && strncmp(name, step.name, step.length) == 0 && !name[step.length];
}

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Die named;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &named) &&
           dwarf_peel_type(&named, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* Moves the path on to a variable or a member, whose address it already has. */
static bool enter(struct variable_path *path, Dwarf_Die *entry)
{
    if (!type_of(entry, &path->type))
        return false;
    path->size = size_of(&path->type);
    Dwarf_Die element;
    if (dwarf_tag(&path->type) == DW_TAG_array_type && type_of(&path->type, &element)) {
        uint64_t stride = size_of(&element);
        if (stride <= 1) {
            path->kind = VALUE_TEXT;
            return stride;
        }
        path->count = path->size / stride;
        path->stride = path->size = stride;
        path->type = element;
    }
    int tag = dwarf_tag(&path->type);
    path->kind = tag == DW_TAG_pointer_type                                 ? VALUE_POINTER
                 : tag == DW_TAG_structure_type || tag == DW_TAG_union_type ? VALUE_STRUCT
                                                                            : VALUE_NUMBER;
    return path->size && (path->kind == VALUE_STRUCT || path->size <= sizeof(uint64_t));
}

static bool enter_member(struct variable_path *path, struct step step, unsigned depth)
{
    Dwarf_Die member;
    if (path->kind != VALUE_STRUCT || dwarf_child(&path->type, &member) != 0)
        return false;
    do {
        bool is_unnamed = !dwarf_diename(&member) && depth < DEEPEST_UNNAMED_MEMBER;
        if (dwarf_tag(&member) != DW_TAG_member || !(is_unnamed || has_name(&member, step)))
            continue;
        Dwarf_Attribute attribute;
        Dwarf_Word offset = 0;
        dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &offset);
        struct variable_path inner = *path;
        inner.address += offset;
        if (enter(&inner, &member) && (!is_unnamed || enter_member(&inner, step, depth + 1))) {
            *path = inner;
            return true;
        }
    } while (dwarf_siblingof(&member, &member) == 0);
    return false;
}

/* 0 for a declaration, and for a variable that the linker has dropped. */
static uint64_t address_of(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || !count)
        return 0;
    Dwarf_Addr address = 0;
    if (operations[0].atom == DW_OP_addr)
        address = operations[0].number;
    else if (operations[0].atom == DW_OP_addrx &&
             dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    /* Clang gathers small variables in one, and gives their offsets in it. */
    if (count == 2 && operations[1].atom == DW_OP_plus_uconst)
        return address ? address + operations[1].number : 0;
    return count == 1 ? address : 0;
}

static bool enter_variable(struct variable_path *path, Dwarf *dwarf, struct step step)
{
    Dwarf_Die unit;
    Dwarf_Die entry;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL) == 0;) {
        for (int end = dwarf_child(&unit, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
            if (dwarf_tag(&entry) != DW_TAG_variable || !has_name(&entry, step))
                continue;
            path->address = address_of(&entry);
            if (path->address)
                return enter(path, &entry);
        }
    }
    return false;
}

/* The first step is to a variable if there is a `dwarf`, and else to a member of `start`. */
static struct variable_path follow(struct variable_path start, Dwarf *dwarf, const char *paths)
{
    while (paths) {
        struct variable_path path = start;
        struct step step = step_at(paths);
        bool is_found = dwarf ? enter_variable(&path, dwarf, step) : enter_member(&path, step, 0);
        while (is_found && step.name[step.length] == '.') {
            step = step_at(step.name + step.length + 1);
            is_found = enter_member(&path, step, 0);
        }
        if (is_found)
            return path;
        paths = strchr(paths, '|');
        paths = paths ? paths + 1 : NULL;
    }
    return (struct variable_path){0};
}

struct variable_path variable_path_find(struct binary *binary, const char *paths)
{
    const struct dwarf_file *file = binary_dwarf(binary);
    return follow((struct variable_path){.count = 1}, file ? file->dwarf : NULL, paths);
}

struct variable_path variable_path_behind(const struct variable_path *pointer, const char *paths)
{
    struct variable_path start = {.kind = VALUE_STRUCT, .count = 1};
    Dwarf_Die type = pointer->type;
    if (pointer->kind != VALUE_POINTER || !type_of(&type, &start.type))
        return (struct variable_path){0};
    return follow(start, NULL, paths);
}
