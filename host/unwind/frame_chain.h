/* What can be trusted in a chain that the kernel has made by following frame pointers. */
#ifndef BAREPERF_UNWIND_FRAME_CHAIN_H
#define BAREPERF_UNWIND_FRAME_CHAIN_H

#include "unwind/rule_cache.h"
#include "unwind/walk.h"

/* Return addresses, from the innermost outwards. */
struct frame_chain {
    const uint64_t *addresses;
    uint32_t count;
};

/*
 * The part of `chain` that the kernel found from the frame record at `record` onwards. `start` is
 * the walk at the sample's leaf. Empty if the kernel did not come by that record.
 */
struct frame_chain frame_chain_from(struct frame_chain chain, struct walk start, uint64_t record);
/*
 * Cuts the chain at a root, or else where a function keeps no frame record. With `may_skip`, it
 * goes on past such functions, whose callers are then missing, if that leads to a root.
 */
enum stack_end frame_chain_judge(struct frame_chain *chain, struct rule_cache *cache,
                                 const struct rule_scope *scope, bool may_skip);
/*
 * Older Go leaves a stale frame pointer in new threads and in the scheduler. Returns how many
 * entries lie inside those places, or 0 if there is none. The chain starts at a PC, and may have
 * markers.
 */
uint32_t frame_chain_go_length(const uint64_t *chain, uint32_t length, struct rule_cache *cache,
                               const struct rule_scope *scope);

#endif
