/* Finds the memory that holds the stack of main() and of the handlers. */
#ifndef BAREPERF_UNWIND_EMBED_MAIN_STACK_H
#define BAREPERF_UNWIND_EMBED_MAIN_STACK_H

#include "symbol/elf_file.h"

struct main_stack {
    uint64_t start, end; /* both 0 if unknown */
    const char *source;  /* what gave the end */
};

struct main_stack main_stack_find(const struct elf_file *file);

#endif
