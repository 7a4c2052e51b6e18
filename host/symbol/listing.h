/* Symbols that come as text: nm listings, kallsyms, and the perf maps of JIT compilers. */
#ifndef BAREPERF_SYMBOL_LISTING_H
#define BAREPERF_SYMBOL_LISTING_H

#include "base/error.h"
#include "read/sample.h"
#include "symbol/symbol_table.h"

enum listing_kind {
    LISTING_NM,
    LISTING_KERNEL, /* kallsyms or System.map */
    LISTING_JIT,
};

struct listing {
    enum listing_kind kind;
    char *text; /* holds the names */
    symbol_table symbols;
    uint32_t largest_size;
};

/* Takes over `text`, which came from malloc(). Lines that hold no symbol are skipped. */
NEVER_NULL struct listing *listing_parse(char *text, size_t size, enum listing_kind kind,
                                         enum arch arch);
/* For a file that the user named. Fails if it lists no code. */
struct error *listing_read(const char *path, enum listing_kind kind, enum arch arch,
                           struct listing **listing);
/* The same for one that is open already. Closes `input`. */
struct error *listing_from_input(const char *path, struct bytes input, enum listing_kind kind,
                                 enum arch arch, struct listing **listing);
void listing_free(struct listing *listing);

/* Where JIT code has replaced other code, the later line wins. */
const struct symbol *listing_find(const struct listing *listing, uint64_t address);
/* "[name]" if kallsyms puts the symbol in a module; else NULL. */
const char *listing_module_of(const struct symbol *symbol);

#endif
