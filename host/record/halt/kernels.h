/* What it takes to find the running task in each kernel's variables. */
#ifndef BAREPERF_RECORD_HALT_KERNELS_H
#define BAREPERF_RECORD_HALT_KERNELS_H

#include "symbol/variable_path.h"

/* Its texts are paths for variable_path.h, or NULL. An array has an element for each core. */
struct kernel {
    const char *name;
    const char *current;   /* points to the running task's block */
    const char *task_name; /* in that block: text, or a pointer to text */
    const char *task_id;   /* in that block; without one, the block's address is the id */
    const char *idle;      /* the idle task: its block, a pointer to that, or its id */
    /* The scheduler has started once the first is over `last_early_stage`, and the second is 0. */
    const char *started, *starting;
    uint64_t last_early_stage;
    bool idles_without_task; /* in its scheduler, with `current` null */
};

/* NULL if none is recognised, which takes DWARF. */
const struct kernel *kernel_of(struct binary *binary);
/* The kernel that the symbols alone suggest, or NULL. */
const struct kernel *kernel_by_symbols(const struct elf_file *file);

#endif
