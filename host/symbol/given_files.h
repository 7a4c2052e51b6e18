/* Decides which object each --elf or --vmlinux file stands for, and refuses one that fits none. */
#ifndef BAREPERF_SYMBOL_GIVEN_FILES_H
#define BAREPERF_SYMBOL_GIVEN_FILES_H

#include "symbol/elf_file.h"
#include "symbol/symbolizer.h"

struct given_files {
    const struct recording *recording;
    const struct symbol_options *options;
    VEC(struct elf_file *) programs;
    struct elf_file *kernel;
    VEC(struct elf_file *) packed; /* by object: what was named when the archive was made */
};

/* After a failure too, call given_files_close(). */
struct error *given_files_open(struct given_files *given, const struct recording *recording,
                               const struct symbol_options *options);
void given_files_close(struct given_files *given);

/* Sets `file` to NULL if none is meant for the object. Fails if one is, but does not fit it. */
struct error *given_files_find(const struct given_files *given, const struct object *object,
                               const struct elf_file **file);

#endif
