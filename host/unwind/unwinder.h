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
/* Starts to fetch what a sample at this address will need. */
void unwinder_expect(const struct unwinder *unwinder, uint64_t pc);

#endif
