/* Where the files of a recording's objects are looked for. None from another build is returned. */
#ifndef BAREPERF_SYMBOL_FILE_SEARCH_H
#define BAREPERF_SYMBOL_FILE_SEARCH_H

#include "symbol/elf_file.h"
#include "symbol/symbolizer.h"

/* The file of an object that has one. The error says why there is none, and gives the remedy. */
struct error *search_object_file(const struct recording *recording,
                                 const struct symbol_options *options, const struct object *object,
                                 struct elf_file **file);
/* The file of an object that a process has just mapped, or NULL. */
struct elf_file *search_running_file(const struct object *object);

/* The separate debug file of `program`, by build id or .gnu_debuglink; or NULL. */
struct elf_file *search_debug_file(const struct symbol_options *options,
                                   const struct object *object, const struct elf_file *program);
/* The file that dwz moved shared parts of `debug` to; or NULL. */
struct elf_file *search_shared_debug_file(const struct symbol_options *options,
                                          const struct object *object,
                                          const struct elf_file *debug);

/* A path in the user's cache folder, to free(); NULL if there is no such folder. */
char *user_cache_path(const char *folder, const char *name);

#endif
