/* Infers the type of an object on the heap from the variable that an instruction reaches it by. */
#ifndef BAREPERF_C2C_NAMING_POINTERS_H
#define BAREPERF_C2C_NAMING_POINTERS_H

#include "access/flow_graph.h"
#include "c2c/naming/debug_index.h"

/* A register points `offset` bytes past the start of an object, or of an array of them. */
struct pointee {
    Dwarf_Die type;
    const char *pointer; /* the variable or member that holds the pointer, or NULL */
    int64_t offset;
    bool is_variable;       /* `pointer` names the object itself */
    bool has_unknown_index; /* some multiple of an element's size comes on top */
};

bool pointee_of_base(struct debug_index *index, const struct flow_graph *graph,
                     const struct instruction *access, struct pointee *pointee);

/* Where in one object an access lands, `distance` bytes past what the register holds. */
uint64_t pointee_offset(struct pointee *pointee, int64_t distance);

#endif
