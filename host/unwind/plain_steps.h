/*
 * Nearly every caller's frame is left in the same way: the CFA is sp or fp plus a constant, and the
 * return address and fp lie just under it. Such steps fit a table that stays in the CPU's cache,
 * and a loop that keeps the walk in registers. This is only a short cut through the rules.
 */
#ifndef BAREPERF_UNWIND_PLAIN_STEPS_H
#define BAREPERF_UNWIND_PLAIN_STEPS_H

#include "unwind/rule_cache.h"
#include "unwind/walk.h"

enum {
    PLAIN_STEP_BITS = 13,
    PLAIN_VIEWS = 64,
};

struct plain_step {
    uint64_t return_address; /* into the frame that this leaves */
    uint32_t view;
    uint32_t cfa_words : 15, is_from_fp : 1;
    uint32_t return_depth : 8, fp_depth : 8; /* in words under the CFA; 0: fp is unchanged */
};

/* One address space, over a time in which none of the maps that its steps came from changed. */
struct plain_view {
    uint64_t generation;
    struct time_span valid;
    uint32_t space, id;
};

/* All zeros is an empty table. */
struct plain_steps {
    struct plain_view views[PLAIN_VIEWS];
    struct plain_view *view; /* NULL if the walk in hand cannot take plain steps */
    uint32_t last_view_id;
    struct plain_step steps[1 << PLAIN_STEP_BITS];
};

/* Call before each walk that tracks only the essential registers. */
void plain_steps_begin(struct plain_steps *plain, const struct history *history,
                       const struct rule_scope *scope, const struct walk *walk);
/* Remembers the rule of a return address, if it is plain. */
void plain_steps_note(struct plain_steps *plain, const struct abi *abi,
                      const struct cached_rule *slot);
/*
 * Adds walk->pc, a return address, to `chain` if its frame is known to be plain, and likewise its
 * callers'. Leaves the walk at the last one added, and returns how many those are.
 */
size_t plain_steps_take(struct plain_steps *plain, struct walk *walk, uint64_t *chain, size_t room);

#endif
