/* What lies at an offset in a DWARF type. */
#ifndef BAREPERF_C2C_NAMING_TYPES_H
#define BAREPERF_C2C_NAMING_TYPES_H

#include "base/out.h"

#include <elfutils/libdw.h>

/* The innermost part that the program itself has named. */
struct type_part {
    uint64_t offset, size;
    const char *member; /* the last on the way, or NULL */
    bool is_in_array;
};

/* A pointer inside an object, however deep a library's smart pointer or container hides it. */
struct held_pointer {
    Dwarf_Die target;
    const char *member; /* the last on the way that the program has named, or NULL */
    bool starts_array;  /* it leads to the first element of a vector or a slice */
    uint64_t own_size;  /* the target's, less any reference counts that the library has added */
};

/* The type of a variable, a member or a pointer's target, as declared. */
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);
/* 0 if unknown. */
uint64_t type_size(Dwarf_Die *type);
/* As "struct queue" or "uint64_t". An array has the name of its elements. */
void type_write_name(Dwarf_Die *type, struct out *name);

/*
 * Follows `offset` inwards, and appends a path such as "slots[3].head" unless `path` is NULL.
 * False in padding, and past the end of any type but one that ends in a flexible array.
 */
bool type_find_part(Dwarf_Die *type, uint64_t offset, bool knows_indexes, struct type_part *part,
                    struct out *path);
/* False if no pointer or reference starts there, or if its target's size is unknown. */
bool type_find_pointer(Dwarf_Die *type, uint64_t offset, struct held_pointer *pointer);
/* Whether it is a struct with members that the program has named, and no number or lock. */
bool type_has_own_members(Dwarf_Die *type);

#endif
