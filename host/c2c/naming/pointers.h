/* Infers the type of an object on the heap from the variable that an instruction reaches it by. */
#ifndef BAREPERF_C2C_NAMING_POINTERS_H
#define BAREPERF_C2C_NAMING_POINTERS_H

#include "access/flow_graph.h"
#include "c2c/language.h"
#include "c2c/naming/debug_index.h"

/* A register points `offset` bytes past the start of an object, or of an array of them. */
struct pointee {
    Dwarf_Die type;
    const char *pointer; /* the variable or member that holds the pointer, or NULL */
    int64_t offset;
    bool is_variable;       /* `pointer` names the object itself */
    bool has_unknown_index; /* some multiple of an element's size comes on top */
    bool starts_array;      /* `pointer` names a vector or a slice, and this is its first element */
    bool has_advanced;      /* or was, before a loop stepped on */
};

bool pointee_of_base(struct debug_index *index, const struct flow_graph *graph,
                     const struct instruction *access, struct pointee *pointee);

/* What the first argument of a call points to. */
bool pointee_of_argument(struct debug_index *index, const struct flow_graph *graph,
                         const struct instruction *call, enum language language,
                         struct pointee *pointee);
/* Whether the base register of an access is still its function's first argument, or a copy. */
bool base_is_argument(const struct flow_graph *graph, const struct instruction *access,
                      enum language language);

/* Where in one object an access lands, `distance` bytes past what the register holds. */
uint64_t pointee_offset(struct pointee *pointee, int64_t distance);

#endif
