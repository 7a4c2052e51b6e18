/*
 * Finds the words of a stack that the host's unwinder can need. It goes outwards, and ends after
 * BAREPERF_SLICE_BYTES or when the slice is full. Most words are passed over with one comparison.
 */
#include "core/stack.h"
#include "core/walk.h"

#if BAREPERF_SLICES

/* A slice that is cut ends at a multiple of this, so that the next one can share its outer part. */
#define SEARCH_CUT_ALIGNMENT 128U
/* A frame pointer is saved just under a return address, at most as far as r7 is from lr on Arm. */
#define SEARCH_SAVED_FP_WORDS 5U
/*
 * Where code was interrupted there may be an exception's frame, and a leaf's, which has a saved
 * frame pointer but no return address. So many words are looked at closely there.
 */
#define SEARCH_LEAF_WORDS 12U
#define SEARCH_LARGE_LEAF_WORDS 64U
#define SEARCH_EXCEPTION_WORDS 32U
#define SEARCH_MAX_EXCEPTIONS 4U

/* On Cortex-M: EXC_RETURN is no lower than this, and no code comes before 16 vectors. */
#define SEARCH_FIRST_EXC_RETURN ((uintptr_t)-127)
#define SEARCH_FIRST_CODE (BAREPERF_ARCH_ID == BAREPERF_STREAM_ARCH_CORTEX_M ? 64U : 2U)

#if BAREPERF_SLICE_BYTES < 2 * SEARCH_CUT_ALIGNMENT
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
    struct bareperf_stack *stack;
    uint32_t max_depth;
    uint32_t exceptions; /* how many more may be crossed */
    struct bareperf_bounds bounds;
    struct search_range outer; /* of the task under a handler */
};

static bool search_range_holds(const struct search_range *range, uintptr_t address)
{
    return address - (uintptr_t)range->low <= (uintptr_t)range->high - (uintptr_t)range->low;
}

/* Takes up to that many bytes above sp. */
static void search_find_range(uintptr_t sp, uintptr_t bytes, struct bareperf_bounds *bounds,
                              struct search_range *range)
{
    bareperf_port_bounds(sp, bounds);
    uintptr_t low = (sp + BAREPERF_WORD - 1) & ~(BAREPERF_WORD - 1);
    uintptr_t high = bounds->stack_end & ~(BAREPERF_WORD - 1);

    range->cut = BAREPERF_NOT_CUT;
    if (bounds->stack_end == 0 || low < sp || high < low) {
        high = low;
        range->cut = BAREPERF_CUT_BY_BOUNDS;
    } else if (high - low > bytes) {
        high = (low + bytes) & ~(uintptr_t)(SEARCH_CUT_ALIGNMENT - 1);
        high = high < low ? low : high;
        range->cut = BAREPERF_CUT_BY_SEARCH;
    }
    range->low = (const uintptr_t *)low;
    range->high = (const uintptr_t *)high;
}

/* Returns false if the slice is full. */
static bool search_add(struct search *search, const uintptr_t *word)
{
    struct bareperf_stack *stack = search->stack;
    uint32_t depth = stack->depth;

    if (depth == search->max_depth) {
        return false;
    }
    stack->places[depth] = (uintptr_t)word;
    stack->values[depth] = *word;
    stack->depth = (uint8_t)(depth + 1);
    return true;
}

static bool search_is_pointer(const struct search *search, const uintptr_t *word,
                              const uintptr_t *high)
{
    /* A saved frame pointer points up its own stack, or into the outer one. */
    return (*word > (uintptr_t)word && *word <= (uintptr_t)high) ||
           (search->stack->has_outer && search_range_holds(&search->outer, *word));
}

/*
 * A Cortex-M's return addresses are odd. Rotating a difference's lowest bit to the top lets one
 * comparison test that too, so that zeroes and half of all small numbers do not pass.
 */
BAREPERF_INLINE uintptr_t search_rank(uintptr_t difference)
{
    if (BAREPERF_ARCH_ID == BAREPERF_STREAM_ARCH_CORTEX_M) {
        return difference >> 1 | difference << (8 * BAREPERF_WORD - 1);
    }
    return difference;
}

BAREPERF_INLINE bool search_passes(struct search_sieve sieve, uintptr_t value)
{
    return search_rank(value - sieve.first) < sieve.count;
}

static struct search_sieve search_sieve(const struct search *search)
{
    uintptr_t first = search->bounds.code_start;
    uintptr_t end = search->bounds.code_end;

    first = first < SEARCH_FIRST_CODE ? SEARCH_FIRST_CODE : first;
    if (BAREPERF_ARCH_ID == BAREPERF_STREAM_ARCH_CORTEX_M) {
        first = search->exceptions != 0 ? SEARCH_FIRST_EXC_RETURN : first | 1;
        end |= 1;
    }
    return (struct search_sieve){first, end > SEARCH_FIRST_CODE ? search_rank(end - first) : 0};
}

/* The first word from here on that passes the sieve, or the end. */
static const uintptr_t *search_skip(const uintptr_t *word, const uintptr_t *end,
                                    struct search_sieve sieve)
{
    for (const uintptr_t *last = word + ((uintptr_t)(end - word) & ~3U); word != last; word += 4) {
        if (search_passes(sieve, word[0])) {
            return word;
        }
        if (search_passes(sieve, word[1])) {
            return word + 1;
        }
        if (search_passes(sieve, word[2])) {
            return word + 2;
        }
        if (search_passes(sieve, word[3])) {
            return word + 3;
        }
    }
    while (word != end && !search_passes(sieve, *word)) {
        word++;
    }
    return word;
}

/* Looks at each word up to the end, as far as the range goes. Returns NULL if the slice is full. */
static const uintptr_t *search_closely(struct search *search, const struct search_range *range,
                                       const uintptr_t *word, uintptr_t count)
{
    const uintptr_t *high = range->high;
    const uintptr_t *end = count < (uintptr_t)(high - word) ? word + count : high;
    bool follows_code = false;

    /* Code at the very end may be the pc of a frame, which the word above it belongs to. */
    for (; word < end || (follows_code && word == end && word != high); word++) {
        bool is_code = *word >= SEARCH_FIRST_CODE && bareperf_is_code(&search->bounds, *word);
        if ((search_is_pointer(search, word, high) ||
             bareperf_arch_slice_keeps(*word, is_code, follows_code,
                                       word + 1 != high ? word[1] : 0)) &&
            !search_add(search, word)) {
            return NULL;
        }
        if (search->exceptions != 0 && !is_code &&
            bareperf_arch_slice_keeps(*word, false, false, 0)) {
            search->exceptions--;
            end = SEARCH_EXCEPTION_WORDS < (uintptr_t)(high - word) ? word + SEARCH_EXCEPTION_WORDS
                                                                    : high;
        }
        follows_code = is_code;
    }
    return word;
}

/* Returns false if the slice is full. */
static bool search_stack(struct search *search, const struct search_range *range,
                         uintptr_t close_words)
{
    const uintptr_t *high = range->high;
    const uintptr_t *unseen = search_closely(search, range, range->low, close_words);
    const struct search_sieve sieve = search_sieve(search);

    for (const uintptr_t *word = unseen;
         word != NULL && (word = search_skip(word, high, sieve)) != high;) {
        bool is_code = *word >= SEARCH_FIRST_CODE && bareperf_is_code(&search->bounds, *word);
        if (!is_code && !bareperf_arch_slice_keeps(*word, false, false, 0)) {
            word++;
            continue;
        }
        if (word - unseen > (intptr_t)SEARCH_SAVED_FP_WORDS) {
            unseen = word - SEARCH_SAVED_FP_WORDS;
        }
        for (; unseen != word; unseen++) {
            if (search_is_pointer(search, unseen, high) && !search_add(search, unseen)) {
                return false;
            }
        }
        if (is_code) {
            unseen = search_add(search, word) ? word + 1 : NULL;
        } else {
            unseen = search_closely(search, range, word, 1);
        }
        word = unseen;
    }
    return unseen != NULL;
}

/* How many words at the stack pointer to look at closely. */
static uintptr_t search_leaf_words(const struct bareperf_regs *regs)
{
    uintptr_t below_fp = (regs->fp - regs->sp) / BAREPERF_WORD;

    /* In Thumb code the frame pointer lies under the variables, and elsewhere above them. */
    if (below_fp == 0 || bareperf_arch_slice_keeps(regs->lr, false, false, 0)) {
        return SEARCH_LARGE_LEAF_WORDS;
    }
    return below_fp < SEARCH_LARGE_LEAF_WORDS ? below_fp + SEARCH_LEAF_WORDS : SEARCH_LEAF_WORDS;
}

void bareperf_stack_take(struct bareperf_writer *writer, const struct bareperf_regs *regs)
{
    struct bareperf_stack *stack = writer->taken;
    bool is_in_handler = regs->irq != BAREPERF_IN_TASK || regs->outer_sp != 0;
    struct search search;
    struct search_range range;

    search.stack = stack;
    search.max_depth = writer->max_depth;
    search.exceptions = is_in_handler ? SEARCH_MAX_EXCEPTIONS : 0;
    search_find_range(regs->sp, BAREPERF_SLICE_BYTES, &search.bounds, &range);
    enum bareperf_cut cut = range.cut;
    stack->has_outer = cut == BAREPERF_NOT_CUT && regs->outer_sp != 0;
    stack->has_fp = search_range_holds(&range, regs->fp);
    if (stack->has_outer) {
        uintptr_t bytes_left =
            BAREPERF_SLICE_BYTES - ((uintptr_t)range.high - (uintptr_t)range.low);
        search_find_range(regs->outer_sp, bytes_left, &search.bounds, &search.outer);
        stack->has_fp = stack->has_fp || search_range_holds(&search.outer, regs->fp);
        cut = search.outer.cut;
    }

    bool has_link =
        bareperf_arch_slice_keeps(regs->lr, bareperf_is_code(&search.bounds, regs->lr), false, 0);
    stack->places[0] = regs->sp & ~(BAREPERF_WORD - 1);
    stack->values[0] = has_link ? regs->lr : 0;
    stack->depth = 1;
    bool fits = search_stack(&search, &range, search_leaf_words(regs));
    if (fits && stack->has_outer) {
        search.exceptions = 0;
        fits = search_stack(&search, &search.outer, SEARCH_EXCEPTION_WORDS);
    }
    stack->cut = (uint8_t)(fits ? cut : BAREPERF_CUT_BY_DEPTH);
}

#endif
