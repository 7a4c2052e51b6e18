/*
 * A sample's stack: chain.h has return addresses, and slice.c the words that the host's unwinder
 * can need. One of them is built, with BAREPERF_BACKTRACE.
 */
#ifndef BAREPERF_CORE_STACK_H
#define BAREPERF_CORE_STACK_H

#include "core/chain.h"

/* The most that a chain's entry takes, or what a slice's hardly ever exceeds. */
#define BAREPERF_LONG_ENTRY_BYTES (BAREPERF_SLICES ? 8U : BAREPERF_WORD == 8 ? 10U : 5U)
/* The room to ask for. Most of a slice's entries are far shorter, so it checks for each. */
#define BAREPERF_ENTRY_ROOM (BAREPERF_SLICES ? 4U : BAREPERF_LONG_ENTRY_BYTES)

#if BAREPERF_SLICES

/* Puts the stack of the interrupted code into the lane. */
void bareperf_stack_take(struct bareperf_writer *writer, struct bareperf_lane *lane,
                         const struct bareperf_regs *regs, struct bareperf_change *change);

/* slice_search.c's part in that. */
void bareperf_slice_search(const struct bareperf_regs *regs, uint32_t limit,
                           struct bareperf_stack *stack);

uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                     const struct bareperf_regs *regs);

/* Writes that many inner entries, the outermost first. Returns NULL if they pass the limit. */
uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer,
                                    const struct bareperf_stack *stack, uint8_t *out,
                                    uint32_t count);

/* As the decoder does at a context. */
void bareperf_stack_clear_cache(struct bareperf_writer *writer);

#endif

#endif
