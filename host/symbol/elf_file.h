/*
 * A mapped ELF file of any class and byte order. It never changes once open, so threads share it.
 */
#ifndef BAREPERF_SYMBOL_ELF_FILE_H
#define BAREPERF_SYMBOL_ELF_FILE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "read/object.h"
#include "read/sample.h"

#include <elf.h>
#include <sys/stat.h>

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, size, entry_size;
    struct bytes bytes; /* as stored; empty if the file does not hold them */
};

struct elf_segment {
    uint64_t address, offset, file_size, memory_size;
    bool is_executable;
    uint64_t load_address; /* where firmware keeps it, if start-up code copies it to `address` */
};

struct elf_file {
    char *path;
    struct bytes image;
    struct stat status; /* zeros for an image in memory */
    bool is_mapped;
    bool is_nameless; /* so `path` is only for messages */
    int descriptor;   /* of a nameless file with DWARF, which libdw maps again; else -1 */

    enum arch arch;
    bool is_big_endian;
    bool is_relocatable;
    bool starts_in_thumb;
    bool is_debug_only; /* it describes code that it does not hold */
    unsigned word_size;
    uint64_t entry;
    uint64_t frame_index_address; /* of .eh_frame_hdr, or 0 */
    struct build_id build_id;     /* from the GNU note, or else from an embedded unwind table */
    bool has_build_note;
    VEC(struct elf_section) sections; /* by index */
    VEC(struct elf_segment) segments; /* the loaded ones */
    struct arena arena;
};

/* Opens for reading, but never a FIFO or a device, since that may block or have effects. */
struct error *open_regular_file(const char *path, int *descriptor, struct stat *status);

static inline bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

struct error *elf_file_open(const char *path, struct elf_file **file);
/* Takes over `descriptor`, even on failure. */
struct error *elf_file_open_nameless(const char *name, int descriptor, struct elf_file **file);
/* Whether it has been written to since it was mapped, so that `image` is no longer what it was. */
bool elf_file_was_overwritten(const struct elf_file *file);
/* A new descriptor of the very file that is mapped, or -1. */
int elf_file_reopen(const struct elf_file *file);
/* Takes over `image`, which came from malloc(), even on failure. */
struct error *elf_file_adopt(const char *name, struct bytes image, struct elf_file **file);
void elf_file_close(struct elf_file *file);

enum arch elf_arch_of(uint32_t machine, unsigned elf_class);

/* NULL unless the file holds the section's bytes. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);

/* Between offsets in the file and addresses as linked. Executable segments come first. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);
/* What is loaded from `address` to the end of its segment; empty if nothing is. */
struct bytes elf_file_loaded(const struct elf_file *file, uint64_t address);
bool elf_file_is_code(const struct elf_file *file, uint64_t address);
/* Stands in for a build id. It reads the whole file, and is never 0. */
uint64_t elf_file_digest(const struct elf_file *file);
/* False for a static program, and for a C library that is its own loader. */
bool elf_file_needs_libraries(const struct elf_file *file);

static inline struct cursor elf_file_cursor(const struct elf_file *file, struct bytes bytes)
{
    return cursor_over(bytes.data, bytes.size, file->is_big_endian);
}

#endif
