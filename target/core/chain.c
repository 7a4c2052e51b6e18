/* Stacks as chains of return addresses, from the unwind table or from frame pointers. */
#include "core/stack.h"
#include "core/table.h"
#include "core/walk.h"

#if BAREPERF_BACKTRACE && !BAREPERF_SLICES && !BAREPERF_CLASSIC_FORMAT

#if BAREPERF_HAS_TABLE

void bareperf_stack_take(struct bareperf_writer *writer, const struct bareperf_regs *regs)
{
    struct bareperf_stack *stack = writer->taken;
    enum bareperf_cut cut = BAREPERF_NOT_CUT;

    stack->depth = (uint8_t)bareperf_table_walk(regs, stack->callers, writer->max_depth, &cut);
    stack->cut = (uint8_t)cut;
}

#else

void bareperf_stack_take(struct bareperf_writer *writer, const struct bareperf_regs *regs)
{
    struct bareperf_stack *stack = writer->taken;
    struct bareperf_bounds bounds;
    uint32_t flags = 0;

    bareperf_port_bounds(regs->sp, &bounds);
    const uintptr_t *end = bareperf_walk(regs, &bounds, stack->callers, writer->max_depth, &flags);
    stack->depth = (uint8_t)(end - stack->callers);
    stack->has_link = (flags & BAREPERF_STACK_LINK) != 0;
    if ((flags & BAREPERF_STACK_CUT) == 0) {
        stack->cut = BAREPERF_NOT_CUT;
    } else if (bounds.stack_end == 0) {
        stack->cut = BAREPERF_CUT_BY_BOUNDS;
    } else {
        stack->cut =
            stack->depth >= writer->max_depth ? BAREPERF_CUT_BY_DEPTH : BAREPERF_CUT_BY_FRAME;
    }
}

#endif

uint32_t bareperf_stack_changes(const struct bareperf_stack *taken,
                                const struct bareperf_stack *sent)
{
    const uintptr_t *entry = taken->callers + taken->depth;
    const uintptr_t *old_entry = sent->callers + sent->depth;
    const uintptr_t *last = entry - (taken->depth < sent->depth ? taken->depth : sent->depth);

    while (entry != last) {
        if (*--entry != *--old_entry) {
            return (uint32_t)(entry - taken->callers) + 1;
        }
    }
    return (uint32_t)(last - taken->callers);
}

uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                     const struct bareperf_regs *regs)
{
    (void)regs;
    if (stack->has_link) {
        *out++ = BAREPERF_TAG_LINK;
    }
    return out;
}

uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer, uint8_t *out, uint32_t count)
{
    const uintptr_t *innermost = writer->taken->callers;
    const uint8_t *limit = writer->ring.limit;
    uintptr_t previous = writer->code;

    for (const uintptr_t *entry = innermost + count; entry != innermost;) {
        uintptr_t code = *--entry >> BAREPERF_ARCH_CODE_SHIFT;
        uint32_t slot = bareperf_cache_slot((uint32_t)code, BAREPERF_CACHE_BITS);
        if (out > limit) {
            return NULL;
        }
        if (writer->cache[slot] == code) {
            *out++ = (uint8_t)slot;
        } else {
            /* At least two bytes, so that the first cannot be taken for a slot's number. */
            uintptr_t difference = bareperf_zigzag(code - previous);
            writer->cache[slot] = code;
            *out++ = (uint8_t)(difference | 0x80);
            out = bareperf_put_varint(out, difference >> 7);
        }
        previous = code;
    }
    writer->code = previous;
    return out;
}

void bareperf_stack_clear_cache(struct bareperf_writer *writer)
{
    for (uintptr_t *slot = writer->cache; slot != writer->cache + BAREPERF_CACHE_SLOTS; slot += 4) {
        slot[0] = slot[1] = slot[2] = slot[3] = 0;
    }
}

#endif
