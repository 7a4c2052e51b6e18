/*
 * Stacks as chains of return addresses, from the unwind table or from frame pointers. Calls would
 * be a tenth of such a sample's cost, so these functions of stack.h are inline.
 */
#ifndef BAREPERF_CORE_CHAIN_H
#define BAREPERF_CORE_CHAIN_H

#include "core/table.h"
#include "core/walk.h"
#include "core/writer.h"

#if BAREPERF_BACKTRACE && !BAREPERF_SLICES

#if !BAREPERF_HAS_TABLE
static inline void bareperf_follow_frame_pointers(const struct bareperf_regs *regs, uint32_t limit,
                                                  struct bareperf_stack *found)
{
    struct bareperf_bounds bounds;
    uint32_t flags = 0;

    bareperf_port_bounds(regs->sp, &bounds);
    const uintptr_t *end = bareperf_walk(regs, &bounds, found->entries, limit, &flags);
    found->depth = (uint8_t)(end - found->entries);
    found->has_link = (flags & BAREPERF_STACK_LINK) != 0;
    if ((flags & BAREPERF_STACK_CUT) == 0) {
        found->cut = BAREPERF_NOT_CUT;
    } else if (bounds.stack_end == 0) {
        found->cut = BAREPERF_CUT_BY_BOUNDS;
    } else {
        found->cut = found->depth >= limit ? BAREPERF_CUT_BY_DEPTH : BAREPERF_CUT_BY_FRAME;
    }
}
#endif

static inline void bareperf_stack_take(struct bareperf_writer *writer, struct bareperf_lane *lane,
                                       const struct bareperf_regs *regs,
                                       struct bareperf_change *change)
{
    struct bareperf_stack *found = writer->found;
    struct bareperf_stack *chain = lane->stack;
    bareperf_entry *entry = chain->entries;

#if BAREPERF_HAS_TABLE
    entry += bareperf_table_walk(regs, chain, writer->max_depth, found);
#else
    bareperf_follow_frame_pointers(regs, writer->max_depth, found);
    chain->has_link = found->has_link;
#endif
    const bareperf_entry *last_end = chain->entries + chain->depth;
    const bareperf_entry *next = found->entries + found->depth;

    while (next != found->entries && entry != last_end &&
           BAREPERF_VALUE_OF(*entry) == BAREPERF_VALUE_OF(next[-1])) {
        *entry++ = *--next;
    }
    change->pop = (uint32_t)(last_end - entry);
    change->push = (uint32_t)(next - found->entries);
    change->replaced = entry != last_end ? BAREPERF_VALUE_OF(*entry) : 0;
    while (next != found->entries) {
        *entry++ = *--next;
    }
    chain->depth = (uint8_t)(entry - chain->entries);
    chain->cut = found->cut;
}

static inline uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                                   const struct bareperf_regs *regs)
{
    (void)regs;
    if (stack->has_link) {
        *out++ = BAREPERF_TAG_LINK;
    }
    return out;
}

static inline uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer,
                                                  const struct bareperf_stack *stack, uint8_t *out,
                                                  uint32_t count)
{
    const bareperf_entry *end = stack->entries + stack->depth;
    uintptr_t previous = writer->code;

    for (const bareperf_entry *entry = end - count; entry != end; entry++) {
        uintptr_t code = BAREPERF_VALUE_OF(*entry) >> BAREPERF_ARCH_CODE_SHIFT;
        uint32_t slot = bareperf_cache_slot((uint32_t)code, BAREPERF_CACHE_BITS);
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

static inline void bareperf_stack_clear_cache(struct bareperf_writer *writer)
{
    for (uintptr_t *slot = writer->cache; slot != writer->cache + BAREPERF_CACHE_SLOTS; slot += 4) {
        slot[0] = slot[1] = slot[2] = slot[3] = 0;
    }
}

#endif

#endif
