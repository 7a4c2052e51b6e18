#include "unwind/plain_steps.h"

enum {
    WORD = 8,
    MAX_CFA_WORDS = 0x7fff,
    MAX_DEPTH = 0xff,
};

void plain_steps_begin(struct plain_steps *plain, const struct history *history,
                       const struct rule_scope *scope, const struct walk *walk)
{
    plain->view = NULL;
    if (walk->abi->word_size != WORD || walk->swaps || walk->stacks[0].present ||
        plain->last_view_id == UINT32_MAX)
        return;
    struct plain_view *view = plain->view = &plain->views[scope->space % PLAIN_VIEWS];
    if (!view->id || view->space != scope->space || view->generation != history->generation ||
        !span_holds(view->valid, scope->time))
        *view =
            (struct plain_view){history->generation, ALL_TIME, scope->space, ++plain->last_view_id};
}

static inline struct plain_step *slot_of(struct plain_steps *plain, uint64_t return_address)
{
    return &plain->steps[return_address * 0x9e3779b97f4a7c15U >> (64 - PLAIN_STEP_BITS)];
}

/* 0 unless the location is a word a little under the CFA. */
static uint8_t depth_of(const struct location *location)
{
    bool is_near = location->kind == LOCATION_AT_CFA && location->offset < 0 &&
                   location->offset >= -MAX_DEPTH * WORD && location->offset % WORD == 0;
    return is_near ? (uint8_t)(location->offset / -WORD) : 0;
}

static bool make_step(const struct abi *abi, const struct rule *rule, struct plain_step *step)
{
    const struct location *cfa = &rule->cfa;
    if (rule->kind > RULE_GUESS || rule->is_signal_frame || rule->leaves_stack ||
        rule->essential_count > 1 || cfa->kind != LOCATION_REGISTER ||
        (cfa->source != abi->sp && cfa->source != abi->fp) ||
        (uint64_t)cfa->offset > MAX_CFA_WORDS * WORD || cfa->offset % WORD ||
        (rule->lost & register_bit(abi->fp)))
        return false;
    step->cfa_words = (uint64_t)cfa->offset / WORD & MAX_CFA_WORDS;
    step->is_from_fp = cfa->source == abi->fp;
    step->return_depth = depth_of(&rule->return_address);
    if (rule->essential_count && rule->saved[0].target == abi->fp)
        step->fp_depth = depth_of(&rule->saved[0]);
    return step->return_depth && (step->fp_depth || !rule->essential_count);
}

void plain_steps_note(struct plain_steps *plain, const struct abi *abi,
                      const struct cached_rule *slot)
{
    struct plain_step step = {.return_address = slot->address};
    if (!plain->view || !make_step(abi, slot->rule, &step))
        return;
    step.view = plain->view->id;
    *slot_of(plain, slot->address) = step;
    span_narrow(&plain->view->valid, slot->valid);
}

static inline uint64_t word_at(const uint8_t *place)
{
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

size_t plain_steps_take(struct plain_steps *plain, struct walk *walk, uint64_t *chain, size_t room)
{
    const struct abi *abi = walk->abi;
    struct plain_step step = *slot_of(plain, walk->pc);
    if (!plain->view || step.return_address != walk->pc || step.view != plain->view->id || !room ||
        !(walk->known & register_bit(abi->fp)))
        return 0;
    chain[0] = walk->pc;

    /* `sp` and `cfa` count from the start of the copy. */
    const struct stack_slice stack = walk->stacks[0];
    uint64_t sp = walk->value[abi->sp] - stack.address;
    uint64_t fp = walk->value[abi->fp];
    uint64_t fetched = 0;
    size_t count = 1;
    while (count < room) {
        uint64_t cfa = (step.is_from_fp ? fp - stack.address : sp) + step.cfa_words * 1ULL * WORD;
        uint64_t return_bytes = step.return_depth * 1ULL * WORD;
        uint64_t fp_bytes = step.fp_depth * 1ULL * WORD;
        if (cfa <= sp || cfa > stack.bytes.size || cfa < MAX(return_bytes, fp_bytes))
            break;
        fetched = walk_prefetch(&stack, cfa, fetched);

        uint64_t return_address = word_at(stack.bytes.data + cfa - return_bytes);
        const struct plain_step *caller = slot_of(plain, return_address);
        if (caller->return_address != return_address || caller->view != step.view)
            break;
        if (fp_bytes)
            fp = word_at(stack.bytes.data + cfa - fp_bytes);
        sp = cfa;
        chain[count++] = return_address;
        step = *caller;
    }
    if (count > 1) {
        walk->pc = step.return_address;
        walk->known = 0;
        walk_set(walk, abi->sp, stack.address + sp);
        walk_set(walk, abi->fp, fp);
    }
    return count;
}
