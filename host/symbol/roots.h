/* Judges whether a whole stack may have its root in a function. */
#ifndef BAREPERF_SYMBOL_ROOTS_H
#define BAREPERF_SYMBOL_ROOTS_H

#include "symbol/binary.h"

/* Whether programs, threads or kernels start in a function of this name. */
bool is_root_name(const char *name);
/* Whether the file is one of the libraries that threads start in. */
bool starts_threads(const char *path);
/* Whether a call ends at `address` that starts a program or a thread in a stripped musl. */
bool is_unnamed_root(struct binary *binary, uint64_t address);
/* `binary` is NULL if the object has no file, and `function` if the place is in none. */
enum root_verdict judge_root(const struct object *object, struct binary *binary, uint64_t address,
                             const struct extent *function);

#endif
