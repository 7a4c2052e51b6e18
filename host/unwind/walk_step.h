/* One step of a walk, by a rule. It is inline, since most frames take one. */
#ifndef BAREPERF_UNWIND_WALK_STEP_H
#define BAREPERF_UNWIND_WALK_STEP_H

#include "unwind/rule_cache.h"
#include "unwind/walk.h"

/* `cfa` is NULL while the CFA itself is being found. */
static inline bool walk_locate(struct walk *walk, const struct location *location,
                               const uint64_t *cfa, uint64_t *value)
{
    if (location->kind == LOCATION_AT_CFA && cfa)
        return walk_read(walk, abi_wrap(walk->abi, *cfa + (uint64_t)location->offset), value);
    if (location->kind == LOCATION_AT_EXPRESSION || location->kind == LOCATION_EXPRESSION) {
        struct bytes expression = {location->expression, location->expression_size};
        return walk_evaluate(walk, expression, cfa, value) &&
               (location->kind == LOCATION_EXPRESSION || walk_read(walk, *value, value));
    }
    if (location->kind == LOCATION_CFA && cfa)
        *value = *cfa;
    else if (location->kind != LOCATION_REGISTER || !walk_register(walk, location->source, value))
        return false;
    *value = abi_wrap(walk->abi, *value + (uint64_t)location->offset);
    return true;
}

/* Moves to the caller's frame, and leaves the raw return address in walk->pc. */
static inline bool walk_step(struct walk *walk, const struct rule *rule, bool tracks_all)
{
    const struct abi *abi = walk->abi;
    uint64_t sp;
    uint64_t cfa;
    uint64_t return_address;
    if (!walk_register(walk, abi->sp, &sp) || !walk_locate(walk, &rule->cfa, NULL, &cfa))
        return false;
    /* A return address in a register is lost by the step, so a frame of no size cannot repeat. */
    bool progresses = cfa > sp || (cfa == sp && rule->return_address.kind == LOCATION_REGISTER);
    if (!(progresses || rule->is_signal_frame || rule->leaves_stack) ||
        !walk_locate(walk, &rule->return_address, &cfa, &return_address))
        return false;

    uint64_t values[REGISTER_COUNT];
    uint64_t known = (walk->known & ~rule->lost & (tracks_all ? UINT64_MAX : abi->essential));
    if (rule->return_address.kind == LOCATION_REGISTER)
        known &= ~register_bit(rule->return_address.source);
    uint64_t restored = 0;
    unsigned count = tracks_all ? rule->saved_count : rule->essential_count;
    for (unsigned i = 0; i < count; i++) {
        const struct location *saved = &rule->saved[i];
        if (walk_locate(walk, saved, &cfa, &values[i]))
            restored |= register_bit(i);
        /* An epilogue's rows go on naming the slots of registers that it has already popped. */
        else if (saved->kind != LOCATION_AT_CFA || walk->missed_address >= sp)
            known &= ~register_bit(saved->target);
    }
    walk->known = known;
    walk_set(walk, abi->sp, cfa);
    for (unsigned i = 0; i < count; i++) {
        if (restored & register_bit(i))
            walk_set(walk, rule->saved[i].target, values[i]);
    }
    walk->pc = return_address;
    return true;
}

#endif
