/* The frame-pointer walk. It is inline because it is most of a sample's cost. */
#ifndef BAREPERF_CORE_WALK_H
#define BAREPERF_CORE_WALK_H

#include "core/shared.h"

/* What a backtrace says about itself. */
#define BAREPERF_STACK_CUT 0x1U  /* its outer end is missing */
#define BAREPERF_STACK_LINK 0x2U /* its first entry is the link register, which may be stale */

/* Kernels start tasks with junk in fp, so a chain that ends this close to the top is whole. */
#define BAREPERF_WALK_TOP_BYTES 256U

enum {
    BAREPERF_WORD = sizeof(uintptr_t),
    BAREPERF_FRAME_FIRST = BAREPERF_ARCH_FRAME_NEXT < BAREPERF_ARCH_FRAME_RETURN
                               ? BAREPERF_ARCH_FRAME_NEXT
                               : BAREPERF_ARCH_FRAME_RETURN,
    BAREPERF_FRAME_NEXT = BAREPERF_ARCH_FRAME_NEXT - BAREPERF_FRAME_FIRST,
    BAREPERF_FRAME_RETURN = BAREPERF_ARCH_FRAME_RETURN - BAREPERF_FRAME_FIRST,
};

/* The address of the two words of the frame record that fp points at. */
BAREPERF_INLINE uintptr_t bareperf_frame_record(uintptr_t fp)
{
    return (fp & ~(uintptr_t)(BAREPERF_WORD - 1)) + (uintptr_t)BAREPERF_FRAME_FIRST * BAREPERF_WORD;
}

BAREPERF_INLINE bool bareperf_is_code(const struct bareperf_bounds *bounds, uintptr_t address)
{
    return address - bounds->code_start < bounds->code_end - bounds->code_start;
}

/*
 * Stores up to limit (at least 1) return addresses, innermost first, and returns how many. It reads
 * only between sp and the end of the stack, and each step moves up.
 */
BAREPERF_INLINE uint32_t bareperf_walk(const struct bareperf_regs *regs,
                                       const struct bareperf_bounds *bounds, uintptr_t *chain,
                                       uint32_t limit, uint32_t *flags)
{
    const struct bareperf_bounds code = *bounds;
    uintptr_t *out = chain;
    uintptr_t record = bareperf_frame_record(regs->fp);
    /* Records lie above low and not above last. A leaf's may start one word under sp. */
    uintptr_t low = regs->sp - (uintptr_t)BAREPERF_ARCH_LEAF_RECORDS * BAREPERF_WORD - 1;
    uintptr_t last = code.stack_end != 0 ? code.stack_end - 2 * (uintptr_t)BAREPERF_WORD : 0;
    uintptr_t next = 0;

    if (record > low && record <= last) {
        next = ((const uintptr_t *)record)[BAREPERF_FRAME_RETURN];
        if (BAREPERF_ARCH_LEAF_RECORDS && !bareperf_is_code(&code, next)) {
            low = record;
            record = bareperf_frame_record(next);
            next = 0;
        }
    }
    *flags = 0;
    if (regs->lr != next && regs->lr != 0 && bareperf_is_code(&code, regs->lr)) {
        *out++ = regs->lr;
        *flags = BAREPERF_STACK_LINK;
    }
    if (record <= regs->sp - 1) {
        record = UINTPTR_MAX; /* only a leaf's record may do that */
    }

    while (record > low && record <= last) {
        const uintptr_t *words = (const uintptr_t *)record;
        if (!bareperf_is_code(&code, words[BAREPERF_FRAME_RETURN])) {
            break;
        }
        if (BAREPERF_RARELY(out == chain + limit)) {
            *flags |= BAREPERF_STACK_CUT;
            return limit;
        }
        *out++ = words[BAREPERF_FRAME_RETURN];
        low = record;
        record = bareperf_frame_record(words[BAREPERF_FRAME_NEXT]);
    }
    if (record != bareperf_frame_record(0) && code.stack_end - low > BAREPERF_WALK_TOP_BYTES) {
        *flags |= BAREPERF_STACK_CUT;
    }
    return (uint32_t)(out - chain);
}

#endif
