/*
 * A jitdump file: each piece of code that a JIT compiler made, with its time, name, bytes and
 * lines.
 *
 * A compiler uses addresses again, so each piece has a place of its own: its address, with a number
 * in the top bits where another piece has had the same.
 */
#ifndef BAREPERF_SYMBOL_JIT_DUMP_H
#define BAREPERF_SYMBOL_JIT_DUMP_H

#include "symbol/elf_file.h"
#include "symbol/symbolizer.h"

struct jit_code {
    uint64_t place, address, size;
    uint64_t time;
    uint64_t file_offset; /* of its bytes */
    const char *name;
    uint32_t first_line, line_count; /* in jit_dump.lines */
};

struct jit_line {
    uint64_t start; /* from the start of its code */
    struct source_point point;
};

/* Most of its strings point into the file's bytes. */
struct jit_dump {
    enum arch arch;
    bool has_own_clock;         /* the processor's counter, rather than CLOCK_MONOTONIC */
    size_t damaged_at;          /* where reading stopped before the end, or 0 */
    VEC(struct jit_code) codes; /* by place */
    VEC(struct jit_line) lines;
    struct names scripts;
};

/* Free it after a failure too. */
struct error *jit_dump_parse(struct jit_dump *dump, struct bytes file);
struct source_point jit_dump_line(const struct jit_dump *dump, uint64_t place);
void jit_dump_free(struct jit_dump *dump);

#endif
