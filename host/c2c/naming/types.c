#include "c2c/naming/types.h"

#include "base/text.h"

#include <dwarf.h>
#include <inttypes.h>

/* Damaged DWARF may hold a type that contains itself. */
enum {
    MAX_DEPTH = 32,
    MAX_DIMENSIONS = 8,
};

enum {
    ARC_COUNTS_SIZE = 2 * sizeof(uint64_t)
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

static bool type_target(Dwarf_Die *type, Dwarf_Die *target)
{
    Dwarf_Die plain;
    int tag = peel(type, &plain) ? dwarf_tag(&plain) : DW_TAG_invalid;
    return (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
            tag == DW_TAG_rvalue_reference_type) &&
           type_of(&plain, target) && type_size(target);
}

static bool is_rust(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

static bool is_go(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Go;
}

static bool is_called(Dwarf_Die *entry, const char *prefix)
{
    return dwarf_diename(entry) && text_starts_with(dwarf_diename(entry), prefix);
}

void type_write_name(Dwarf_Die *type, struct out *name)
{
    Dwarf_Die at = *type;
    size_t pointers = 0;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        if (dwarf_diename(&at) && dwarf_tag(&at) != DW_TAG_array_type)
            break;
        pointers += dwarf_tag(&at) == DW_TAG_pointer_type;
        Dwarf_Die inner;
        if (!type_of(&at, &inner))
            break;
        at = inner;
    }
    int tag = is_rust(&at) || is_go(&at) ? DW_TAG_invalid : dwarf_tag(&at);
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

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* The insides of an atomic, a lock or a container are the library's business. */
static bool is_private_to_library(Dwarf_Die *record, const char *member)
{
    static const char *const rust_types[] = {"Mutex<", "RwLock<", "Vec<",     "Arc<",
                                             "Rc<",    "Box<",    "NonNull<", "&"};
    if (is_go(record))
        return is_called(record, "sync.") || is_called(record, "sync/atomic.") ||
               is_called(record, "[]");
    if (!is_rust(record))
        return text_starts_with(member, "_M_") || text_starts_with(member, "__");
    for (size_t i = 0; i < COUNT_OF(rust_types); i++) {
        if (is_called(record, rust_types[i]))
            return true;
    }
    return is_called(record, "Atomic") && type_size(record) <= sizeof(uint64_t);
}

/* A library's wrapper that the program sees through, as it does std::array. */
static bool is_transparent(Dwarf_Die *record, const char *member)
{
    if (is_rust(record))
        return is_called(record, "UnsafeCell<") || is_called(record, "Cell<") ||
               (is_called(record, "ArcInner<") && text_equals(member, "data"));
    return text_equals(member, "_M_elems") || text_equals(member, "__elems_");
}

static const char *member_name(Dwarf_Die *member)
{
    return dwarf_tag(member) == DW_TAG_member ? dwarf_diename(member) : NULL;
}

/* Rust numbers the members of a tuple "__0", "__1" and so on. */
static void write_member(struct out *path, Dwarf_Die *record, const char *name)
{
    bool is_numbered = is_rust(record) && text_starts_with(name, "__");
    out_format(path, "%s%s", path->size ? "." : "", name + (is_numbered ? strlen("__") : 0));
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
            *part = (struct type_part){offset - descent.offset, type_size(&inner), last_member,
                                       descent.is_in_array};
        int tag = dwarf_tag(&descent.type);
        is_named = tag == DW_TAG_array_type;
        if (is_named ? !enter_array(&descent, &inner)
                     : is_record(tag) && !find_member(&descent, &member, &inner))
            return false;
        if (is_named)
            continue;
        if (!is_record(tag))
            return descent.offset < type_size(&descent.type);
        const char *name = member_name(&member);
        if (!name || is_transparent(&descent.type, name))
            continue;
        if (is_private_to_library(&descent.type, name))
            return true;
        if (path)
            write_member(path, &descent.type, name);
        last_member = name;
        is_named = true;
    }
    return false;
}

bool type_has_own_members(Dwarf_Die *type)
{
    struct type_part part;
    return !type_find_part(type, 0, false, &part, NULL) || part.member;
}

/* The variable that a member of a closure stands for; or NULL. GCC's closures have no name. */
static const char *captured_name(Dwarf_Die *record, const char *member)
{
    if (text_starts_with(member, "_ref__"))
        return member + strlen("_ref__");
    return !dwarf_diename(record) && text_starts_with(member, "__") ? member + strlen("__") : NULL;
}

/* Whether this member is where a vector, a span or a slice keeps the address of its elements. */
static bool holds_elements(Dwarf_Die *record, const char *member)
{
    return text_equals(member, "_M_start") || text_equals(member, "__begin_") ||
           (is_called(record, "span<") && text_equals(member, "_M_ptr")) ||
           (is_called(record, "[]") && text_equals(member, "array")) ||
           (is_rust(record) && text_equals(member, "data_ptr"));
}

/* Rust's Vec keeps a pointer to bytes, and has the elements' type only as its parameter. */
static bool find_vec_element(Dwarf_Die *record, Dwarf_Die *element)
{
    Dwarf_Die child;
    return is_called(record, "Vec<") && is_rust(record) && dwarf_child(record, &child) == 0 &&
           dwarf_tag(&child) == DW_TAG_template_type_parameter && type_of(&child, element);
}

bool type_find_pointer(Dwarf_Die *type, uint64_t offset, struct held_pointer *pointer)
{
    struct descent descent = {.offset = offset};
    Dwarf_Die inner = *type, member, element = {0};
    bool is_in_library = false;
    *pointer = (struct held_pointer){0};
    for (int depth = 0; depth < MAX_DEPTH && peel(&inner, &descent.type); depth++) {
        Dwarf_Die *record = &descent.type;
        if (dwarf_tag(record) == DW_TAG_array_type) {
            if (!enter_array(&descent, &inner))
                return false;
            continue;
        }
        if (!is_record(dwarf_tag(record)))
            break;
        if (!find_member(&descent, &member, &inner))
            return false;
        const char *name = member_name(&member);
        if (!name || is_transparent(record, name))
            continue;
        pointer->starts_array |= find_vec_element(record, &element) || holds_elements(record, name);
        is_in_library |= is_private_to_library(record, name);
        if (captured_name(record, name))
            pointer->member = captured_name(record, name);
        else if (!is_in_library && !text_starts_with(name, "__"))
            pointer->member = name;
    }
    if (descent.offset || !type_target(&inner, &pointer->target))
        return false;
    /* A library knows the type only as its "element_type" or the like. */
    if (is_in_library && !element.addr && peel(&pointer->target, &inner) && dwarf_diename(&inner))
        element = inner;
    if (element.addr)
        pointer->target = element;
    uint64_t size = type_size(&pointer->target);
    pointer->own_size =
        size - (is_called(&pointer->target, "ArcInner<") ? MIN(size, ARC_COUNTS_SIZE) : 0);
    return size > 0;
}
