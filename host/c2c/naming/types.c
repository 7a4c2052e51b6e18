#include "c2c/naming/types.h"

#include "base/text.h"

#include <dwarf.h>
#include <inttypes.h>

/* Damaged DWARF may hold a type that contains itself. */
enum {
    MAX_DEPTH = 32,
    MAX_DIMENSIONS = 8,
};

struct descent {
    Dwarf_Die type;  /* without typedefs and qualifiers */
    uint64_t offset; /* what is left of it */
    bool knows_indexes, is_in_array;
    struct out *path;
};

bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type))
        return false;
    /* With -fdebug-types-section, a stub leads to the real type. */
    dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
    return true;
}

static bool peel(Dwarf_Die *type, Dwarf_Die *plain)
{
    return dwarf_peel_type(type, plain) == 0;
}

uint64_t type_size(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

bool type_target(Dwarf_Die *type, Dwarf_Die *target)
{
    Dwarf_Die plain;
    int tag = peel(type, &plain) ? dwarf_tag(&plain) : DW_TAG_invalid;
    return (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
            tag == DW_TAG_rvalue_reference_type) &&
           type_of(&plain, target) && type_size(target);
}

void type_write_name(Dwarf_Die *type, struct out *name)
{
    Dwarf_Die at = *type;
    size_t pointers = 0;
    for (int depth = 0; depth < MAX_DEPTH && !dwarf_diename(&at); depth++) {
        pointers += dwarf_tag(&at) == DW_TAG_pointer_type;
        Dwarf_Die inner;
        if (!type_of(&at, &inner))
            break;
        at = inner;
    }
    int tag = dwarf_tag(&at);
    out_text(name, tag == DW_TAG_structure_type ? "struct "
                   : tag == DW_TAG_union_type   ? "union "
                                                : "");
    out_text(name, dwarf_diename(&at)           ? dwarf_diename(&at)
                   : tag == DW_TAG_pointer_type ? "void"
                                                : "{...}");
    out_repeat(name, ' ', pointers > 0);
    out_repeat(name, '*', pointers);
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

/* 0 for a flexible array. */
static uint64_t dimension_length(Dwarf_Die *range)
{
    Dwarf_Word number;
    if (read_number(range, DW_AT_count, &number))
        return number;
    return read_number(range, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

static bool enter_array(struct descent *descent, Dwarf_Die *element)
{
    uint64_t lengths[MAX_DIMENSIONS];
    size_t count = 0;
    Dwarf_Die range;
    for (int end = dwarf_child(&descent->type, &range); !end && count < MAX_DIMENSIONS;
         end = dwarf_siblingof(&range, &range))
        lengths[count++] = dimension_length(&range);
    if (!type_of(&descent->type, element))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t stride = type_size(element);
        for (size_t inner = i + 1; inner < count; inner++)
            stride *= lengths[inner];
        if (!stride || (lengths[i] && descent->offset / stride >= lengths[i]))
            return false;
        if (descent->path && descent->knows_indexes)
            out_format(descent->path, "[%" PRIu64 "]", descent->offset / stride);
        else if (descent->path)
            out_text(descent->path, "[]");
        descent->offset %= stride;
    }
    descent->is_in_array = true;
    return count > 0;
}

static bool member_start(Dwarf_Die *member, Dwarf_Word *start)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    *start = 0;
    if (read_number(member, DW_AT_data_bit_offset, start)) {
        *start /= 8;
        return true;
    }
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return !dwarf_hasattr(member, DW_AT_declaration); /* a union's, unless it is static */
    if (dwarf_formudata(&attribute, start) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &steps, &count) != 0 || count != 1 ||
        steps[0].atom != DW_OP_plus_uconst)
        return false;
    *start = steps[0].number;
    return true;
}

/* Of those that cover the offset: the last to start, since a base class's padding may be reused. */
static bool find_member(struct descent *descent, Dwarf_Die *found, Dwarf_Die *found_type)
{
    bool has_found = false;
    uint64_t found_start = 0;
    Dwarf_Die member, type, plain;
    for (int end = dwarf_child(&descent->type, &member); !end;
         end = dwarf_siblingof(&member, &member)) {
        int tag = dwarf_tag(&member);
        Dwarf_Word start;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !member_start(&member, &start) ||
            start > descent->offset || !type_of(&member, &type) || !peel(&type, &plain))
            continue;
        uint64_t size = type_size(&type);
        if (size ? descent->offset - start >= size : dwarf_tag(&plain) != DW_TAG_array_type)
            continue;
        if (has_found && start <= found_start && dwarf_tag(found) != DW_TAG_inheritance)
            continue;
        *found = member;
        *found_type = type;
        found_start = start;
        has_found = true;
    }
    descent->offset -= found_start;
    return has_found;
}

/* The insides of an atomic or a lock are the library's business, but not those of a std::array. */
static bool is_private_to_library(const char *member)
{
    return text_starts_with(member, "_M_") || text_starts_with(member, "__");
}

static bool holds_elements(const char *member)
{
    return text_equals(member, "_M_elems") || text_equals(member, "__elems_");
}

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_find_part(Dwarf_Die *type, uint64_t offset, bool knows_indexes, struct type_part *part,
                    struct out *path)
{
    struct descent descent = {.offset = offset, .knows_indexes = knows_indexes, .path = path};
    Dwarf_Die inner = *type, member;
    const char *last_member = NULL;
    bool is_named = true;
    for (int depth = 0; depth < MAX_DEPTH && peel(&inner, &descent.type); depth++) {
        if (is_named)
            *part = (struct type_part){offset - descent.offset, type_size(&inner), inner,
                                       last_member, descent.is_in_array};
        int tag = dwarf_tag(&descent.type);
        is_named = tag == DW_TAG_array_type;
        if (is_named ? !enter_array(&descent, &inner)
                     : is_record(tag) && !find_member(&descent, &member, &inner))
            return false;
        if (is_named)
            continue;
        if (!is_record(tag))
            return descent.offset < type_size(&descent.type);
        const char *name = dwarf_tag(&member) == DW_TAG_member ? dwarf_diename(&member) : NULL;
        if (!name || holds_elements(name))
            continue;
        if (is_private_to_library(name))
            return true;
        if (path)
            out_format(path, "%s%s", path->size ? "." : "", name);
        last_member = name;
        is_named = true;
    }
    return false;
}
