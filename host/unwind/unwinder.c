#include "unwind/unwinder.h"

#include "unwind/code_range.h"
#include "unwind/frame_chain.h"
#include "unwind/plain_steps.h"

enum {
    /* Only these frames may move down the stack, so without a limit they could loop. */
    MAX_INTERRUPTIONS = 32,
    /* How far into a function its prologue may reach. */
    PROLOGUE_BYTES = 16,
    /* Go calls the vDSO itself, so its own code is this near the leaf. */
    VDSO_DEPTH = 4,
    X86_64_SP = 7,
};

/* Cortex-M: ARMv7-M and ARMv8-M architecture manuals, "Exception return behavior". */
#define FIRST_EXC_RETURN 0xffffff00U
#define RESET_LINK 0xffffffffU
enum {
    EXC_RETURN_PROCESS_STACK = 1 << 2,
    EXC_RETURN_NO_FPU_FRAME = 1 << 4,
    EXC_RETURN_NO_CALLEE_FRAME = 1 << 5,
    SVCALL_EXCEPTION = 11,
    XPSR_REALIGNED = 1 << 9,
    CALLEE_FRAME_BYTES = 40,
    BASIC_FRAME_BYTES = 32,
    FPU_FRAME_BYTES = 72,
    STACKED_LR = 20,
    STACKED_PC = 24,
    STACKED_XPSR = 28,
};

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

static struct walk start_walk(const struct unwinder *unwinder, const struct sample *sample)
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

/* `cfa` is NULL while the CFA itself is being found. */
static inline bool evaluate(struct walk *walk, const struct location *location, const uint64_t *cfa,
                            uint64_t *value)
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
static inline bool step(struct walk *walk, const struct rule *rule, bool tracks_all)
{
    const struct abi *abi = walk->abi;
    uint64_t sp;
    uint64_t cfa;
    uint64_t return_address;
    if (!walk_register(walk, abi->sp, &sp) || !evaluate(walk, &rule->cfa, NULL, &cfa))
        return false;
    /* A return address in a register is lost by the step, so a frame of no size cannot repeat. */
    bool progresses = cfa > sp || (cfa == sp && rule->return_address.kind == LOCATION_REGISTER);
    if (!(progresses || rule->is_signal_frame || rule->leaves_stack) ||
        !evaluate(walk, &rule->return_address, &cfa, &return_address))
        return false;

    uint64_t values[REGISTER_COUNT];
    uint64_t known = (walk->known & ~rule->lost & (tracks_all ? UINT64_MAX : abi->essential));
    if (rule->return_address.kind == LOCATION_REGISTER)
        known &= ~register_bit(rule->return_address.source);
    uint64_t restored = 0;
    unsigned count = tracks_all ? rule->saved_count : rule->essential_count;
    for (unsigned i = 0; i < count; i++) {
        const struct location *saved = &rule->saved[i];
        if (evaluate(walk, saved, &cfa, &values[i]))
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

/* Takes off the frame that a Cortex-M pushed when the exception began. */
static bool leave_exception(struct walk *walk)
{
    uint64_t exc_return = walk->pc;
    uint64_t frame = walk->value[ARM_SP];
    if (exc_return & EXC_RETURN_PROCESS_STACK) {
        frame = walk->stacks[1].address;
        walk->is_on_second_stack = true;
    }
    if (!(exc_return & EXC_RETURN_NO_CALLEE_FRAME))
        frame += CALLEE_FRAME_BYTES;

    uint64_t link;
    uint64_t xpsr;
    if (!walk_read(walk, frame + STACKED_PC, &walk->pc))
        return false;
    if (walk_read(walk, frame + STACKED_LR, &link))
        walk_set(walk, ARM_LR, link);
    bool is_realigned = walk_read(walk, frame + STACKED_XPSR, &xpsr) && (xpsr & XPSR_REALIGNED);
    walk->value[ARM_SP] = frame + BASIC_FRAME_BYTES + (is_realigned ? 4 : 0) +
                          (exc_return & EXC_RETURN_NO_FPU_FRAME ? 0 : FPU_FRAME_BYTES);
    return true;
}

/* The instruction after a system call, which is the stacked one, may be the next function's. */
static void step_back_to_system_call(struct unwinder *unwinder, const struct sample *sample,
                                     struct walk *walk)
{
    if (!(sample->fields & IN_INTERRUPT) || sample->tid != SVCALL_EXCEPTION)
        return;
    struct code_site site =
        rule_cache_find(&unwinder->cache, &unwinder->scope, walk->pc, true)->site;
    if (site.binary && follows_thumb_svc(&site))
        walk->pc -= 2;
}

/* A signature fills the bits above the address, however many the system leaves to it. */
static uint64_t without_signature(struct unwinder *unwinder, uint64_t address)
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

static uint64_t code_address(struct unwinder *unwinder, const struct rule *rule, uint64_t raw)
{
    if (rule->is_signed)
        return without_signature(unwinder, raw);
    return unwinder->scope.abi->arch == ARCH_ARM ? raw & ~1ULL : raw;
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
    if (rule->kind == RULE_NO_RETURN && !evaluate(walk, &rule->cfa, NULL, &wanted))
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

static int64_t helper_link_from(struct unwinder *unwinder, uint64_t link)
{
    return save_helper_link(&rule_cache_find(&unwinder->cache, &unwinder->scope, link, true)->site);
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

/* On x86-64 it is "sub $8,%rsp; call; add $8,%rsp; ret", which leaves the frame pointer alone. */
static const struct rule python_trampoline = {
    .kind = RULE_GUESS,
    .cfa = {.kind = LOCATION_REGISTER, .source = X86_64_SP, .offset = 16},
    .return_address = {.kind = LOCATION_AT_CFA, .offset = -8},
};

/* Whether the chain's last frame returns to one, at walk->pc. Some builds' keep a frame record. */
static bool returns_to_python_trampoline(struct unwinder *unwinder, const struct walk *walk)
{
    const struct abi *abi = walk->abi;
    bool has_record =
        (walk->known & register_bit(abi->fp)) && walk->value[abi->fp] == walk->value[abi->sp];
    if (abi->arch != ARCH_X86_64 || has_record)
        return false;
    const uint64_t *last = &unwinder->chain[unwinder->length - 1];
    bool is_return_address = last[-1] < CHAIN_FIRST_MARKER;
    return is_in_python_loop(
        &rule_cache_find(&unwinder->cache, &unwinder->scope, *last, is_return_address)->site);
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
        if (rule->kind > RULE_GUESS || !step(walk, rule, tracks_all)) {
            enum stack_end end;
            return add_kernels_frames(unwinder, sample, walk, rule, &end)
                       ? end
                       : judge_end(unwinder, sample, walk, rule);
        }

        bool was_interrupted = rule->is_signal_frame;
        if (registers->arch == ARCH_CORTEX_M && walk->pc >= FIRST_EXC_RETURN) {
            bool lacks_task =
                walk->target && walk->pc & EXC_RETURN_PROCESS_STACK && !walk->stacks[1].address;
            if (walk->pc == RESET_LINK || lacks_task)
                return STACK_WHOLE;
            if (!leave_exception(walk))
                return STACK_CUT;
            if (!interruptions)
                step_back_to_system_call(unwinder, sample, walk);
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
        if (!is_added && caller->kind == RULE_GUESS && !caller->site.binary && !was_interrupted) {
            /* The look at the callee may take the slot. */
            struct cached_rule kept = *slot;
            if (returns_to_python_trampoline(unwinder, walk)) {
                unwinder->chain[unwinder->length++] = walk->pc;
                caller = &python_trampoline;
            } else {
                add_frame(unwinder, registers, &kept, false);
            }
        } else if (!is_added) {
            add_frame(unwinder, registers, slot, was_interrupted);
        }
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

    if (!step(&walk, leaf, false))
        return link && link != first_caller && is_link_live(unwinder, leaf, link) ? link : 0;
    uint64_t caller = code_address(unwinder, leaf, walk.pc);
    /* In recursion the two are equal, though an x86 frame this small has no record yet. */
    bool lacks_record = abi->link == NO_REGISTER && leaf->cfa.kind == LOCATION_REGISTER &&
                        leaf->cfa.offset <= 2 * abi->word_size;
    return caller != first_caller || lacks_record ? caller : 0;
}

/* `leaf` is the index of the chain's first address in the mode of the registers. */
static void regain_caller(struct unwinder *unwinder, struct sample *sample, uint32_t leaf)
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

static void drop_stale_go_frames(struct unwinder *unwinder, struct sample *sample, uint32_t leaf)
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

/* A walk by the table goes from one of RISC-V's helpers straight to its function's caller. */
static void regain_helpers_callers(struct unwinder *unwinder, struct sample *sample)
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
        regain_helpers_callers(unwinder, sample);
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
            regain_caller(unwinder, sample, i);
            if (registers->mode == MODE_USER)
                drop_stale_go_frames(unwinder, sample, i);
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
