/*
 * The table that every Go program since 1.18 carries for its own tracebacks, stripped or not: each
 * function's name, lines, inlined calls and frame size. Nothing in it changes once it is read.
 */
#ifndef BAREPERF_SYMBOL_GO_TABLE_H
#define BAREPERF_SYMBOL_GO_TABLE_H

#include "symbol/source_index.h"

/* All zeros is a table with no functions. */
struct go_table {
    struct cursor names, units, files, values, functions, function_data;
    uint64_t function_count, text;
    unsigned instruction_unit;
    bool has_start_lines; /* since Go 1.20 */
};

struct go_function {
    uint64_t start, end;
    const char *name;
    bool is_top_frame; /* Go's tracebacks end here */
    bool writes_sp;    /* so it may be running on another stack than its caller's */
    uint32_t sizes, files, lines, inlined, inline_tree, unit; /* for the look-ups below */
};

/* Leaves the table empty if the file has none, or one of an unknown format. */
void go_table_read(struct go_table *table, const struct elf_file *file);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);
/* How far the stack pointer has fallen since the function was entered; negative if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address);
/* As source_index_find(). The `inlined` of a level only stands for its function's name. */
void go_table_source(const struct go_table *table, const struct go_function *function,
                     uint64_t address, unsigned detail, source_levels *levels);

#endif
