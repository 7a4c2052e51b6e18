/* Turns a sample's registers and stack memory into a chain. One unwinder serves one thread. */
#ifndef BAREPERF_UNWIND_UNWINDER_H
#define BAREPERF_UNWIND_UNWINDER_H

#include "symbol/symbolizer.h"

struct unwinder;

/* Unwinders of one symbolizer share its files and tables, and may run at the same time. */
NEVER_NULL struct unwinder *unwinder_new(const struct recording *recording,
                                         struct symbolizer *symbolizer);
void unwinder_free(struct unwinder *unwinder);

/*
 * For a sample with registers: sets its chain, chain_length and stack_end, and keeps any kernel
 * part of the old chain. A sample that has a frame-pointer chain only regains its leaf's caller.
 * The chain lasts until the next call.
 */
void unwinder_complete(struct unwinder *unwinder, struct sample *sample);

/*
 * Likewise for a sample that has both stack memory and the kernel's frame-pointer chain. That chain
 * is used only where the memory ends, as it does at a goroutine's stack.
 */
void unwinder_replace_chain(struct unwinder *unwinder, struct sample *sample);
/* Likewise for a task that stands still. Go's other stacks are read from its /proc/PID/mem. */
void unwinder_complete_stopped(struct unwinder *unwinder, struct sample *sample, int memory);

/* Embed this in a struct of your own. It gives a word of memory, or false. */
struct word_source {
    bool (*read)(struct word_source *source, uint64_t address, unsigned size, uint64_t *value);
};

/*
 * Likewise for a halted core, whose `stacks` have only addresses. If a Cortex-M's second one is
 * unknown, a handler's stack is whole without the task beneath it.
 */
void unwinder_complete_halted(struct unwinder *unwinder, struct sample *sample,
                              struct word_source *memory);

enum {
    LEAF_IS_FRAMED = -1, /* a walk by frame pointers misses no caller */
    LEAF_NEEDS_UNWINDER = -2,
};

/*
 * For a frame-pointer chain from this place, in a process of the machine's own architecture: one of
 * the above, or how many bytes above the stack pointer the leaf's return address lies.
 */
int unwinder_leaf_frame(struct unwinder *unwinder, uint32_t pid, uint64_t time, uint64_t pc);

#endif
