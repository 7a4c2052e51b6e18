/*
 * Samples in the stream. Each is compressed straight into the open chunk, so the ring holds several
 * times more than it would as words, and draining it is little more than a copy.
 */
#include "core/output.h"
#include "core/slice.h"
#include "core/walk.h"

#if !BAREPERF_CLASSIC_FORMAT

#if BAREPERF_BACKTRACE && BAREPERF_FRAME_POINTERS

BAREPERF_INLINE void take_backtrace(struct bareperf_writer *writer,
                                    const struct bareperf_regs *regs,
                                    struct bareperf_backtrace *backtrace)
{
    struct bareperf_bounds bounds;

    bareperf_port_bounds(regs->sp, &bounds);
    uint32_t depth =
        bareperf_walk(regs, &bounds, writer->walked, writer->max_depth, &backtrace->flags);

    const uintptr_t *walked = writer->walked + depth;
    struct bareperf_entry *entry = writer->stack;
    const struct bareperf_entry *end = entry + (depth < writer->depth ? depth : writer->depth);
    while (entry != end && entry->value == walked[-1]) {
        entry++;
        walked--;
    }
    backtrace->depth = depth;
    backtrace->unchanged = (uint32_t)(entry - writer->stack);
}

/* Returns NULL if the chunk fills up. */
BAREPERF_INLINE uint8_t *put_entries(struct bareperf_writer *writer, uint8_t *out,
                                     const uint8_t *limit, uint32_t depth, uint32_t push)
{
    struct bareperf_entry *entry = writer->stack + depth - push;
    uintptr_t previous = writer->code;

    for (const uintptr_t *walked = writer->walked + push; walked != writer->walked;) {
        uintptr_t code = (entry++->value = *--walked) >> BAREPERF_ARCH_CODE_SHIFT;
        uint32_t slot = bareperf_cache_slot((uint32_t)code, BAREPERF_CACHE_BITS);
        if (BAREPERF_RARELY(out > limit)) {
            return NULL;
        }
        if (writer->cache[slot] == code) {
            *out++ = (uint8_t)slot;
        } else {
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

BAREPERF_INLINE uintptr_t new_entry(const struct bareperf_writer *writer, uint32_t depth,
                                    uint32_t inward)
{
    (void)depth;
    return writer->walked[inward];
}

#else

#define take_backtrace bareperf_take_slice

BAREPERF_INLINE uint8_t *put_entries(struct bareperf_writer *writer, uint8_t *out,
                                     const uint8_t *limit, uint32_t depth, uint32_t push)
{
    for (uint32_t i = depth - push; i < depth; i++) {
        if (out > limit) {
            return NULL;
        }
        out = bareperf_put_slice_entry(writer, out, i);
    }
    return out;
}

BAREPERF_INLINE uintptr_t new_entry(const struct bareperf_writer *writer, uint32_t depth,
                                    uint32_t inward)
{
    return writer->stack[depth - 1 - inward].value;
}

#endif

BAREPERF_INLINE bool describe_addresses(uint32_t cpu, const struct bareperf_regs *regs,
                                        const struct bareperf_backtrace *backtrace)
{
    const struct bareperf_writer *writer = &bareperf_writers[cpu];

    for (uint32_t i = 0; i < backtrace->depth; i++) {
        if (!bareperf_describe_address(cpu, new_entry(writer, backtrace->depth, i))) {
            return false;
        }
    }
    return ((writer->fields & BAREPERF_FIELD_IP) == 0 ||
            bareperf_describe_address(cpu, regs->pc)) &&
           bareperf_ring_has_room(&bareperf_cpu_rings[cpu]);
}

/* The records that go before a stack's sample. Returns the sample's tag in *tag. */
BAREPERF_INLINE uint8_t *put_stack_prefixes(struct bareperf_writer *writer, uint8_t *out,
                                            const struct bareperf_regs *regs,
                                            const struct bareperf_backtrace *backtrace,
                                            uint32_t *tag)
{
    uint32_t pop = writer->depth - backtrace->unchanged;
    uint32_t push = backtrace->depth - backtrace->unchanged;
    bool cut = (backtrace->flags & BAREPERF_STACK_CUT) != 0;

    if (BAREPERF_RARELY(cut != writer->cut)) {
        writer->cut = cut;
        *out++ = cut ? BAREPERF_TAG_CUT : BAREPERF_TAG_WHOLE;
    }
    if (BAREPERF_RARELY(pop > BAREPERF_SAMPLE_MAX_POP)) {
        out = bareperf_put_operand(out, BAREPERF_TAG_POP, pop);
        pop = 0;
    }
    if (BAREPERF_RARELY(push > BAREPERF_SAMPLE_MAX_PUSH)) {
        out = bareperf_put_operand(out, BAREPERF_TAG_PUSH, push);
        push = 0;
    }
    if (!BAREPERF_SLICES && (backtrace->flags & BAREPERF_STACK_LINK) != 0) {
        *out++ = BAREPERF_TAG_LINK;
    }
    if (BAREPERF_SLICES && (backtrace->flags & BAREPERF_STACK_FP) != 0) {
        uintptr_t sp = regs->sp & ~(uintptr_t)(BAREPERF_WORD - 1);
        out = bareperf_put_operand(out, BAREPERF_TAG_FP, regs->fp - sp);
    }
    if (BAREPERF_SLICES && (backtrace->flags & BAREPERF_STACK_OUTER) != 0) {
        out = bareperf_put_operand(out, BAREPERF_TAG_OUTER_SP, regs->outer_sp);
    }
    writer->depth = backtrace->depth;
    *tag = BAREPERF_TAG_SAMPLE + 16 * pop + push;
    return out;
}

/*
 * Writes the sample, or returns false and leaves the writer or the ring in need of preparing. That
 * starts a new context, so it does not matter how far the writer's state had moved on.
 */
BAREPERF_INLINE bool try_sample(uint32_t cpu, uint32_t event, const struct bareperf_regs *regs,
                                uintptr_t detail, bool with_stack)
{
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    struct bareperf_backtrace backtrace = {0, 0, 0};
    uint32_t tag = BAREPERF_TAG_SAMPLE;

    if (with_stack) {
        take_backtrace(writer, regs, &backtrace);
    }
    if (BAREPERF_MAPPINGS && !describe_addresses(cpu, regs, &backtrace)) {
        ring->limit = NULL;
        return false;
    }
    uint8_t *out = ring->cursor;
    if ((BAREPERF_SW_PMU || BAREPERF_EXTRAS) && BAREPERF_RARELY(detail != 0)) {
        bool software = BAREPERF_SW_PMU && bareperf_state.events[event].type == PERF_EVENT_TYPE_SW;
        out = bareperf_put_operand(out, software ? BAREPERF_TAG_VALUE : BAREPERF_TAG_LATE, detail);
    }
    if (with_stack) {
        out = put_stack_prefixes(writer, out, regs, &backtrace, &tag);
    }
    *out++ = (uint8_t)tag;
    if ((writer->fields & BAREPERF_FIELD_TIME) != 0) {
        uint32_t delay = 0;
        if (!bareperf_take_delay(writer, &delay)) {
            return false;
        }
        out = bareperf_put_varint(out, bareperf_zigzag((uintptr_t)delay - writer->step));
        writer->step = delay;
    }
    if (with_stack) {
        out = put_entries(writer, out, ring->limit, backtrace.depth,
                          backtrace.depth - backtrace.unchanged);
        if (BAREPERF_RARELY(out == NULL)) {
            ring->limit = NULL;
            return false;
        }
    }
    if (with_stack || (writer->fields & BAREPERF_FIELD_IP) != 0) {
        uintptr_t code = regs->pc >> BAREPERF_ARCH_CODE_SHIFT;
        out = bareperf_put_varint(out, bareperf_zigzag(code - writer->code));
        writer->code = code;
    }
    bareperf_ring_commit(ring, out);
    BAREPERF_POKE(ring->stored, ring->stored + 1);
    return true;
}

void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    uint32_t cpu = bareperf_cpu_number();
    struct bareperf_writer *writer = &bareperf_writers[cpu];
    struct bareperf_ring *ring = &bareperf_cpu_rings[cpu];
    uint32_t key = BAREPERF_KEY(event, regs->irq);

    if (!bareperf_cpus[cpu].selected || !bareperf_ring_enter(ring, BAREPERF_LOST_SAMPLE)) {
        return;
    }
    for (uint32_t attempt = 0;; attempt++) {
        if (BAREPERF_RARELY(writer->ready_key != key || !bareperf_ring_has_room(ring)) &&
            (attempt == BAREPERF_WRITE_ATTEMPTS || !bareperf_prepare(cpu, key))) {
            bareperf_ring_drop(ring, BAREPERF_LOST_SAMPLE, false);
            break;
        }
        bool with_stack = BAREPERF_BACKTRACE && (writer->fields & BAREPERF_FIELD_STACK) != 0;
        if (try_sample(cpu, event, regs, detail, with_stack)) {
            break;
        }
    }
    bareperf_call_flush_hook();
    bareperf_ring_leave(ring);
}

#endif
