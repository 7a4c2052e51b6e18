/* Compiles each address's row once, into a small rule. One cache serves one thread. */
#ifndef BAREPERF_UNWIND_RULE_CACHE_H
#define BAREPERF_UNWIND_RULE_CACHE_H

#include "unwind/row_finder.h"

/* What a step reads lies together, at the end. */
struct rule {
    struct code_site site; /* its binary may be NULL */

    uint8_t kind;
    bool is_signal_frame : 1, is_signed : 1;
    bool keeps_record : 1, leaves_stack : 1, is_go : 1, is_scheduler : 1, is_usual_root : 1;
    uint8_t essential_count, saved_count; /* the essential registers come first */
    uint64_t lost;                        /* the registers that the caller's frame does not have */
    struct location cfa, return_address;
    struct location saved[];
};

struct cached_rule {
    uint64_t address;
    uint64_t key; /* the generation, the space and whether the address is a return address */
    struct time_span valid;
    const struct rule *rule;
    bool may_lack_frame; /* a walk by frame pointers may miss the caller of this address */
};

enum {
    /* A large program is sampled at tens of thousands of addresses. */
    RECENT_RULES = 1 << 15
};

struct rule_cache {
    const struct recording *recording;
    struct symbolizer *symbolizer;
    struct cached_rule *recent;   /* by address; RECENT_RULES of them */
    VEC(struct id_map) by_object; /* from an offset to an index in `rules` */
    VEC(const struct rule *) rules;
    struct row_finder finder;
    struct arena arena;
};

/* Whose addresses, and when. */
struct rule_scope {
    const struct abi *abi;
    uint32_t space;
    uint64_t time;
};

void rule_cache_init(struct rule_cache *cache, const struct recording *recording,
                     struct symbolizer *symbolizer);
void rule_cache_free(struct rule_cache *cache);

void rule_cache_fill(struct rule_cache *cache, const struct rule_scope *scope,
                     bool is_return_address, struct cached_rule *slot);

static inline struct cached_rule *rule_cache_home(const struct rule_cache *cache, uint64_t address)
{
    return &cache->recent[(address * 0x9e3779b97f4a7c15U >> 40) % RECENT_RULES];
}

/* The slot lasts until the next look-up. */
static inline const struct cached_rule *rule_cache_slot(struct rule_cache *cache,
                                                        const struct rule_scope *scope,
                                                        uint64_t address, bool is_return_address)
{
    uint64_t key = cache->recording->history.generation << 33 | (uint64_t)scope->space << 1 |
                   is_return_address;
    struct cached_rule *slot = rule_cache_home(cache, address);
    if (slot->address != address || slot->key != key || !span_holds(slot->valid, scope->time) ||
        !slot->rule) {
        *slot = (struct cached_rule){address, key, ALL_TIME, NULL, false};
        rule_cache_fill(cache, scope, is_return_address, slot);
    }
    return slot;
}

/* The rule lasts as long as the cache. */
static inline const struct rule *rule_cache_find(struct rule_cache *cache,
                                                 const struct rule_scope *scope, uint64_t address,
                                                 bool is_return_address)
{
    return rule_cache_slot(cache, scope, address, is_return_address)->rule;
}

#endif
