/*
 * Names by address. Loading touches no name: aliases are compared, and names demangled, only for
 * the addresses that are asked for. All zeros is an empty table.
 */
#ifndef BAREPERF_SYMBOL_SYMBOL_TABLE_H
#define BAREPERF_SYMBOL_SYMBOL_TABLE_H

#include "base/vec.h"

/* In rising order of preference among aliases. */
enum symbol_binding {
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_GLOBAL,
};

struct symbol {
    uint64_t start;
    const char *name; /* not owned */
    uint32_t size;    /* if it is sizeless, the most that it may cover */
    uint8_t binding;
    bool is_sizeless; /* it ends where the next symbol starts */
    bool is_label;    /* it yields to a function that surrounds it */
    bool is_thumb;
};

/* Look-ups need it sorted by `start`. */
typedef VEC(struct symbol) symbol_table;

/* For sorted structs that begin with a 64-bit address: how many are at or below `address`. */
static inline size_t address_rank(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define vec_rank(vec, address)                                                                     \
    address_rank((vec)->items, (vec)->count, sizeof *(vec)->items, address)

/* The symbol that covers an address, or NULL. Among aliases, the one that perf would choose. */
const struct symbol *symbol_table_find(const symbol_table *table, uint64_t address);
uint64_t symbol_table_end_of(const symbol_table *table, const struct symbol *symbol);
/* Of the first symbol above an address, or UINT64_MAX. */
uint64_t symbol_table_next_start(const symbol_table *table, uint64_t address);
/* A linear search. */
const struct symbol *symbol_table_named(const symbol_table *table, const char *name);

#endif
