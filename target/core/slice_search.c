/*
 * Finds the words of a stack that the host's unwinder can need. It goes outwards, and ends after
 * BAREPERF_SLICE_BYTES or when the slice is full. Most words are passed over with one comparison.
 */
#include "core/stack.h"
#include "core/walk.h"

#if BAREPERF_SLICES

#define SEARCH_ON_CORTEX_M (BAREPERF_ARCH_ID == BAREPERF_STREAM_ARCH_CORTEX_M)

/* A stack that is too deep to be whole gets only this part of the bytes and of the entries. */
#define SEARCH_CUT_SHARE 2U
/* A slice that is cut ends at a multiple of this, so that the next one can share its outer part. */
#define SEARCH_CUT_ALIGNMENT 64U
/* A frame pointer is saved under a return address, at most as far as r7 is from lr on Arm. */
#define SEARCH_SAVED_FP_WORDS 5
/* A leaf saves it with no return address, so it is also looked for just above the stack pointer. */
#define SEARCH_LEAF_WORDS 10U
#define SEARCH_LARGE_LEAF_WORDS 64U
/* On Cortex-M, an exception's frame lies within so many words above its handler's EXC_RETURN. */
#define SEARCH_EXCEPTION_WORDS 24U
#define SEARCH_MAX_EXCEPTIONS 4U
#define SEARCH_FIRST_EXC_RETURN ((uintptr_t)-127)
/* Small numbers are no code. A Cortex-M has 16 vectors there at least. */
#define SEARCH_FIRST_CODE (SEARCH_ON_CORTEX_M ? 64U : 2U)

#if BAREPERF_SLICE_BYTES < 2 * SEARCH_CUT_SHARE * SEARCH_CUT_ALIGNMENT
#error "BAREPERF_SLICE_BYTES must be at least 256"
#endif

/* The part of a stack that is searched. It is empty if the stack is unknown. */
struct search_range {
    const uintptr_t *low;
    const uintptr_t *high;
    enum bareperf_cut cut;
};

/* The values that may be return addresses. */
struct search_sieve {
    uintptr_t first;
    uintptr_t count;
};

struct search {
    bareperf_entry *next;
    const bareperf_entry *full;
    bool has_overflowed;
    uint32_t exceptions; /* how many more may be crossed */
    struct bareperf_bounds bounds;
    struct search_range outer; /* of the task under a handler; empty if there is none */
};

static bool search_range_holds(const struct search_range *range, uintptr_t address)
{
    return address - (uintptr_t)range->low < (uintptr_t)range->high - (uintptr_t)range->low;
}

/* Takes up to that many bytes above sp. */
static void search_find_range(uintptr_t sp, uintptr_t bytes, struct bareperf_bounds *bounds,
                              struct search_range *range)
{
    bareperf_port_bounds(sp, bounds);
    uintptr_t low = (sp + BAREPERF_WORD - 1) & ~(BAREPERF_WORD - 1);
    uintptr_t high = bounds->stack_end & ~(BAREPERF_WORD - 1);

    if (bounds->code_start < SEARCH_FIRST_CODE && bounds->code_end > SEARCH_FIRST_CODE) {
        bounds->code_start = SEARCH_FIRST_CODE;
    }
    range->cut = BAREPERF_NOT_CUT;
    if (bounds->stack_end == 0 || low < sp || high < low) {
        high = low;
        range->cut = BAREPERF_CUT_BY_BOUNDS;
    } else if (high - low > bytes) {
        high = (low + bytes / SEARCH_CUT_SHARE) & ~(uintptr_t)(SEARCH_CUT_ALIGNMENT - 1);
        high = high < low ? low : high;
        range->cut = BAREPERF_CUT_BY_SEARCH;
    }
    range->low = (const uintptr_t *)low;
    range->high = (const uintptr_t *)high;
}

/* That many words on, or the range's end. */
static const uintptr_t *search_ahead(const uintptr_t *word, uintptr_t count, const uintptr_t *high)
{
    return count < (uintptr_t)(high - word) ? word + count : high;
}

BAREPERF_INLINE void search_add(struct search *search, const uintptr_t *word)
{
    if (search->next == search->full) {
        search->has_overflowed = true;
    } else {
        search->next->place = (uintptr_t)word;
        search->next->value = *word;
        search->next++;
    }
}

/* A saved frame pointer points up its own stack. */
BAREPERF_INLINE bool search_points_up(const uintptr_t *word, const uintptr_t *high)
{
    return *word <= (uintptr_t)high && *word > (uintptr_t)word;
}

/*
 * A Cortex-M's return addresses are odd. Rotating a difference's lowest bit to the top lets one
 * comparison test that too, so that zeroes and half of all small numbers do not pass.
 */
BAREPERF_INLINE uintptr_t search_rank(uintptr_t difference)
{
    return SEARCH_ON_CORTEX_M ? difference >> 1 | difference << (8 * BAREPERF_WORD - 1)
                              : difference;
}

BAREPERF_INLINE bool search_passes(struct search_sieve sieve, uintptr_t value)
{
    return search_rank(value - sieve.first) < sieve.count;
}

static struct search_sieve search_sieve(const struct search *search)
{
    uintptr_t first = search->bounds.code_start;
    uintptr_t end = search->bounds.code_end;

    if (SEARCH_ON_CORTEX_M) {
        first = search->exceptions != 0 ? SEARCH_FIRST_EXC_RETURN : first | 1;
        end |= 1;
    }
    return (struct search_sieve){first, search_rank(end - first)};
}

/* The first word from here on that passes the sieve, or the end. */
static const uintptr_t *search_skip(const uintptr_t *word, const uintptr_t *end,
                                    struct search_sieve sieve)
{
    /* Most of a deep stack is buffers, which are quicker to cross four words at a time. */
    for (const uintptr_t *last = word + ((uintptr_t)(end - word) & ~3U); word != last; word += 4) {
        const uintptr_t values[] = {word[0], word[1], word[2], word[3]};
        if (search_passes(sieve, values[0])) {
            return word;
        }
        if (search_passes(sieve, values[1])) {
            return word + 1;
        }
        if (search_passes(sieve, values[2])) {
            return word + 2;
        }
        if (search_passes(sieve, values[3])) {
            return word + 3;
        }
    }
    while (word != end && !search_passes(sieve, *word)) {
        word++;
    }
    return word;
}

static bool search_is_exception_return(uintptr_t value)
{
    return bareperf_arch_slice_keeps(value, false, false, 0);
}

/*
 * Where a handler was entered: adds what the processor stacked there, the interrupted code's saved
 * frame pointer, and pointers into the task's stack. Returns the first word that it has not seen.
 */
static const uintptr_t *search_closely(struct search *search, const uintptr_t *word,
                                       const uintptr_t *end, const uintptr_t *high)
{
    const uintptr_t code_start = search->bounds.code_start;
    const uintptr_t code_size = search->bounds.code_end - code_start;
    const struct search_range outer = {search->outer.low, search->outer.high, BAREPERF_NOT_CUT};

    for (; word < end; word++) {
        if (*word - code_start < code_size) {
            uintptr_t above = word + 1 != high ? word[1] : 0;
            if (bareperf_arch_slice_keeps(*word, true, false, above)) {
                search_add(search, word);
            }
            if (!search_is_exception_return(above) &&
                bareperf_arch_slice_keeps(above, false, true, 0)) {
                search_add(search, ++word);
            }
        } else if (search_is_exception_return(*word)) {
            search_add(search, word);
            if (search->exceptions != 0) {
                search->exceptions--;
                end = search_ahead(word, SEARCH_EXCEPTION_WORDS, high);
            }
        } else if (search_points_up(word, high) || search_range_holds(&outer, *word)) {
            search_add(search, word);
        }
    }
    return word;
}

/*
 * Adds the return addresses from here on, and the frame pointers that are saved with them or lie
 * before leaf_end.
 */
static void search_frames(struct search *search, const uintptr_t *word, const uintptr_t *leaf_end,
                          const uintptr_t *high)
{
    const struct search_sieve sieve = search_sieve(search);
    const bool is_in_handler = search->exceptions != 0;
    const bool has_outer = search->outer.low != search->outer.high;

    for (; word < leaf_end; word++) {
        if (search_passes(sieve, *word) || search_points_up(word, high)) {
            search_add(search, word);
        }
    }
    for (const uintptr_t *found = word;
         !search->has_overflowed && (found = search_skip(found, high, sieve)) != high;) {
        if (is_in_handler && !bareperf_is_code(&search->bounds, *found) &&
            !search_is_exception_return(*found)) {
            found++;
            continue;
        }
        if (found - word > SEARCH_SAVED_FP_WORDS) {
            word = found - SEARCH_SAVED_FP_WORDS;
        }
        if (is_in_handler && (has_outer || search_is_exception_return(*found))) {
            word = search_closely(search, word, found + 1, high);
        } else {
            for (; word != found; word++) {
                if (search_points_up(word, high)) {
                    search_add(search, word);
                }
            }
            search_add(search, word++);
        }
        found = word;
    }
}

static uintptr_t search_leaf_words(const struct bareperf_regs *regs)
{
    uintptr_t below_fp = (regs->fp - regs->sp) / BAREPERF_WORD;

    /* In Thumb code the frame pointer lies under the variables, and elsewhere above them. */
    if (below_fp == 0) {
        return SEARCH_LARGE_LEAF_WORDS;
    }
    if (search_is_exception_return(regs->lr)) {
        return 2 * SEARCH_EXCEPTION_WORDS;
    }
    return below_fp < SEARCH_LARGE_LEAF_WORDS ? below_fp + SEARCH_LEAF_WORDS : SEARCH_LEAF_WORDS;
}

void bareperf_slice_search(const struct bareperf_regs *regs, uint32_t limit,
                           struct bareperf_stack *stack)
{
    bool is_in_handler = regs->irq != BAREPERF_IN_TASK || regs->outer_sp != 0;
    struct search search;
    struct search_range range;

    search_find_range(regs->sp, BAREPERF_SLICE_BYTES, &search.bounds, &range);
    search.outer.low = NULL;
    search.outer.high = NULL;
    search.outer.cut = range.cut;
    stack->has_outer = range.cut == BAREPERF_NOT_CUT && regs->outer_sp != 0;
    if (stack->has_outer) {
        uintptr_t bytes = (uintptr_t)range.high - (uintptr_t)range.low;
        search_find_range(regs->outer_sp, BAREPERF_SLICE_BYTES - bytes, &search.bounds,
                          &search.outer);
    }
    stack->has_fp = search_range_holds(&range, regs->fp) || regs->fp == (uintptr_t)range.high ||
                    search_range_holds(&search.outer, regs->fp);

    bool has_link =
        bareperf_arch_slice_keeps(regs->lr, bareperf_is_code(&search.bounds, regs->lr), false, 0);
    stack->entries[0].place = regs->sp & ~(BAREPERF_WORD - 1);
    stack->entries[0].value = has_link ? regs->lr : 0;
    search.next = stack->entries + 1;
    bool is_too_deep = search.outer.cut == BAREPERF_CUT_BY_SEARCH;
    search.full = stack->entries + limit / (is_too_deep ? SEARCH_CUT_SHARE : 1);
    search.has_overflowed = false;
    search.exceptions = is_in_handler ? SEARCH_MAX_EXCEPTIONS : 0;

    const uintptr_t *word = range.low;
    const uintptr_t *leaf_end = search_ahead(word, search_leaf_words(regs), range.high);
    if (is_in_handler) {
        word = search_closely(&search, word, leaf_end, range.high);
    }
    if (range.cut != BAREPERF_CUT_BY_BOUNDS) {
        search_frames(&search, word, leaf_end, range.high);
    }
    if (stack->has_outer) {
        /* The task's stack starts with the frame of the exception. */
        const uintptr_t *high = search.outer.high;
        word = search.outer.low;
        search.outer.low = high;
        search.exceptions = 0;
        word =
            search_closely(&search, word, search_ahead(word, SEARCH_EXCEPTION_WORDS, high), high);
        search_frames(&search, word, word, high);
    }
    stack->depth = (uint8_t)(search.next - stack->entries);
    stack->cut =
        (uint8_t)(search.has_overflowed && !is_too_deep ? BAREPERF_CUT_BY_DEPTH : search.outer.cut);
}

#endif
