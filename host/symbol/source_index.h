/* Inlined calls and source lines by address. Only the units and functions asked about are read. */
#ifndef BAREPERF_SYMBOL_SOURCE_INDEX_H
#define BAREPERF_SYMBOL_SOURCE_INDEX_H

#include "symbol/dwarf_file.h"
#include "symbol/symbolizer.h"

struct source_index;

/* Strings last as long as the index, and any may be NULL. */
struct source_level {
    const char *function; /* mangled, if the compiler says how */
    const struct source_definition *inlined;
    const char *file;
    uint32_t line;
};

typedef VEC(struct source_level) source_levels;

/* NULL if the file has no usable DWARF. `shared` is its dwz file, or NULL. */
struct source_index *source_index_open(const struct elf_file *file, const struct elf_file *shared);
void source_index_close(struct source_index *index);
/* Unpacks the line programs now, rather than when the first line is asked for. */
void source_index_open_lines(struct source_index *index);

/*
 * Replaces `levels` with the calls inlined at an address, innermost first, and last the real
 * function, which it leaves unnamed. `detail` holds enum symbol_detail.
 */
void source_index_find(struct source_index *index, uint64_t address, unsigned detail,
                       source_levels *levels);
/* Where `inlined`, or without it the real function at an address, is written. Reads no lines. */
struct source_point source_index_definition(struct source_index *index,
                                            const struct source_definition *inlined,
                                            uint64_t address);

#endif
