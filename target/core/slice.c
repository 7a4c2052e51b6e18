#include "core/slice.h"

#include "core/walk.h"

#if BAREPERF_SLICES

#define SLICE_WORD_MASK (~(BAREPERF_WORD - 1))
/* A slice that is cut ends at a multiple of this, so that the next one can share its outer part. */
#define SLICE_CUT_ALIGNMENT 128U
#define SLICE_UNCACHED_GAP 255U
/* Values this close to their own place, or to zero, are spelled relative to that. */
#define SLICE_NEAR_PLACE 0x2000U
#define SLICE_NEAR_ZERO 0x100U
/* The most words from a saved frame pointer up to its return address: r7 to lr, on Arm. */
#define SLICE_SAVED_FP_REACH 6U

#if BAREPERF_SLICE_BYTES < 2 * SLICE_CUT_ALIGNMENT
#error "BAREPERF_SLICE_BYTES must be at least 256"
#endif

/*
 * Pointers up the stack are mostly stale or point at variables. A saved frame pointer lies just
 * under a return address, except in a leaf, so the others go first. Then the outer entries do.
 */
static BAREPERF_OUT_OF_LINE void slice_make_room(struct bareperf_entry *stack,
                                                 struct bareperf_backtrace *backtrace)
{
    uint32_t kept = 0;
    uintptr_t return_place = 0;

    for (uint32_t i = 0; i < backtrace->depth; i++) {
        uintptr_t place = stack[i].place;
        if (stack[i].value - place >= SLICE_NEAR_PLACE) {
            return_place = place;
        } else if (return_place - place > SLICE_SAVED_FP_REACH * BAREPERF_WORD) {
            continue;
        }
        stack[kept].place = place;
        stack[kept++].value = stack[i].value;
    }
    if (kept == backtrace->depth) {
        uint32_t removed = kept / 4;
        kept -= removed;
        for (uint32_t i = 0; i < kept; i++) {
            stack[i].place = stack[i + removed].place;
            stack[i].value = stack[i + removed].value;
        }
        backtrace->flags |= BAREPERF_STACK_CUT;
    }
    backtrace->depth = kept;
    backtrace->unchanged = 0;
}

/* Entries come outermost first. */
static inline void slice_add(struct bareperf_writer *writer, struct bareperf_backtrace *backtrace,
                             uintptr_t place, uintptr_t value)
{
    if (backtrace->depth == writer->max_depth) {
        slice_make_room(writer->stack, backtrace);
    }
    struct bareperf_entry *entry = &writer->stack[backtrace->depth];
    if (backtrace->depth < backtrace->unchanged &&
        (entry->place != place || entry->value != value)) {
        backtrace->unchanged = backtrace->depth;
    }
    entry->place = place;
    entry->value = value;
    backtrace->depth++;
}

/* The part of a stack that is searched. It is empty if the stack is unknown. */
struct slice_range {
    uintptr_t low;
    uintptr_t high;
};

static bool slice_range_holds(const struct slice_range *range, uintptr_t address)
{
    return address - range->low < range->high - range->low;
}

/* What a search goes by. It is one object, since a sample has little stack to spend. */
struct slice_area {
    struct bareperf_bounds bounds;
    struct slice_range range;
    struct slice_range outer; /* of the task under a handler */
};

/* Sets the bounds and the range. Returns whether the range reaches the end of the stack. */
static bool slice_find_range(uintptr_t sp, struct slice_area *area)
{
    struct slice_range *range = &area->range;

    bareperf_port_bounds(sp, &area->bounds);
    range->low = (sp + BAREPERF_WORD - 1) & SLICE_WORD_MASK;
    range->high = area->bounds.stack_end & SLICE_WORD_MASK;
    if (area->bounds.stack_end == 0 || range->low < sp || range->high < range->low) {
        range->high = range->low;
        return false;
    }
    if (range->high - range->low > BAREPERF_SLICE_BYTES) {
        range->high = (range->low + BAREPERF_SLICE_BYTES) & ~(uintptr_t)(SLICE_CUT_ALIGNMENT - 1);
        return false;
    }
    return true;
}

/* A saved frame pointer points up its own stack, or into the outer one. */
static void slice_search(struct bareperf_writer *writer, struct bareperf_backtrace *backtrace,
                         const struct slice_area *area)
{
    const struct bareperf_bounds code = area->bounds;
    const struct slice_range outer = area->outer;
    const uintptr_t *low = (const uintptr_t *)area->range.low;
    const uintptr_t high = area->range.high;

    for (const uintptr_t *word = (const uintptr_t *)high; word != low;) {
        uintptr_t value = *--word;
        if (value != 0 &&
            ((value > (uintptr_t)word && value <= high) || slice_range_holds(&outer, value) ||
             bareperf_arch_slice_keeps(value, bareperf_is_code(&code, value),
                                       word != low && bareperf_is_code(&code, word[-1]),
                                       (uintptr_t)(word + 1) != high ? word[1] : 0))) {
            slice_add(writer, backtrace, (uintptr_t)word, value);
        }
    }
}

void bareperf_take_slice(struct bareperf_writer *writer, const struct bareperf_regs *regs,
                         struct bareperf_backtrace *backtrace)
{
    struct slice_area area;

    area.outer.low = 0;
    area.outer.high = 0;
    backtrace->depth = 0;
    backtrace->unchanged = writer->depth;
    backtrace->flags = 0;
    bool whole = slice_find_range(regs->sp, &area);
    if (whole && regs->outer_sp != 0) {
        whole = slice_find_range(regs->outer_sp, &area);
        area.outer.low = area.range.low;
        area.outer.high = area.range.high;
        backtrace->flags = BAREPERF_STACK_OUTER;
        slice_search(writer, backtrace, &area);
        (void)slice_find_range(regs->sp, &area);
    }
    slice_search(writer, backtrace, &area);

    bool link =
        bareperf_arch_slice_keeps(regs->lr, bareperf_is_code(&area.bounds, regs->lr), false, 0);
    slice_add(writer, backtrace, regs->sp & SLICE_WORD_MASK, link ? regs->lr : 0);
    if (backtrace->unchanged > backtrace->depth) {
        backtrace->unchanged = backtrace->depth;
    }
    if (!whole) {
        backtrace->flags |= BAREPERF_STACK_CUT;
    }
    if (regs->fp - area.range.low <= area.range.high - area.range.low ||
        slice_range_holds(&area.outer, regs->fp)) {
        backtrace->flags |= BAREPERF_STACK_FP;
    }
}

uint8_t *bareperf_put_slice_entry(struct bareperf_writer *writer, uint8_t *out, uint32_t index)
{
    const struct bareperf_entry *entry = &writer->stack[index];
    uintptr_t value = entry->value;
    uintptr_t above = index != 0 ? entry[-1].place : 0;
    uintptr_t gap = (uintptr_t)((intptr_t)(above - entry->place) / (intptr_t)BAREPERF_WORD);
    uint32_t slot = bareperf_cache_slot((uint32_t)(value + gap), BAREPERF_CACHE_BITS);

    if (writer->cache[slot] == value && writer->cached_gaps[slot] == gap &&
        gap != SLICE_UNCACHED_GAP) {
        *out++ = (uint8_t)slot;
        return out;
    }
    writer->cache[slot] = value;
    writer->cached_gaps[slot] = (uint8_t)(gap < SLICE_UNCACHED_GAP ? gap : SLICE_UNCACHED_GAP);

    uint32_t base = BAREPERF_SLICE_BASE_ZERO;
    if (value - entry->place < SLICE_NEAR_PLACE) {
        base = BAREPERF_SLICE_BASE_PLACE;
        value -= entry->place;
    } else if (value + SLICE_NEAR_ZERO >= 2 * SLICE_NEAR_ZERO) {
        base = BAREPERF_SLICE_BASE_CODE;
        value -= writer->code << BAREPERF_ARCH_CODE_SHIFT;
        writer->code = entry->value >> BAREPERF_ARCH_CODE_SHIFT;
    }
    if (gap < BAREPERF_SLICE_LONG_GAP) {
        *out++ = (uint8_t)(0x80 | base << 5 | gap);
    } else {
        out = bareperf_put_operand(out, 0x80 | base << 5 | BAREPERF_SLICE_LONG_GAP,
                                   bareperf_zigzag(gap));
    }
    return bareperf_put_varint(out, bareperf_zigzag(value));
}

#endif
