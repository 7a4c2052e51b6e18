/*
 * Samples in the stream. Each is compressed straight into the open chunk, so the ring holds several
 * times more than it would as words, and draining it is little more than a copy.
 */
#include "core/output.h"
#include "core/slice.h"
#include "core/walk.h"

#if !BAREPERF_CLASSIC_FORMAT

/* What bareperf_sample() was given. */
struct sample {
    uint32_t key;
    const struct bareperf_regs *regs;
    uintptr_t detail;
};

/* The detail, the tag and the time. Like those that follow, returns NULL for another attempt. */
BAREPERF_INLINE uint8_t *sample_put_head(struct bareperf_writer *writer, uint8_t *out,
                                         const struct sample *sample, uint32_t tag)
{
    if ((BAREPERF_SW_PMU || BAREPERF_EXTRAS) && BAREPERF_RARELY(sample->detail != 0)) {
        bool late =
            BAREPERF_EXTRAS && bareperf_state.events[sample->key & 7].type != PERF_EVENT_TYPE_SW;
        out = bareperf_put_operand(out, late ? BAREPERF_TAG_LATE : BAREPERF_TAG_VALUE,
                                   sample->detail);
    }
    *out++ = (uint8_t)tag;
    if ((writer->fields & BAREPERF_FIELD_TIME) != 0) {
        uint32_t delay = 0;
        if (!bareperf_take_delay(writer, &delay)) {
            return NULL;
        }
        out = bareperf_put_varint(out, bareperf_zigzag((uintptr_t)delay - writer->step));
        writer->step = delay;
    }
    return out;
}

#if BAREPERF_BACKTRACE

/* The slack holds a chain's sample with this many new entries. Slices check for each entry. */
#define SAMPLE_SURE_PUSH (BAREPERF_SLICES || sizeof(uintptr_t) == 4 ? BAREPERF_SAMPLE_MAX_PUSH : 6U)
/* The most that a sample takes besides its entries. */
#define SAMPLE_BYTES (16 + 2 * BAREPERF_ENTRY_BYTES)

/* Says how the stack changes, and gives the sample's tag. */
BAREPERF_INLINE uint8_t *sample_put_change(struct bareperf_writer *writer, uint8_t *out,
                                           uint32_t flags, uint32_t depth, uint32_t push,
                                           uint32_t *tag)
{
    uint32_t pop = writer->depth + push - depth;

    *tag = BAREPERF_TAG_SAMPLE + 16 * pop + push;
    writer->depth = (uint8_t)depth;
    if (BAREPERF_RARELY(((flags ^ writer->cut) & BAREPERF_STACK_CUT) != 0)) {
        BAREPERF_IN_ORDER(); /* a branch is cheaper than conditional instructions */
        writer->cut ^= BAREPERF_STACK_CUT;
        *out++ = (uint8_t)(BAREPERF_TAG_WHOLE - writer->cut);
    }
    if (BAREPERF_RARELY(pop > BAREPERF_SAMPLE_MAX_POP || push > SAMPLE_SURE_PUSH)) {
        if (!BAREPERF_SLICES &&
            (uintptr_t)out + SAMPLE_BYTES + (uintptr_t)push * BAREPERF_ENTRY_BYTES >
                (uintptr_t)writer->ring.limit + BAREPERF_RING_SLACK) {
            writer->ring.limit = NULL;
            return NULL;
        }
        out = bareperf_put_operand(out, BAREPERF_TAG_POP, pop);
        out = bareperf_put_operand(out, BAREPERF_TAG_PUSH, push);
        *tag = BAREPERF_TAG_SAMPLE;
    }
    return out;
}

#endif

#if BAREPERF_SLICES

/* A slice on its way out. The writer holds its entries. */
struct sample_stack {
    struct bareperf_backtrace backtrace;
};

BAREPERF_INLINE uint8_t *sample_take_stack(struct bareperf_writer *writer,
                                           const struct bareperf_regs *regs,
                                           struct sample_stack *stack, uint32_t *tag)
{
    struct bareperf_backtrace *slice = &stack->backtrace;

    bareperf_take_slice(writer, regs, slice);
    for (uint32_t i = 0; BAREPERF_MAPPINGS && i < slice->depth; i++) {
        if (!bareperf_describe_address(writer, writer->stack[i].value)) {
            return NULL;
        }
    }
    uint8_t *out = writer->ring.cursor;
    if ((slice->flags & BAREPERF_STACK_FP) != 0) {
        out = bareperf_put_operand(out, BAREPERF_TAG_FP,
                                   regs->fp - (regs->sp & ~(BAREPERF_WORD - 1)));
    }
    if ((slice->flags & BAREPERF_STACK_OUTER) != 0) {
        out = bareperf_put_operand(out, BAREPERF_TAG_OUTER_SP, regs->outer_sp);
    }
    return sample_put_change(writer, out, slice->flags, slice->depth,
                             slice->depth - slice->unchanged, tag);
}

BAREPERF_INLINE uint8_t *sample_put_entries(struct bareperf_writer *writer, uint8_t *out,
                                            const struct sample_stack *stack)
{
    for (uint32_t i = stack->backtrace.unchanged; i < stack->backtrace.depth; i++) {
        if (out > writer->ring.limit) {
            writer->ring.limit = NULL;
            return NULL;
        }
        out = bareperf_put_slice_entry(writer, out, i);
    }
    return out;
}

#elif BAREPERF_BACKTRACE

/* A chain on its way out. Its new addresses run from innermost up to just under walked. */
struct sample_stack {
    const uintptr_t *innermost;
    const uintptr_t *walked;
    uintptr_t *entry; /* where the outermost of them goes */
};

BAREPERF_INLINE uint8_t *sample_take_stack(struct bareperf_writer *writer,
                                           const struct bareperf_regs *regs,
                                           struct sample_stack *stack, uint32_t *tag)
{
    struct bareperf_bounds bounds;
    uintptr_t *innermost = writer->walked + 1;
    uintptr_t *entry = writer->stack;
    uint32_t flags = 0;

    bareperf_port_bounds(regs->sp, &bounds);
    BAREPERF_OPAQUE(innermost);
    const uintptr_t *walked = bareperf_walk(regs, &bounds, innermost, writer->max_depth, &flags);
    uint32_t depth = (uint32_t)(walked - innermost);
    for (uint32_t i = 0; BAREPERF_MAPPINGS && i < depth; i++) {
        if (!bareperf_describe_address(writer, innermost[i])) {
            return NULL;
        }
    }

    /* Where the shorter chain ends, make them differ. That entry is about to go in any case. */
    uint32_t shorter = depth < writer->depth ? depth : writer->depth;
    BAREPERF_OPAQUE(entry);
    entry[shorter] = ~*(walked - shorter - 1);
    while (*entry++ == *--walked) {
    }
    BAREPERF_OPAQUE(entry);
    BAREPERF_OPAQUE(walked);
    stack->innermost = innermost;
    stack->walked = walked + 1;
    stack->entry = entry - 1;

    uint8_t *out = writer->ring.cursor;
    *out = BAREPERF_TAG_LINK;
    out += flags / BAREPERF_STACK_LINK;
    return sample_put_change(writer, out, flags, depth, (uint32_t)(stack->walked - innermost), tag);
}

BAREPERF_INLINE uint8_t *sample_put_entries(struct bareperf_writer *writer, uint8_t *out,
                                            const struct sample_stack *stack)
{
    const uintptr_t *walked = stack->walked;
    uintptr_t *entry = stack->entry;
    uintptr_t *cache = writer->cache;
    uintptr_t previous = writer->code;

    BAREPERF_OPAQUE(cache);
    while (walked != stack->innermost) {
        uintptr_t code = (*entry++ = *--walked) >> BAREPERF_ARCH_CODE_SHIFT;
        uint32_t slot = bareperf_cache_slot((uint32_t)code, BAREPERF_CACHE_BITS);
        if (BAREPERF_MOSTLY(cache[slot] == code)) {
            *out++ = (uint8_t)slot;
        } else {
            uintptr_t difference = bareperf_zigzag(code - previous);
            cache[slot] = code;
            *out++ = (uint8_t)(difference | 0x80);
            out = bareperf_put_varint(out, difference >> 7);
        }
        previous = code;
    }
    writer->code = previous;
    return out;
}

#else

struct sample_stack {
    char nothing;
};
#define sample_take_stack(writer, regs, stack, tag) ((void)(stack), NULL)
#define sample_put_entries(writer, out, stack) (out)

#endif

/*
 * Writes the sample, or returns false and leaves the writer or the ring in need of preparing. That
 * starts a new context, so it does not matter how far the writer's state had moved on.
 */
BAREPERF_INLINE bool sample_try_as(struct bareperf_writer *writer, const struct sample *sample,
                                   bool has_stack)
{
    struct sample_stack stack = {0};
    uint32_t tag = BAREPERF_TAG_SAMPLE;

    if (BAREPERF_MAPPINGS && (writer->fields & BAREPERF_FIELD_IP) != 0 &&
        !bareperf_describe_address(writer, sample->regs->pc)) {
        return false;
    }
    uint8_t *out = writer->ring.cursor;
    if (has_stack &&
        BAREPERF_RARELY((out = sample_take_stack(writer, sample->regs, &stack, &tag)) == NULL)) {
        return false;
    }
    out = sample_put_head(writer, out, sample, tag);
    if (has_stack && out != NULL) {
        out = sample_put_entries(writer, out, &stack);
    }
    if (BAREPERF_RARELY(out == NULL)) {
        return false;
    }
    if (has_stack || (writer->fields & BAREPERF_FIELD_IP) != 0) {
        uintptr_t code = sample->regs->pc >> BAREPERF_ARCH_CODE_SHIFT;
        out = bareperf_put_varint(out, bareperf_zigzag(code - writer->code));
        writer->code = code;
    }
    bareperf_ring_commit(&writer->ring, out);
    BAREPERF_POKE(writer->ring.stored, writer->ring.stored + 1);
    return true;
}

/* Where speed matters, samples with and without stacks each have their own copy of that. */
BAREPERF_INLINE bool sample_try(struct bareperf_writer *writer, const struct sample *sample)
{
    bool has_stack = BAREPERF_BACKTRACE && (writer->fields & BAREPERF_FIELD_STACK) != 0;

    if (BAREPERF_FOR_SIZE) {
        return sample_try_as(writer, sample, has_stack);
    }
    return has_stack ? sample_try_as(writer, sample, true) : sample_try_as(writer, sample, false);
}

/* Returns false if the sample is filtered out or lost. ring.busy counts the attempts. */
BAREPERF_INLINE bool sample_prepare(struct bareperf_writer *writer, uint32_t key)
{
    if (!bareperf_cpu_of(writer)->selected) {
        return false;
    }
    if (writer->ring.busy++ > BAREPERF_WRITE_ATTEMPTS || !bareperf_prepare(writer, key)) {
        bareperf_ring_drop(&writer->ring, BAREPERF_LOST_SAMPLE, false);
        return false;
    }
    writer->ready_key = key;
    return true;
}

void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    const struct sample sample = {BAREPERF_KEY(BAREPERF_EVENTS > 1 ? event : 0, regs->irq), regs,
                                  detail};

    if (BAREPERF_RARELY(writer->ring.busy != 0)) {
        if (bareperf_cpu_of(writer)->selected) {
            bareperf_ring_drop(&writer->ring, BAREPERF_LOST_SAMPLE, true);
        }
        return;
    }
    bareperf_ring_enter(&writer->ring);
    bool ready = writer->ready_key == sample.key && bareperf_ring_has_room(&writer->ring);
    while (BAREPERF_MOSTLY(ready) || sample_prepare(writer, sample.key)) {
        if (BAREPERF_MOSTLY(sample_try(writer, &sample))) {
            if (BAREPERF_FOR_SIZE || BAREPERF_RARELY(BAREPERF_PEEK(bareperf_state.flush) != NULL)) {
                bareperf_call_flush_hook();
            }
            break;
        }
        ready = false;
    }
    bareperf_ring_leave(&writer->ring);
}

#endif
