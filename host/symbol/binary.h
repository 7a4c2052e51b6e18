/*
 * The ELF file of one object, with its debug files. Each part is loaded when it is first needed,
 * and lasts as long as the symbolizer. All addresses are as linked. Safe from many threads.
 */
#ifndef BAREPERF_SYMBOL_BINARY_H
#define BAREPERF_SYMBOL_BINARY_H

#include "symbol/call_frames.h"
#include "symbol/go_table.h"
#include "symbol/jit_dump.h"
#include "symbol/source_index.h"
#include "symbol/symbolizer.h"

struct binary;

/*
 * NULL if the object has no file. `why_or_null` then gets one line that says so, with the remedy.
 */
struct binary *symbolizer_binary(struct symbolizer *symbolizer, uint32_t object,
                                 const char **why_or_null);

/* Gives the architecture and the byte order; elf_file_loaded() gives the code at an address. */
const struct elf_file *binary_file(const struct binary *binary);

/*
 * Between an object's offsets and addresses. A process's load bias, which also places its .data
 * and .bss, is any run-time address of the object less the address of that place's offset.
 */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset(const struct binary *binary, uint64_t address, uint64_t *offset);

struct extent {
    uint64_t start, end;
    const char *name;    /* mangled; NULL for a function that only call-frame information shows */
    bool is_stub;        /* in a PLT */
    bool is_sizeless;    /* as assembly often is, so it may go on past the next label */
    bool is_go;          /* from Go's table, where a function and its wrappers have one name */
    uint64_t same_until; /* from the address asked about to here, the answer is this one; or 0 */
};

bool binary_function(struct binary *binary, uint64_t address, struct extent *function);
bool binary_variable(struct binary *binary, uint64_t address, struct extent *variable);
/* Where a named function starts. A linear search. */
bool binary_function_named(struct binary *binary, const char *name, uint64_t *address);

enum code_kind {
    CODE_NATIVE, /* on ARM, the ARM instruction set */
    CODE_THUMB,
    CODE_DATA, /* a literal pool or a jump table */
};

/* By mapping symbols, else by the function's symbol, else by the entry point. */
enum code_kind binary_code_kind(struct binary *binary, uint64_t address);

struct dwarf_file;

/* All of the DWARF, or NULL. libdw is not safe from many threads: that is the caller's care. */
const struct dwarf_file *binary_dwarf(struct binary *binary);

/* Empty unless the file holds Go code. */
const struct go_table *binary_go_table(struct binary *binary);

bool binary_frame_entry(struct binary *binary, uint64_t address, struct frame_entry *entry);
/* Starts to open large debug information on another thread. Whoever needs it then waits for that.
 */
void binary_open_sources_early(struct binary *binary);
/* As source_index_find(), whether or not there is DWARF. */
void binary_source(struct binary *binary, uint64_t address, unsigned detail, source_levels *levels);
/* As source_index_definition(), likewise. */
struct source_point binary_definition(struct binary *binary,
                                      const struct source_definition *inlined, uint64_t address);
/* As elf_symbols_unit(). */
const char *binary_unit(struct binary *binary, uint64_t start);
/* Whether only exported functions have names. */
bool binary_is_stripped(struct binary *binary);

/* Beside the object's own file. Either may be NULL. */
struct debug_files {
    const struct elf_file *separate;
    const struct elf_file *shared; /* dwz's */
};

struct debug_files binary_debug_files(struct binary *binary);

/* For the symbolizer. Takes over `file`. */
NEVER_NULL struct binary *binary_new(struct elf_file *file, const struct object *object,
                                     const struct symbol_options *options);
/* Likewise, and takes over `dump`, which has the names and lines. */
NEVER_NULL struct binary *binary_of_jit_dump(struct elf_file *file, struct jit_dump dump,
                                             const struct object *object,
                                             const struct symbol_options *options);
void binary_free(struct binary *binary);
/* Lets its files leave resident memory until they are read again. */
void binary_release_pages(struct binary *binary);

#endif
