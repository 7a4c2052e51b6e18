/* Finds functions and static variables in one file's DWARF, reading no more units than it must. */
#ifndef BAREPERF_C2C_NAMING_DEBUG_INDEX_H
#define BAREPERF_C2C_NAMING_DEBUG_INDEX_H

#include "symbol/binary.h"

struct static_variable {
    uint64_t start; /* as linked; if it is thread-local, from the start of the file's block */
    Dwarf_Die entry;
};

/* Set `binary` and `dwarf`, and leave the rest zero. Addresses are as linked. */
struct debug_index {
    struct binary *binary;
    const struct dwarf_file *dwarf;
    struct id_map read_units, function_by_start;
    bool has_read_all;
    TABLE(struct static_variable) variables;
    VEC(struct static_variable) thread_locals;
    VEC(Dwarf_Die) functions;
    Elf *program;
    Dwarf_CFI *call_frames;
};

void debug_index_free(struct debug_index *index);

/* An attribute that holds a location, in a form that libdw accepts; or NULL. */
Dwarf_Attribute *location_attribute(Dwarf_Die *entry, unsigned name, Dwarf_Attribute *attribute);

bool debug_index_function(struct debug_index *index, uint64_t address, Dwarf_Die *function);
/* The variable that covers an address. The unit of the code at `user` is tried first. */
bool debug_index_variable(struct debug_index *index, uint64_t address, uint64_t user,
                          struct static_variable *variable);
bool debug_index_thread_local(struct debug_index *index, uint64_t offset, uint64_t user,
                              struct static_variable *variable);

/* NULL if the file has no .eh_frame. */
Dwarf_CFI *debug_index_call_frames(struct debug_index *index);
/* The room that a program's thread-local variables take, with their alignment. 0 for a library. */
uint64_t debug_index_thread_block_size(struct debug_index *index);

#endif
