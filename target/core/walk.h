/* The frame-pointer walk, for the stream and for the classic format. */
#ifndef BAREPERF_CORE_WALK_H
#define BAREPERF_CORE_WALK_H

#include "core/shared.h"

/* What a backtrace says about itself. */
#define BAREPERF_STACK_CUT 0x1U  /* its outer end is missing */
#define BAREPERF_STACK_LINK 0x2U /* its first entry is the link register, which may be stale */

/* Kernels start tasks with junk in fp, so a chain that ends this close to the top is whole. */
#define BAREPERF_WALK_TOP_BYTES 256U

/* Where the frame record at fp has its return address. The caller's fp is in the word below. */
BAREPERF_INLINE uintptr_t bareperf_return_slot(uintptr_t fp)
{
    return (fp & ~(BAREPERF_WORD - 1)) + (uintptr_t)BAREPERF_ARCH_FRAME_RETURN * BAREPERF_WORD;
}

BAREPERF_INLINE bool bareperf_is_code(const struct bareperf_bounds *bounds, uintptr_t address)
{
    return address - bounds->code_start < bounds->code_end - bounds->code_start;
}

/*
 * Stores up to limit (at least 1) return addresses, innermost first, and perhaps the link register
 * before them. Returns the end of what it stored. It reads only between sp and the end of the
 * stack, and each step moves up.
 */
BAREPERF_INLINE uintptr_t *bareperf_walk(const struct bareperf_regs *regs,
                                         const struct bareperf_bounds *bounds, uintptr_t *chain,
                                         uint32_t limit, uint32_t *flags)
{
    const uintptr_t end = bounds->stack_end;
    const uintptr_t *full = chain + limit;
    uintptr_t *out = chain;
    uintptr_t low = regs->sp;
    uintptr_t slot = bareperf_return_slot(regs->fp);
    uintptr_t link = regs->lr;

    *flags = BAREPERF_STACK_LINK;
    if (slot >= low && slot < end) {
        uintptr_t first = *(const uintptr_t *)slot;
        if (first == link) {
            link = 0;
        } else if (BAREPERF_ARCH_LEAF_RECORDS && first - slot <= end - slot) {
            /* A leaf's record points up the stack, and its caller is surely in the register. */
            low = slot;
            slot = bareperf_return_slot(first);
            *flags = 0;
        }
    }
    if (!bareperf_is_code(bounds, link - 1)) {
        *flags = 0;
    } else {
        *out++ = link;
        full += *flags == BAREPERF_STACK_LINK ? 1 : 0;
    }

    while (slot > low && slot < end && out != full) {
        low = slot;
        *out++ = ((const uintptr_t *)low)[0];
        slot = bareperf_return_slot(((const uintptr_t *)low)[-1]);
    }
    bool goes_on = slot > low && slot < end;
    if (slot != bareperf_return_slot(0) && (goes_on || end - low > BAREPERF_WALK_TOP_BYTES)) {
        *flags |= BAREPERF_STACK_CUT;
    }
    /* What is not a frame record ends the walk, so only the end of the chain needs checking. */
    while (out != chain && !bareperf_is_code(bounds, out[-1] - 1)) {
        out--;
    }
    return out;
}

#endif
