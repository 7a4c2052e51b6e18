/* The stubs through which a program calls other libraries. No symbol table lists them. */
#ifndef BAREPERF_SYMBOL_PLT_H
#define BAREPERF_SYMBOL_PLT_H

#include "symbol/elf_file.h"

struct plt_stub {
    uint64_t start, size;
    const char *target; /* NULL if the relocation names none */
    uint64_t resolver;  /* then this indirect function chooses it; or 0 */
};

/* False unless the address is in a PLT section. What is no stub there has no target. */
bool plt_find(const struct elf_file *file, uint64_t address, struct plt_stub *stub);
/* The symbol whose address the loader puts in a slot of the global offset table, or NULL. */
const char *plt_slot_symbol(const struct elf_file *file, uint64_t slot);

#endif
