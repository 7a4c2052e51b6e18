/* How to get from a return address to the next, as one word that threads share without a lock. */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_RULES_H
#define BAREPERF_RECORD_HEAP_PRELOAD_RULES_H

#include "base/hash.h"
#include "record/heap/channel.h"

/* What a place on the stack is counted from. The CFA is the caller's stack pointer. */
enum rule_base {
    BASE_NONE, /* the frame pointer is unchanged; the return address is unknown */
    BASE_CFA,
    BASE_SP,
    BASE_FP,
};

enum {
    /* In `cfa_words` of a rule with no return address: there is no caller to find. */
    ROOT_MARK = 1,
    /* A function that realigns the stack keeps its CFA a little below its frame pointer. */
    CFA_BIAS = 64,

    CACHED_RULES = 1 << 14,
    CACHED_MODULES = 1 << 9,
};

struct walk_rule {
    int16_t return_words, fp_words;
    unsigned return_base : 2, fp_base : 2;
    unsigned cfa_is_by_fp : 1, cfa_is_loaded : 1, is_signal_frame : 1;
    unsigned is_shown : 1;   /* it is in code, and not in this library */
    unsigned cfa_words : 24; /* plus CFA_BIAS */
};

union rule_word {
    struct walk_rule rule;
    uint64_t word;
};

/* All zeros is an empty one. */
struct code_cache {
    /* `check` is the address XOR the rule, so an entry that two threads wrote at once is a miss. */
    struct cached_rule {
        _Atomic uint64_t check, rule;
    } rules[CACHED_RULES];
    const void *_Atomic announced[CACHED_MODULES];
};

/* Also tells the recorder of the module, the first time. `code` is room for that. */
struct walk_rule rule_learn(struct code_cache *cache, uintptr_t address, struct heap_code *code,
                            uint32_t heap);
void code_cache_clear(struct code_cache *cache);

static inline struct cached_rule *cached_rule_of(struct code_cache *cache, uintptr_t address)
{
    return &cache->rules[(address ^ address >> 14) % CACHED_RULES];
}

static inline struct walk_rule rule_for(struct code_cache *cache, uintptr_t address,
                                        struct heap_code *code, uint32_t heap)
{
    struct cached_rule *entry = cached_rule_of(cache, address);
    union rule_word found = {.word = atomic_load_explicit(&entry->rule, memory_order_acquire)};
    if ((atomic_load_explicit(&entry->check, memory_order_relaxed) ^ found.word) == address)
        return found.rule;
    return rule_learn(cache, address, code, heap);
}

#endif
