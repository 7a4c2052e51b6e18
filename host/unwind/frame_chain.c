#include "unwind/frame_chain.h"

struct frame_chain frame_chain_from(struct frame_chain chain, struct walk start, uint64_t record)
{
    uint64_t fp;
    if (start.abi->record_offset || !walk_register(&start, start.abi->fp, &fp))
        return (struct frame_chain){0};
    for (; chain.count && fp != record; chain.addresses++, chain.count--) {
        uint64_t address;
        if (!walk_read(&start, fp + start.abi->word_size, &address) ||
            address != *chain.addresses || !walk_read(&start, fp, &fp))
            return (struct frame_chain){0};
    }
    return chain;
}

enum stack_end frame_chain_judge(struct frame_chain *chain, struct rule_cache *cache,
                                 const struct rule_scope *scope, bool may_skip)
{
    uint32_t sure = 0;
    bool has_skipped = false;
    for (uint32_t i = 0; i < chain->count && (may_skip || !has_skipped); i++) {
        const struct rule *rule = rule_cache_find(cache, scope, chain->addresses[i], true);
        if (rule->kind == RULE_NOT_CODE || rule->kind == RULE_PLANTED)
            break;
        bool leads_on = rule->keeps_record && i + 1 < chain->count;
        if (rule->kind == RULE_ROOT || (!leads_on && site_may_be_root(&rule->site))) {
            chain->count = i + 1;
            return STACK_WHOLE;
        }
        sure += !has_skipped;
        has_skipped |= !rule->keeps_record;
    }
    chain->count = sure;
    return STACK_CUT;
}

uint32_t frame_chain_go_length(const uint64_t *chain, uint32_t length, struct rule_cache *cache,
                               const struct rule_scope *scope)
{
    bool is_scheduling = false;
    for (uint32_t i = 0; i < length; i++) {
        if (chain[i] >= CHAIN_FIRST_MARKER)
            continue;
        const struct rule *rule =
            rule_cache_find(cache, scope, chain[i], i && chain[i - 1] < CHAIN_FIRST_MARKER);
        if (rule->is_go && (rule->kind == RULE_ROOT || (is_scheduling && rule->leaves_stack)))
            return i + 1;
        is_scheduling |= rule->is_scheduler;
    }
    return 0;
}
