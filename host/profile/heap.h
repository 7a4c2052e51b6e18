/* What a profile must know of the heap's events, beyond their samples. */
#ifndef BAREPERF_PROFILE_HEAP_H
#define BAREPERF_PROFILE_HEAP_H

#include "profile/profile.h"
#include "read/heap/ledger.h"

/*
 * The stack without the allocator's own frames at its leaf, such as operator new, so that an
 * allocation is charged to the function that asked for it.
 */
uint32_t heap_callers_stack(const struct profile *profile, const struct frame *frames,
                            uint32_t stack);

/* NULL if there is no size to draw over time. The heaps of merged recordings are not one. */
const struct heap_summary *heap_sizes_of(const struct profile *profile);

/* Says why a recording's peak and live bytes are uncertain, if they are. */
void heap_warn(const struct recording *recording);

#endif
