/*
 * The registers of the frame that an unwinder has reached, and the stack memory that it may read.
 */
#ifndef BAREPERF_UNWIND_WALK_H
#define BAREPERF_UNWIND_WALK_H

#include "unwind/abi.h"
#include "unwind/unwinder.h"

#include <unistd.h>

struct walk {
    const struct abi *abi;
    const struct stack_slice *stacks; /* two */
    bool swaps;
    bool is_on_second_stack;
    bool has_odd_root;          /* such as a fiber's, which its name does not show to be one */
    bool has_left_stack;        /* in Go */
    int memory;                 /* a process's, for what `stacks` lack; or -1 */
    struct word_source *target; /* likewise a halted core's; or NULL */

    uint64_t pc;
    uint64_t known; /* bit n: value[n] is known */
    uint64_t value[REGISTER_COUNT];

    uint64_t missed_registers; /* those that were needed, but not known */
    uint64_t missed_address;   /* of the last word that was needed, but not recorded */
};

static inline bool walk_register(struct walk *walk, unsigned number, uint64_t *value)
{
    if (!(walk->known & register_bit(number))) {
        walk->missed_registers |= register_bit(number);
        return false;
    }
    *value = walk->value[number];
    return true;
}

static inline void walk_set(struct walk *walk, unsigned number, uint64_t value)
{
    walk->value[number] = value;
    walk->known |= register_bit(number);
}

static inline bool walk_read(struct walk *walk, uint64_t address, uint64_t *value)
{
    unsigned size = walk->abi->word_size;
    for (const struct stack_slice *stack = walk->stacks; stack < walk->stacks + 2; stack++) {
        uint64_t at = address - stack->address;
        if (at >= stack->bytes.size || stack->bytes.size - at < size)
            continue;
        if (stack->present &&
            (at % size || !(stack->present[at / size / 8] >> (at / size % 8) & 1)))
            continue;
        struct cursor word = {stack->bytes.data + at, size, .swaps = walk->swaps};
        *value = cursor_word(&word, size);
        return true;
    }
    uintptr_t word;
    if (walk->memory >= 0 && size == sizeof word &&
        pread(walk->memory, &word, size, (off_t)address) == (ssize_t)size) {
        *value = word;
        return true;
    }
    if (walk->target && walk->target->read(walk->target, address, size, value))
        return true;
    walk->missed_address = address;
    return false;
}

/*
 * Each frame's place depends on the frame before, so without this every one would wait for memory.
 * Both numbers are offsets in the copy. Returns the new `fetched`.
 */
static inline uint64_t walk_prefetch(const struct stack_slice *stack, uint64_t reached,
                                     uint64_t fetched)
{
    enum {
        AHEAD = 1024,
        CACHE_LINE = 64
    };
    uint64_t end = MIN(reached + AHEAD, stack->bytes.size);
    for (fetched = MAX(fetched, reached); fetched < end; fetched += CACHE_LINE)
        __builtin_prefetch(stack->bytes.data + fetched);
    return fetched;
}

/* Evaluates a DWARF expression, with `cfa_or_null` first on its stack. */
bool walk_evaluate(struct walk *walk, struct bytes expression, const uint64_t *cfa_or_null,
                   uint64_t *result);

#endif
