/* The symbol tables of an ELF file. Names point into the file. */
#ifndef BAREPERF_SYMBOL_ELF_SYMBOLS_H
#define BAREPERF_SYMBOL_ELF_SYMBOLS_H

#include "symbol/elf_file.h"
#include "symbol/symbol_table.h"

enum symbol_class {
    SYMBOLS_OF_CODE,
    SYMBOLS_OF_DATA,
    SYMBOLS_OF_MAPPING, /* $a, $t, $x and $d: where ARM, Thumb, other code and data start */
};

/*
 * The compiled file that the symbol table lists the local function at `start` under, or NULL. A
 * linear search.
 */
const char *elf_symbols_unit(const struct elf_file *file, uint64_t start);
/* Adds those of the file's SHT_SYMTAB or SHT_DYNSYM. Returns whether it has that table. */
bool elf_symbols_add(symbol_table *table, const struct elf_file *file, uint32_t table_type,
                     enum symbol_class wanted);
/* The value of a defined symbol of any kind, such as a linker script's. A linear search. */
bool elf_symbols_value(const struct elf_file *file, const char *name, uint64_t *value);
/* The name of one entry of a symbol section, or NULL. */
const char *elf_symbols_name(const struct elf_file *file, uint32_t section, uint64_t index);

#endif
