/*
 * A sample's stack: chain.c has return addresses, and slice.c the words that the host's unwinder
 * can need. One of them is built, with BAREPERF_BACKTRACE.
 */
#ifndef BAREPERF_CORE_STACK_H
#define BAREPERF_CORE_STACK_H

#include "core/writer.h"

/* What an entry usually takes when it is spelled out, and what it hardly ever exceeds. */
#define BAREPERF_USUAL_ENTRY_BYTES (BAREPERF_SLICES ? 4U : 3U)
#define BAREPERF_LONG_ENTRY_BYTES (BAREPERF_SLICES ? 8U : BAREPERF_WORD == 8 ? 10U : 5U)

/* Fills writer->taken. */
void bareperf_stack_take(struct bareperf_writer *writer, const struct bareperf_regs *regs);

/* How many of its inner entries the decoder's stack lacks. */
uint32_t bareperf_stack_changes(const struct bareperf_stack *taken,
                                const struct bareperf_stack *sent);

uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                     const struct bareperf_regs *regs);

/* Writes that many inner entries, the outermost first. Returns NULL if they pass the limit. */
uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer, uint8_t *out, uint32_t count);

/* As the decoder does at a context. */
void bareperf_stack_clear_cache(struct bareperf_writer *writer);

#endif
