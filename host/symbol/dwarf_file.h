/*
 * Opens a file for libdw. Left to itself, libdw would inflate every section, would not read zstd,
 * and would take a dwz file without checking its build id.
 */
#ifndef BAREPERF_SYMBOL_DWARF_FILE_H
#define BAREPERF_SYMBOL_DWARF_FILE_H

#include "symbol/elf_file.h"

#include <elfutils/libdw.h>

enum dwarf_need {
    DWARF_FOR_SCOPES, /* entries, their names and their ranges */
    DWARF_FOR_ALL,
};

struct dwarf_file {
    Dwarf *dwarf;
    const struct elf_file *file;
    Elf *elf;
    struct arena arena;
    struct dwarf_file *shared;
};

/* NULL if the file has no usable DWARF. `shared` is its dwz file, or NULL. */
struct dwarf_file *dwarf_file_open(const struct elf_file *file, const struct elf_file *shared,
                                   enum dwarf_need need);
void dwarf_file_close(struct dwarf_file *opened);

/* A section as libdw sees it, inflated if need be. Empty if there is none. */
struct bytes dwarf_file_section(struct dwarf_file *opened, const char *name);
/* Replaces the entry of a skeleton unit with that of its .dwo file, if that is found. */
void dwarf_file_follow_split(const struct dwarf_file *opened, Dwarf_Die *unit);

#endif
