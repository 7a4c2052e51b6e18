/* Debug sections as their readers need them, whether they are stored plain or compressed. */
#ifndef BAREPERF_SYMBOL_COMPRESSED_SECTION_H
#define BAREPERF_SYMBOL_COMPRESSED_SECTION_H

#include "symbol/elf_file.h"

/* The bytes, in the file or else in `arena`. Empty if `section` is NULL or damaged. */
struct bytes section_contents(const struct elf_file *file, const struct elf_section *section,
                              struct arena *arena);
/* The small ELF file of symbols that MiniDebugInfo keeps in .gnu_debugdata, or NULL. */
struct elf_file *open_mini_debug_info(const struct elf_file *file);

#endif
