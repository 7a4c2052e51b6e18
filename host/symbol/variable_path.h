/* Finds variables and their members by name, in a program's DWARF. For one thread. */
#ifndef BAREPERF_SYMBOL_VARIABLE_PATH_H
#define BAREPERF_SYMBOL_VARIABLE_PATH_H

#include "symbol/binary.h"
#include "symbol/dwarf_file.h"

enum value_kind {
    VALUE_ABSENT,
    VALUE_NUMBER,
    VALUE_POINTER,
    VALUE_TEXT, /* an array of characters */
    VALUE_STRUCT,
};

struct variable_path {
    enum value_kind kind;
    uint64_t address; /* for a member, from the start of its struct */
    uint64_t size;
    uint64_t stride, count; /* of the array that the path leads through; else 0 and 1 */
    Dwarf_Die type;
};

/*
 * `paths` is such as "state.current|old_name": the first of them that exists counts. An array on
 * the way, unless it is text, stands for its first element.
 */
struct variable_path variable_path_find(struct binary *binary, const char *paths);
/* Likewise among the members of the struct that a pointer points to. */
struct variable_path variable_path_behind(const struct variable_path *pointer, const char *paths);

#endif
