/* Stacks as slices: how their entries are written. slice_search.c finds them. */
#include "core/stack.h"

#if BAREPERF_SLICES

/* Values this close to their own place, or to zero, are spelled relative to that. */
#define SLICE_NEAR_PLACE 0x2000U
#define SLICE_NEAR_ZERO 0x100U

/* How many of the new slice's inner entries the last one lacks. */
static uint32_t slice_new_entries(const struct bareperf_stack *taken,
                                  const struct bareperf_stack *sent)
{
    const bareperf_entry *word = taken->entries + taken->depth;
    const bareperf_entry *old_word = sent->entries + sent->depth;
    const bareperf_entry *last = word - (taken->depth < sent->depth ? taken->depth : sent->depth);

    while (word != last) {
        if ((--word)->value != (--old_word)->value || word->place != old_word->place) {
            return (uint32_t)(word - taken->entries) + 1;
        }
    }
    return (uint32_t)(last - taken->entries);
}

void bareperf_stack_take(struct bareperf_writer *writer, struct bareperf_lane *lane,
                         const struct bareperf_regs *regs, struct bareperf_change *change)
{
    struct bareperf_stack *found = writer->found;
    struct bareperf_stack *last = lane->stack;

    bareperf_slice_search(regs, writer->max_depth, found);
    change->push = slice_new_entries(found, last);
    change->pop = last->depth + change->push - found->depth;
    writer->found = last;
    lane->stack = found;
}

uint8_t *bareperf_stack_put_prefixes(const struct bareperf_stack *stack, uint8_t *out,
                                     const struct bareperf_regs *regs)
{
    if (stack->has_fp) {
        out = bareperf_put_operand(out, BAREPERF_TAG_FP, regs->fp - stack->entries[0].place);
    }
    if (stack->has_outer) {
        out = bareperf_put_operand(out, BAREPERF_TAG_OUTER_SP, regs->outer_sp);
    }
    return out;
}

static uint8_t *slice_spell(uint8_t *out, bareperf_entry word, uintptr_t gap, uintptr_t *code)
{
    uint32_t first = 0x80 | BAREPERF_SLICE_BASE_ZERO << 5;
    uintptr_t offset = word.value;

    if (word.value - word.place < SLICE_NEAR_PLACE) {
        first = 0x80 | BAREPERF_SLICE_BASE_PLACE << 5;
        offset -= word.place;
    } else if (word.value + SLICE_NEAR_ZERO >= 2 * SLICE_NEAR_ZERO) {
        first = 0x80 | BAREPERF_SLICE_BASE_CODE << 5;
        offset -= *code << BAREPERF_ARCH_CODE_SHIFT;
        *code = word.value >> BAREPERF_ARCH_CODE_SHIFT;
    }
    if (gap < BAREPERF_SLICE_LONG_GAP) {
        *out++ = (uint8_t)(first | gap);
    } else {
        out = bareperf_put_operand(out, first | BAREPERF_SLICE_LONG_GAP, bareperf_zigzag(gap));
    }
    return bareperf_put_varint(out, bareperf_zigzag(offset));
}

uint8_t *bareperf_stack_put_entries(struct bareperf_writer *writer,
                                    const struct bareperf_stack *stack, uint8_t *out,
                                    uint32_t count)
{
    const uint8_t *limit = writer->ring.limit;
    uintptr_t above = count < stack->depth ? stack->entries[count].place : 0;
    uintptr_t code = writer->code;

    for (const bareperf_entry *next = stack->entries + count; next != stack->entries;) {
        const bareperf_entry word = *--next;
        uintptr_t gap = (uintptr_t)((intptr_t)(above - word.place) >> (BAREPERF_WORD == 8 ? 3 : 2));
        uint32_t slot = bareperf_cache_slot((uint32_t)(word.value + gap), BAREPERF_CACHE_BITS);
        struct bareperf_cached_word *cached = &writer->cache[slot];
        if (out > limit) {
            return NULL;
        }
        if (cached->value == word.value && cached->gap == gap) {
            *out++ = (uint8_t)slot;
        } else {
            cached->value = word.value;
            cached->gap = gap;
            out = slice_spell(out, word, gap, &code);
        }
        above = word.place;
    }
    writer->code = code;
    return out;
}

void bareperf_stack_clear_cache(struct bareperf_writer *writer)
{
    for (struct bareperf_cached_word *slot = writer->cache;
         slot != writer->cache + BAREPERF_CACHE_SLOTS; slot += 2) {
        slot[0].value = slot[0].gap = slot[1].value = slot[1].gap = 0;
    }
}

#endif
