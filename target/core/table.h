/* Unwinding by the table that `bareperf embed` writes into the image. With BAREPERF_TABLE_SIZE. */
#ifndef BAREPERF_CORE_TABLE_H
#define BAREPERF_CORE_TABLE_H

#include "core/writer.h"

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
 *
 * Such a processor also has two tests, for the handler irq and an address that lies just after
 * code. follows_system_call: that code is the instruction that entered the handler.
 * follows_wild_call: the handler is a fault's, and that code is a call through a register.
 */
#ifdef BAREPERF_ARCH_STACKS_EXCEPTIONS
bool bareperf_arch_leave_exception(struct bareperf_regs *regs);
#else
#define bareperf_arch_is_exception_return(address) false
#define bareperf_arch_leave_exception(regs) false
#define bareperf_arch_follows_system_call(irq, address) false
#define bareperf_arch_follows_wild_call(irq, address) false
#endif

/*
 * Finds a chain of up to limit entries: return addresses, and BAREPERF_CHAIN_INTERRUPTED before
 * each interrupted instruction. Returns how many outer entries it has in common with the last
 * chain, as far as it knows, and puts only the others in found. Interrupts are masked.
 */
uint32_t bareperf_table_walk(const struct bareperf_regs *regs, const struct bareperf_stack *last,
                             uint32_t limit, struct bareperf_stack *found);

/* The image's build id and its size, or NULL and 0 if no table has been embedded. */
const uint8_t *bareperf_table_build_id(uint32_t *size);

#endif
