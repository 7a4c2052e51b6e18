#include "unwind/unwinder.h"

#include "unwind/chain_repair.h"
#include "unwind/code_range.h"
#include "unwind/cortex_m_exception.h"
#include "unwind/python_trampoline.h"
#include "unwind/unwinder_state.h"
#include "unwind/walk_step.h"

enum {
    /* Only these frames may move down the stack, so without a limit they could loop. */
    MAX_INTERRUPTIONS = 32,
};

struct unwinder *unwinder_new(const struct recording *recording, struct symbolizer *symbolizer)
{
    struct unwinder *unwinder = mem_new(struct unwinder);
    unwinder->recording = recording;
    unwinder->memory = -1;
    rule_cache_init(&unwinder->cache, recording, symbolizer);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (unwinder)
        rule_cache_free(&unwinder->cache);
    free(unwinder);
}

/* A signature fills the bits above the address, however many the system leaves to it. */
uint64_t unwinder_strip_signature(struct unwinder *unwinder, uint64_t address)
{
    static const uint8_t widths[] = {48, 47, 42, 39, 36, 32};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        uint64_t high = UINT64_MAX << widths[i];
        uint64_t plain = address >> 55 & 1 ? address | high : address & ~high;
        if (!plain ||
            rule_cache_find(&unwinder->cache, &unwinder->scope, plain, true)->kind != RULE_NOT_CODE)
            return plain;
    }
    return address;
}

/* Whether a target that reached the top of a stack has sent every return address in it. */
static bool sends_all_callers(struct unwinder *unwinder, const struct code_site *site)
{
    if (unwinder->checked_firmware != site->binary) {
        unwinder->checked_firmware = site->binary;
        unwinder->range_misses_calls =
            code_range_misses_calls(&unwinder->recording->stacks, site->binary, site->abi);
    }
    return !unwinder->range_misses_calls;
}

/*
 * Why the walk could not leave a frame decides whether anything is missing. A task's first link is
 * often no address at all, and then a slice leaves it out.
 */
static enum stack_end judge_end(struct unwinder *unwinder, const struct sample *sample,
                                struct walk *walk, const struct rule *rule)
{
    const struct stack_slice *stack = &sample->stacks[walk->is_on_second_stack];
    uint64_t wanted = rule->kind == RULE_STEP ? walk->missed_address : 0;
    if (rule->kind == RULE_NO_RETURN && !walk_locate(walk, &rule->cfa, NULL, &wanted))
        wanted = 0;
    bool is_past_all_callers = stack->present && sample->stack_end != STACK_CUT && wanted &&
                               wanted >= stack->address + stack->bytes.size &&
                               sends_all_callers(unwinder, &rule->site);
    return is_past_all_callers || site_may_be_root(&rule->site) ? STACK_WHOLE : STACK_CUT;
}

static uint64_t marker_of(enum cpu_mode mode)
{
    return mode == MODE_USER ? CHAIN_USER : CHAIN_KERNEL;
}

/* Returns whether the short cut has added any frames. */
static bool add_plain_frames(struct unwinder *unwinder, struct walk *walk)
{
    size_t count = plain_steps_take(&unwinder->plain, walk, unwinder->chain + unwinder->length,
                                    MAX_CHAIN_LENGTH - 1 - unwinder->length);
    unwinder->length += (uint32_t)count;
    return count;
}

static void add_frame(struct unwinder *unwinder, const struct registers *registers,
                      const struct cached_rule *slot, bool was_interrupted)
{
    /* No call precedes the place that a signal handler returns to. */
    if (was_interrupted || (slot->rule->is_signal_frame && registers->mode == MODE_USER))
        unwinder->chain[unwinder->length++] = marker_of(registers->mode);
    else
        plain_steps_note(&unwinder->plain, unwinder->scope.abi, slot);
    unwinder->chain[unwinder->length++] = slot->address;
}

/*
 * A target does not send t0, through which RISC-V's helpers return. If the code does not show its
 * value either, the function that called the helper is left out.
 */
static void supply_helper_link(struct unwinder *unwinder, struct walk *walk)
{
    uint64_t link;
    if ((walk->known & register_bit(RISCV_T0)) || !walk_register(walk, walk->abi->link, &link))
        return;
    walk_set(walk, RISCV_T0, link + (uint64_t)helper_link_from(unwinder, link));
}

/* For a frame that the stack's copy does not reach. False if the kernel's chain does not help. */
static bool add_kernels_frames(struct unwinder *unwinder, const struct sample *sample,
                               struct walk *walk, const struct rule *rule, enum stack_end *end)
{
    uint64_t record;
    if (!unwinder->kernels_chain.count || !(rule->keeps_record || rule->is_go) ||
        !walk_register(walk, walk->abi->fp, &record))
        return false;
    struct frame_chain rest =
        frame_chain_from(unwinder->kernels_chain, start_walk(unwinder, sample), record);
    rest.count = MIN(rest.count, (MAX_CHAIN_LENGTH - 1 - unwinder->length) / 2);
    *end = frame_chain_judge(&rest, &unwinder->cache, &unwinder->scope, rule->is_go);
    for (uint32_t i = 0; i < rest.count; i++) {
        bool was_interrupted = rule->is_go && rule->is_signal_frame;
        const struct cached_rule *slot = rule_cache_slot(&unwinder->cache, &unwinder->scope,
                                                         rest.addresses[i], !was_interrupted);
        add_frame(unwinder, sample->registers, slot, was_interrupted);
        rule = slot->rule;
    }
    return rest.count;
}

static enum stack_end end_at_root(struct walk *walk, const struct rule *root)
{
    walk->has_odd_root = !root->is_usual_root;
    return STACK_WHOLE;
}

/* For code in no file. Returns its rule. `slot` is a copy, since a look-up may take its place. */
static const struct rule *add_generated_frame(struct unwinder *unwinder,
                                              const struct registers *registers,
                                              const struct walk *walk, struct cached_rule slot)
{
    const struct rule *trampoline = python_trampoline_rule(unwinder, walk);
    if (!trampoline) {
        add_frame(unwinder, registers, &slot, false);
        return slot.rule;
    }
    unwinder->chain[unwinder->length++] = walk->pc;
    return trampoline;
}

/* Adds the callers of the frame at walk->pc to the chain. */
static enum stack_end walk_out(struct unwinder *unwinder, const struct sample *sample,
                               struct walk *walk, bool tracks_all)
{
    const struct registers *registers = sample->registers;
    const struct rule *rule = rule_cache_find(&unwinder->cache, &unwinder->scope, walk->pc, false);
    for (unsigned interruptions = 0; unwinder->length + 3 <= MAX_CHAIN_LENGTH;) {
        if (rule->kind == RULE_ROOT)
            return end_at_root(walk, rule);
        if (rule->return_address.source == RISCV_T0 && abi_is_riscv(walk->abi))
            supply_helper_link(unwinder, walk);
        walk->missed_address = 0;
        if (rule->is_go) {
            walk->has_left_stack |= rule->leaves_stack;
            walk->memory = unwinder->memory;
        }
        if (rule->kind > RULE_GUESS || !walk_step(walk, rule, tracks_all)) {
            enum stack_end end;
            return add_kernels_frames(unwinder, sample, walk, rule, &end)
                       ? end
                       : judge_end(unwinder, sample, walk, rule);
        }

        bool was_interrupted = rule->is_signal_frame;
        if (registers->arch == ARCH_CORTEX_M && walk->pc >= FIRST_EXC_RETURN) {
            enum exception_exit left =
                cortex_m_leave_exception(unwinder, sample, walk, !interruptions);
            if (left != EXCEPTION_LEFT)
                return left == EXCEPTION_IS_ROOT ? STACK_WHOLE : STACK_CUT;
            was_interrupted = true;
        }
        if (was_interrupted && ++interruptions > MAX_INTERRUPTIONS)
            break;
        walk->pc = code_address(unwinder, rule, walk->pc);
        if (!walk->pc && rule->kind == RULE_STEP && !was_interrupted)
            return end_at_root(walk, rule);

        bool is_added = !was_interrupted && !tracks_all && add_plain_frames(unwinder, walk);
        const struct cached_rule *slot =
            rule_cache_slot(&unwinder->cache, &unwinder->scope, walk->pc, !was_interrupted);
        const struct rule *caller = slot->rule;
        if (caller->kind == RULE_PLANTED)
            return rule->kind == RULE_GUESS ? STACK_CUT : end_at_root(walk, rule);
        if (caller->kind == RULE_NOT_CODE)
            return site_may_be_root(&rule->site) ? STACK_WHOLE : STACK_CUT;
        if (!is_added && caller->kind == RULE_GUESS && !caller->site.binary && !was_interrupted)
            caller = add_generated_frame(unwinder, registers, walk, *slot);
        else if (!is_added)
            add_frame(unwinder, registers, slot, was_interrupted);
        rule = caller;
    }
    return STACK_CUT;
}

static void unwind(struct unwinder *unwinder, struct sample *sample)
{
    unwinder->chain[unwinder->length++] = marker_of(sample->registers->mode);
    unwinder->chain[unwinder->length++] = sample->registers->pc;
    uint32_t start = unwinder->length;

    struct walk walk = start_walk(unwinder, sample);
    plain_steps_begin(&unwinder->plain, &unwinder->recording->history, &unwinder->scope, &walk);
    walk_prefetch(&walk.stacks[0], 0, 0);
    enum stack_end end = walk_out(unwinder, sample, &walk, false);
    /* Restoring every register costs twice the time, and few functions keep their CFA in others. */
    if (end == STACK_CUT && (walk.missed_registers & ~walk.abi->essential)) {
        unwinder->length = start;
        walk = start_walk(unwinder, sample);
        end = walk_out(unwinder, sample, &walk, true);
    }
    uint32_t fresh = walk.has_left_stack ? frame_chain_go_length(unwinder->chain + start - 1,
                                                                 unwinder->length - (start - 1),
                                                                 &unwinder->cache, &unwinder->scope)
                                         : 0;
    if (fresh) {
        unwinder->length = start - 1 + fresh;
        end = STACK_WHOLE;
    }
    sample->stack_end = end;
    if (end == STACK_CUT && sample->registers->mode == MODE_USER)
        unwinder->chain[unwinder->length++] = CHAIN_USER;
    else if (walk.has_odd_root && sample->registers->mode == MODE_USER)
        unwinder->chain[unwinder->length++] = CHAIN_KERNEL;
}

static void complete(struct unwinder *unwinder, struct sample *sample, bool replaces_chain)
{
    unwinder->kernels_chain = (struct frame_chain){0};
    const struct registers *registers = sample->registers;
    const struct abi *abi = registers ? abi_of(registers->arch) : NULL;
    if (!abi || registers->mode == MODE_FOREIGN)
        return;
    uint32_t pid = registers->mode == MODE_USER ? sample->pid : KERNEL_PID;
    unwinder->scope = (struct rule_scope){
        abi, history_space(&unwinder->recording->history, pid, sample->time, &ALL_TIME),
        sample->time};

    if (abi_is_riscv(abi) && sample->chain_length &&
        unwinder->recording->stacks.method == STACKS_BY_TABLE) {
        chain_regain_helpers_callers(unwinder, sample);
        return;
    }

    uint64_t marker = marker_of(sample->mode);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sample->chain_length; i++) {
        if (sample->chain[i] >= CHAIN_FIRST_MARKER) {
            marker = sample->chain[i];
        } else if (marker == marker_of(registers->mode) && replaces_chain) {
            unwinder->kernels_chain =
                (struct frame_chain){sample->chain + i + 1, sample->chain_length - i - 1};
            break;
        } else if (marker == marker_of(registers->mode)) {
            chain_regain_caller(unwinder, sample, i);
            if (registers->mode == MODE_USER)
                chain_drop_stale_go_frames(unwinder, sample, i);
            return;
        } else {
            kept = i + 1;
        }
    }
    /* Registers alone, as some recordings have for other ends, make no chain. */
    if (!sample->stacks[0].address && !sample->stacks[0].bytes.size)
        return;

    unwinder->length = MIN(kept, MAX_CHAIN_LENGTH / 2);
    if (kept)
        memcpy(unwinder->chain, sample->chain, unwinder->length * sizeof *sample->chain);
    else if (sample->mode != registers->mode && (sample->fields & HAS_IP))
        unwinder->chain[unwinder->length++] = sample->ip;
    unwind(unwinder, sample);
    sample->chain = unwinder->chain;
    sample->chain_length = unwinder->length;
}

void unwinder_complete(struct unwinder *unwinder, struct sample *sample)
{
    complete(unwinder, sample, false);
}

void unwinder_replace_chain(struct unwinder *unwinder, struct sample *sample)
{
    complete(unwinder, sample, true);
}

void unwinder_complete_stopped(struct unwinder *unwinder, struct sample *sample, int memory)
{
    unwinder->memory = memory;
    complete(unwinder, sample, false);
    unwinder->memory = -1;
}

void unwinder_complete_halted(struct unwinder *unwinder, struct sample *sample,
                              struct word_source *memory)
{
    unwinder->target = memory;
    complete(unwinder, sample, false);
    unwinder->target = NULL;
}
