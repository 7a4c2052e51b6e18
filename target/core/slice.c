/* Stacks as slices: how their entries are written. slice_search.c finds them. */
#include "core/stack.h"

#if BAREPERF_SLICES

#define SLICE_UNCACHED_GAP 255U
/* Values this close to their own place, or to zero, are spelled relative to that. */
#define SLICE_NEAR_PLACE 0x2000U
#define SLICE_NEAR_ZERO 0x100U

uint32_t bareperf_stack_changes(const struct bareperf_stack *taken,
                                const struct bareperf_stack *sent)
{
    uint32_t changes = taken->depth;

    for (uint32_t old = sent->depth; changes != 0 && old != 0; changes--, old--) {
        if (taken->values[changes - 1] != sent->values[old - 1] ||
            taken->places[changes - 1] != sent->places[old - 1]) {
            break;
        }
    }
    return changes;
}

uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                     const struct bareperf_regs *regs)
{
    if (stack->has_fp) {
        out = bareperf_put_operand(out, BAREPERF_TAG_FP, regs->fp - stack->places[0]);
    }
    if (stack->has_outer) {
        out = bareperf_put_operand(out, BAREPERF_TAG_OUTER_SP, regs->outer_sp);
    }
    return out;
}

static uint8_t *slice_spell(struct bareperf_writer *writer, uint8_t *out, uintptr_t place,
                            uintptr_t gap, uintptr_t value)
{
    uint32_t base = BAREPERF_SLICE_BASE_ZERO;
    uintptr_t offset = value;

    if (value - place < SLICE_NEAR_PLACE) {
        base = BAREPERF_SLICE_BASE_PLACE;
        offset -= place;
    } else if (value + SLICE_NEAR_ZERO >= 2 * SLICE_NEAR_ZERO) {
        base = BAREPERF_SLICE_BASE_CODE;
        offset -= writer->code << BAREPERF_ARCH_CODE_SHIFT;
        writer->code = value >> BAREPERF_ARCH_CODE_SHIFT;
    }
    if (gap < BAREPERF_SLICE_LONG_GAP) {
        *out++ = (uint8_t)(0x80 | base << 5 | gap);
    } else {
        out = bareperf_put_operand(out, 0x80 | base << 5 | BAREPERF_SLICE_LONG_GAP,
                                   bareperf_zigzag(gap));
    }
    return bareperf_put_varint(out, bareperf_zigzag(offset));
}

uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer, uint8_t *out, uint32_t count)
{
    const struct bareperf_stack *stack = writer->taken;
    uintptr_t above = count < stack->depth ? stack->places[count] : 0;

    for (uint32_t i = count; i-- != 0;) {
        uintptr_t place = stack->places[i];
        uintptr_t value = stack->values[i];
        uintptr_t gap = (uintptr_t)((intptr_t)(above - place) >> (BAREPERF_WORD == 8 ? 3 : 2));
        uint32_t slot = bareperf_cache_slot((uint32_t)(value + gap), BAREPERF_CACHE_BITS);
        if (out > writer->ring.limit) {
            return NULL;
        }
        if (writer->cache[slot] == value && writer->cached_gaps[slot] == gap &&
            gap != SLICE_UNCACHED_GAP) {
            *out++ = (uint8_t)slot;
        } else {
            writer->cache[slot] = value;
            writer->cached_gaps[slot] =
                (uint8_t)(gap < SLICE_UNCACHED_GAP ? gap : SLICE_UNCACHED_GAP);
            out = slice_spell(writer, out, place, gap, value);
        }
        above = place;
    }
    return out;
}

void bareperf_stack_clear_cache(struct bareperf_writer *writer)
{
    /* A slot with this gap matches nothing, whatever its value. */
    for (uint8_t *gap = writer->cached_gaps; gap != writer->cached_gaps + BAREPERF_CACHE_SLOTS;
         gap += 4) {
        gap[0] = gap[1] = gap[2] = gap[3] = SLICE_UNCACHED_GAP;
    }
}

#endif
