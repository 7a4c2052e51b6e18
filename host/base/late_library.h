/*
 * A shared library that is loaded on first use, so that the commands which do not need it neither
 * wait for it nor depend on it.
 *
 *   #define ZLIB_FUNCTIONS(each) each(inflate) each(deflate)
 *   struct { ZLIB_FUNCTIONS(LATE_FUNCTION) } zlib;
 *   TRY(LATE_LIBRARY_LOAD("libz.so.1", ZLIB_FUNCTIONS, &zlib));
 */
#ifndef BAREPERF_BASE_LATE_LIBRARY_H
#define BAREPERF_BASE_LATE_LIBRARY_H

#include "base/error.h"

#define LATE_FUNCTION(name)                                                                        \
    __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses): a declarator
#define LATE_NAME(name) #name,
#define LATE_LIBRARY_LOAD(file, functions, table)                                                  \
    late_library_load(file, (const char *const[]){functions(LATE_NAME) NULL}, table)

/* Sets one pointer in `table` for each name. They stay valid until the process ends. */
struct error *late_library_load(const char *file, const char *const *names, void *table);

#endif
