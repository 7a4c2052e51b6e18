/* What an unwinder holds, for the files that make it up. */
#ifndef BAREPERF_UNWIND_UNWINDER_STATE_H
#define BAREPERF_UNWIND_UNWINDER_STATE_H

#include "unwind/frame_chain.h"
#include "unwind/plain_steps.h"
#include "unwind/rule_cache.h"
#include "unwind/walk.h"

struct unwinder {
    const struct recording *recording;
    struct rule_cache cache;
    struct rule_scope scope;          /* of the sample in hand */
    struct frame_chain kernels_chain; /* likewise; it may be empty */
    int memory;                       /* likewise; or -1 */
    struct word_source *target;       /* likewise; or NULL */
    struct plain_steps plain;
    const struct binary *checked_firmware;
    bool range_misses_calls; /* of that firmware */
    uint32_t length;
    uint64_t chain[MAX_CHAIN_LENGTH];
};

uint64_t unwinder_strip_signature(struct unwinder *unwinder, uint64_t address);

static inline struct walk start_walk(const struct unwinder *unwinder, const struct sample *sample)
{
    struct walk walk = {
        .abi = unwinder->scope.abi,
        .stacks = sample->stacks,
        .swaps = unwinder->recording->machine.is_big_endian != HOST_IS_BIG_ENDIAN,
        .memory = -1,
        .target = unwinder->target,
        .pc = sample->registers->pc,
        .known = sample->registers->known & (register_bit(REGISTER_COUNT) - 1),
    };
    memcpy(walk.value, sample->registers->value, sizeof walk.value);
    return walk;
}

static inline uint64_t code_address(struct unwinder *unwinder, const struct rule *rule,
                                    uint64_t raw)
{
    if (rule->is_signed)
        return unwinder_strip_signature(unwinder, raw);
    return unwinder->scope.abi->arch == ARCH_ARM ? raw & ~1ULL : raw;
}

static inline int64_t helper_link_from(struct unwinder *unwinder, uint64_t link)
{
    return save_helper_link(&rule_cache_find(&unwinder->cache, &unwinder->scope, link, true)->site);
}

#endif
