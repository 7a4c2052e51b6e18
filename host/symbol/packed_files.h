/* What an archive's members are called, and the ELF files among them. */
#ifndef BAREPERF_SYMBOL_PACKED_FILES_H
#define BAREPERF_SYMBOL_PACKED_FILES_H

#include "read/archive.h"
#include "symbol/elf_file.h"

#define PACKED_KALLSYMS "kallsyms"
#define PACKED_LISTING "symbols"

enum packed_role {
    PACKED_PROGRAM,
    PACKED_GIVEN, /* a program that the user named, which then counts as named again */
    PACKED_DEBUG,
    PACKED_SHARED, /* dwz's file, for an object that has only that file's build id */
    PACKED_JIT_MAP,
};

/* To free(). Objects of one build share a name. */
char *packed_name(enum packed_role role, const struct object *object);
/* As archive_unpack(). */
struct unpacked_file packed_file(struct archive *archive, enum packed_role role,
                                 const struct object *object);
/* NULL if it is not there. */
struct elf_file *packed_elf_file(struct archive *archive, enum packed_role role,
                                 const struct object *object);

#endif
