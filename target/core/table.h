/* Unwinding by the table that `bareperf embed` writes into the image. With BAREPERF_TABLE_SIZE. */
#ifndef BAREPERF_CORE_TABLE_H
#define BAREPERF_CORE_TABLE_H

#include "core/shared.h"

/*
 * What the walk needs from bareperf_arch.h. BAREPERF_ARCH_FRAME_REGISTER is the DWARF number of
 * bareperf_regs.fp. With BAREPERF_ARCH_SIGNS_RETURNS, it defines the first function below.
 */
#ifndef BAREPERF_ARCH_SIGNS_RETURNS
#define bareperf_arch_without_signature(address) (address)
#endif

/*
 * With BAREPERF_ARCH_STACKS_EXCEPTIONS the processor pushes a frame when it takes an exception, and
 * a handler returns to a value that is no address. Given that value in regs->pc, leave_exception
 * sets the registers of the interrupted code, or returns false if the frame is in no known stack.
 */
#ifdef BAREPERF_ARCH_STACKS_EXCEPTIONS
bool bareperf_arch_leave_exception(struct bareperf_regs *regs);
#else
#define bareperf_arch_is_exception_return(address) false
#define bareperf_arch_leave_exception(regs) false
#endif

/*
 * Stores up to limit entries of a chain, innermost first, and returns how many: return addresses,
 * and BAREPERF_CHAIN_INTERRUPTED before each interrupted instruction. Interrupts are masked.
 */
uint32_t bareperf_table_walk(const struct bareperf_regs *regs, uintptr_t *entries, uint32_t limit,
                             enum bareperf_cut *cut);

/* The image's build id and its size, or NULL and 0 if no table has been embedded. */
const uint8_t *bareperf_table_build_id(uint32_t *size);

#endif
