/* Unwinding by the table that `bareperf embed` writes into the image. With BAREPERF_TABLE_SIZE. */
#ifndef BAREPERF_CORE_TABLE_H
#define BAREPERF_CORE_TABLE_H

#include "core/shared.h"

/*
 * Stores up to limit entries of a chain, innermost first, and returns how many: return addresses,
 * and BAREPERF_CHAIN_INTERRUPTED before each interrupted instruction. Interrupts are masked.
 */
uint32_t bareperf_table_walk(const struct bareperf_regs *regs, uintptr_t *entries, uint32_t limit,
                             enum bareperf_cut *cut);

/* The image's build id and its size, or NULL and 0 if no table has been embedded. */
const uint8_t *bareperf_table_build_id(uint32_t *size);

#endif
