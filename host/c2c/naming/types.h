/* What lies at an offset in a DWARF type. */
#ifndef BAREPERF_C2C_NAMING_TYPES_H
#define BAREPERF_C2C_NAMING_TYPES_H

#include "base/out.h"

#include <elfutils/libdw.h>

/* The innermost part that the program itself has named. */
struct type_part {
    uint64_t offset, size;
    Dwarf_Die type;
    const char *member; /* the last on the way, or NULL */
    bool is_in_array;
};

/* The type of a variable, a member or a pointer's target, as declared. */
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);
/* 0 if unknown. */
uint64_t type_size(Dwarf_Die *type);
/*
 * What a pointer or a reference leads to. False for other types, and for targets of unknown size.
 */
bool type_target(Dwarf_Die *type, Dwarf_Die *target);
/* As "struct queue" or "uint64_t". An array has the name of its elements. */
void type_write_name(Dwarf_Die *type, struct out *name);

/*
 * Follows `offset` inwards, and appends a path such as "slots[3].head" unless `path` is NULL.
 * False in padding, and past the end of any type but one that ends in a flexible array.
 */
bool type_find_part(Dwarf_Die *type, uint64_t offset, bool knows_indexes, struct type_part *part,
                    struct out *path);

#endif
