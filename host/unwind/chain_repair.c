#include "unwind/chain_repair.h"

#include "unwind/walk_step.h"

enum {
    /* How far into a function its prologue may reach. */
    PROLOGUE_BYTES = 16,
    /* Go calls the vDSO itself, so its own code is this near the leaf. */
    VDSO_DEPTH = 4,
};

static bool is_frame_pointer(const struct abi *abi, unsigned number)
{
    return number == abi->fp || (abi->arch == ARCH_ARM && number == ARM_THUMB_FP);
}

/* Whether the link register is still that of the call of the leaf, which has saved it. */
static bool is_link_live(struct unwinder *unwinder, const struct rule *leaf, uint64_t link)
{
    const struct rule *caller = rule_cache_find(&unwinder->cache, &unwinder->scope, link, true);
    struct extent function;
    uint64_t callee;
    if (!caller->site.binary ||
        !binary_function(leaf->site.binary, leaf->site.address, &function) ||
        !call_before(&caller->site, &callee))
        return false;
    if (callee && caller->site.binary == leaf->site.binary)
        return callee == function.start;
    if (leaf->site.address - function.start > PROLOGUE_BYTES)
        return false;
    for (struct code_site site = leaf->site; site.address > function.start; site.address -= 2) {
        if (call_before(&site, &callee))
            return false;
    }
    return true;
}

static bool is_in_other_function(struct unwinder *unwinder, uint64_t pc, uint64_t link)
{
    const struct history *history = &unwinder->recording->history;
    struct code_place places[2] = {{.offset = pc}, {.offset = link - 1}};
    uint32_t objects[2];
    for (size_t i = 0; i < 2; i++) {
        const struct mapping *mapping = history_mapping(
            history, unwinder->scope.space, places[i].offset, unwinder->scope.time, &ALL_TIME);
        /* Naming JIT code means looking for its map again, which is too slow for each sample. */
        if (!mapping || history->objects.items[mapping->object].kind == OBJECT_JIT)
            return false;
        objects[i] = mapping->object;
        places[i].offset = mapping_offset(mapping, places[i].offset);
        symbolizer_resolve(unwinder->cache.symbolizer, objects[i], 0, &places[i], 1);
    }
    return places[0].has_function_start && places[1].has_function_start &&
           (objects[0] != objects[1] || places[0].function_start != places[1].function_start);
}

/* The leaf's return address, if a walk by frame pointers has missed it; else 0. */
static uint64_t missed_caller(struct unwinder *unwinder, const struct sample *sample,
                              uint64_t first_caller)
{
    const struct cached_rule *slot =
        rule_cache_slot(&unwinder->cache, &unwinder->scope, sample->registers->pc, false);
    if (!slot->may_lack_frame)
        return 0;
    const struct rule *leaf = slot->rule;
    struct walk walk = start_walk(unwinder, sample);
    const struct abi *abi = walk.abi;
    uint64_t link = 0;
    if (walk_register(&walk, abi->link, &link))
        link = code_address(unwinder, leaf, link);
    if (leaf->kind == RULE_STUCK || leaf->kind == RULE_GUESS)
        return link && link != first_caller && is_in_other_function(unwinder, walk.pc, link) ? link
                                                                                             : 0;
    if (leaf->kind != RULE_STEP || leaf->is_signal_frame)
        return 0;
    if (leaf->return_address.kind == LOCATION_REGISTER)
        return leaf->return_address.source == abi->link ? link : 0;
    if (leaf->cfa.kind == LOCATION_REGISTER && is_frame_pointer(abi, leaf->cfa.source))
        return 0;

    if (!walk_step(&walk, leaf, false))
        return link && link != first_caller && is_link_live(unwinder, leaf, link) ? link : 0;
    uint64_t caller = code_address(unwinder, leaf, walk.pc);
    /* In recursion the two are equal, though an x86 frame this small has no record yet. */
    bool lacks_record = abi->link == NO_REGISTER && leaf->cfa.kind == LOCATION_REGISTER &&
                        leaf->cfa.offset <= 2 * abi->word_size;
    return caller != first_caller || lacks_record ? caller : 0;
}

void chain_regain_caller(struct unwinder *unwinder, struct sample *sample, uint32_t leaf)
{
    const uint64_t *rest = sample->chain + leaf + 1;
    uint32_t rest_length = sample->chain_length - leaf - 1;
    uint64_t caller = missed_caller(unwinder, sample, rest_length ? rest[0] : 0);
    if (!caller || sample->chain_length >= MAX_CHAIN_LENGTH)
        return;
    enum rule_kind kind = rule_cache_find(&unwinder->cache, &unwinder->scope, caller, true)->kind;
    if (kind == RULE_NOT_CODE || kind == RULE_PLANTED)
        return;
    memcpy(unwinder->chain, sample->chain, (leaf + 1) * sizeof *rest);
    unwinder->chain[leaf + 1] = caller;
    memcpy(unwinder->chain + leaf + 2, rest, rest_length * sizeof *rest);
    sample->chain = unwinder->chain;
    sample->chain_length++;
}

void chain_drop_stale_go_frames(struct unwinder *unwinder, struct sample *sample, uint32_t leaf)
{
    const uint64_t *chain = sample->chain + leaf;
    uint32_t length = sample->chain_length - leaf;
    bool is_go = false;
    for (uint32_t i = 0; i < MIN(length, VDSO_DEPTH) && !is_go; i++)
        is_go = rule_cache_find(&unwinder->cache, &unwinder->scope, chain[i], i)->is_go;
    uint32_t fresh =
        is_go ? frame_chain_go_length(chain, length, &unwinder->cache, &unwinder->scope) : 0;
    if (fresh)
        sample->chain_length = leaf + fresh;
}

void chain_regain_helpers_callers(struct unwinder *unwinder, struct sample *sample)
{
    const uint64_t *chain = sample->chain;
    uint32_t length = 0;
    for (uint32_t i = 0; i < sample->chain_length && length + 2 <= MAX_CHAIN_LENGTH; i++) {
        unwinder->chain[length++] = chain[i];
        if ((i && chain[i - 1] < CHAIN_FIRST_MARKER) || i + 1 == sample->chain_length ||
            MAX(chain[i], chain[i + 1]) >= CHAIN_FIRST_MARKER)
            continue;
        const struct rule *rule =
            rule_cache_find(&unwinder->cache, &unwinder->scope, chain[i], false);
        int64_t distance =
            rule->return_address.source == RISCV_T0 ? helper_link_from(unwinder, chain[i + 1]) : 0;
        if (distance)
            unwinder->chain[length++] = chain[i + 1] + (uint64_t)distance;
    }
    sample->chain = unwinder->chain;
    sample->chain_length = length;
}

int unwinder_leaf_frame(struct unwinder *unwinder, uint32_t pid, uint64_t time, uint64_t pc)
{
    const struct recording *recording = unwinder->recording;
    const struct abi *abi = abi_of(recording->machine.arch);
    if (!abi || abi->link != NO_REGISTER)
        return LEAF_NEEDS_UNWINDER;
    struct rule_scope scope = {abi, history_space(&recording->history, pid, time, &ALL_TIME), time};
    const struct cached_rule *slot = rule_cache_slot(&unwinder->cache, &scope, pc, false);
    const struct mapping *code = history_locate(&recording->history, MODE_USER, pid, pc, time);
    if (slot->rule->is_go ||
        (code && recording->history.objects.items[code->object].kind == OBJECT_VDSO))
        return LEAF_NEEDS_UNWINDER;
    if (!slot->may_lack_frame)
        return LEAF_IS_FRAMED;
    const struct rule *leaf = slot->rule;
    bool is_plain = !leaf->is_signal_frame && leaf->cfa.kind == LOCATION_REGISTER &&
                    leaf->cfa.source == abi->sp && leaf->cfa.offset >= abi->word_size &&
                    leaf->cfa.offset <= INT32_MAX && leaf->return_address.kind == LOCATION_AT_CFA &&
                    leaf->return_address.offset == -(int64_t)abi->word_size;
    return is_plain ? (int)(leaf->cfa.offset - abi->word_size) : LEAF_NEEDS_UNWINDER;
}
