/*
 * One unit's line program, DWARF 2 to 5. libdw's reader is slow, and mixes the lines of discarded
 * functions, which the linker leaves at address 0, with those of firmware that is really there.
 */
#ifndef BAREPERF_SYMBOL_LINE_TABLE_H
#define BAREPERF_SYMBOL_LINE_TABLE_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

struct line_sections {
    struct bytes programs, strings, line_strings;
    bool is_big_endian;
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_sequence {
    uint64_t start, end;
    size_t first_row, row_count;
};

struct line_file {
    const char *name;
    uint64_t folder;
    const char *path; /* made when first asked for */
};

struct line_table {
    text_list folders; /* the first is where the compiler ran */
    VEC(struct line_file) files;
    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences;
};

/* A damaged program gives the sequences before the fault. `compile_folder` may be NULL. */
void line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_folder);
/* Much faster, and enough for line_table_path(). */
void line_table_read_files(struct line_table *table, const struct line_sections *sections,
                           uint64_t offset, const char *compile_folder);
void line_table_free(struct line_table *table);

/* NULL if no row covers the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
/* A file's whole path, kept in `arena`; or NULL. */
const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena);

#endif
