/* format/bareperf_table.h describes what this reads. */
#include "core/table.h"

#include "bareperf_table.h"
#include "core/memory.h"

#if BAREPERF_HAS_TABLE

#if BAREPERF_TABLE_SIZE < 128
#error "BAREPERF_TABLE_SIZE is in bytes, and must be 0 or at least 128"
#endif

/* `bareperf embed` finds this by its magic number. */
static const struct {
    struct bareperf_table_header header;
    _Alignas(8) const void *address;
    _Alignas(8) uint8_t rest[BAREPERF_TABLE_SIZE - BAREPERF_TABLE_REGIONS_AT];
} table_room = {
    .header = {.magic = BAREPERF_TABLE_MAGIC,
               .room = BAREPERF_TABLE_SIZE,
               .version = BAREPERF_TABLE_VERSION,
               .frame_register = BAREPERF_ARCH_FRAME_REGISTER},
    .address = &table_room,
};

/* The compiler must not know what this points to, or it would use the zeros that it put there. */
static const struct bareperf_table_header *table_header(void)
{
    return *(const void *const volatile *)&table_room.address;
}

const uint8_t *bareperf_table_build_id(uint32_t *size)
{
    const struct bareperf_table_header *header = table_header();

    *size = header->id_size;
    return *size != 0 ? header->id : NULL;
}

void bareperf_table_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    const struct bareperf_table_header *header = table_header();
    uintptr_t end = (uintptr_t)header->stack_end;

    bounds->code_start = (uintptr_t)header->code_start;
    bounds->code_end = (uintptr_t)header->code_end;
    bounds->stack_end = sp >= (uintptr_t)header->stack_start && sp <= end ? end : 0;
}

/* In the place of a rule's number. */
#define TABLE_ELSEWHERE UINT32_MAX
#define TABLE_JOINED (UINT32_MAX - 1)

struct table_rule {
#if UINTPTR_MAX > UINT32_MAX
    uint32_t size_and_kind;
    uint16_t return_slot, fp_slot;
#else
    uint16_t size_and_kind;
    uint8_t return_slot, fp_slot;
#endif
};

/* For a fault at the address that a bad pointer has called. */
static const struct table_rule table_just_called = {BAREPERF_RULE_FROM_SP, 0, 0};

struct table_walk {
    const struct bareperf_table_header *header;
    struct bareperf_regs regs;
    uint32_t handler; /* the last whose exception's frame the walk has crossed, as in regs.irq */
    uintptr_t place;  /* where regs.pc lay in the stack, or 0 */
    bareperf_entry *out;
    const bareperf_entry *full;
    const struct bareperf_stack *last;
    uint32_t intact; /* so many outer entries of the last chain lie where they lay */
    uint32_t kept;   /* those that the walk has joined */
};

BAREPERF_INLINE uint32_t table_kind(const struct table_rule *rule)
{
    return rule->size_and_kind % (1U << BAREPERF_RULE_KIND_BITS);
}

BAREPERF_INLINE uintptr_t table_size(const struct table_rule *rule)
{
    return rule->size_and_kind >> BAREPERF_RULE_KIND_BITS;
}

BAREPERF_INLINE const void *table_part(uint64_t address)
{
    return (const void *)(uintptr_t)address;
}

/* Returns NULL if the address is in no code. */
static const struct bareperf_table_region *table_region(const struct table_walk *walk,
                                                        uintptr_t address)
{
    const struct bareperf_table_region *region =
        table_part((uintptr_t)walk->header + BAREPERF_TABLE_REGIONS_AT);

    for (uint32_t left = walk->header->region_count; left != 0; left--, region++) {
        if (address - (uintptr_t)region->start < (uintptr_t)region->size) {
            return region;
        }
    }
    return NULL;
}

static const struct table_rule *table_row_rule(const struct bareperf_table_region *region,
                                               uintptr_t pc)
{
    uintptr_t offset = (pc & ~(uintptr_t)1) - (uintptr_t)region->start;
    const struct bareperf_table_page *pages = table_part(region->pages);
    const struct bareperf_table_page *page = &pages[offset / BAREPERF_TABLE_PAGE];
    const struct bareperf_table_row *rows = table_part(region->rows);
    const struct bareperf_table_row *row = &rows[page[0].row];
    /* From the instruction to the row's last. One that ends in a later page is far enough. */
    uintptr_t distance = BAREPERF_TABLE_PAGE;

    for (offset %= BAREPERF_TABLE_PAGE; row != &rows[page[1].row]; row++) {
        if (row->last >= offset) {
            distance = row->last - offset;
            break;
        }
    }
    const struct table_rule *rules = table_part(region->rules);
    const struct table_rule *rule = &rules[row->rule];
    while (table_kind(rule) == BAREPERF_RULE_PAIR) {
        rule = &rules[distance < table_size(rule) ? rule->fp_slot : rule->return_slot];
    }
    return rule;
}

BAREPERF_INLINE uintptr_t table_slot(const uintptr_t *sp, uintptr_t slot, uintptr_t in_register)
{
    return slot != 0 ? *(sp - slot) : in_register;
}

/* Moves to the caller's frame, if that is further up the same stack. */
static bool table_leave_frame(struct table_walk *walk, const struct table_rule *rule,
                              uintptr_t stack_end)
{
    struct bareperf_regs *regs = &walk->regs;
    uintptr_t size = table_size(rule) * BAREPERF_WORD;

    /* Only a frame pointer can be wrong in ways that the table's builder has not ruled out. */
    if (table_kind(rule) == BAREPERF_RULE_FROM_FP) {
        if (BAREPERF_STACK_RECORDS) {
            bareperf_depth_note_frame(regs->fp);
        }
        size += regs->fp - regs->sp;
        if (size % BAREPERF_WORD != 0 || rule->return_slot > size / BAREPERF_WORD ||
            rule->fp_slot > size / BAREPERF_WORD) {
            return false;
        }
    }
    if (size > stack_end - regs->sp) {
        return false;
    }
    const uintptr_t *sp = (const uintptr_t *)(regs->sp + size);
    walk->place = rule->return_slot != 0 ? (uintptr_t)(sp - rule->return_slot) : 0;
    regs->pc = table_slot(sp, rule->return_slot, regs->lr);
    regs->fp = table_slot(sp, rule->fp_slot, regs->fp);
    regs->sp = (uintptr_t)sp;
    return true;
}

/*
 * Most of a task's callers are those of its last sample, and it is far quicker to see that they are
 * still in their places than to look them up. The inner ones of those may be left over from calls
 * that have returned, so they count only from where the walk comes upon one.
 */
static uint32_t table_count_intact(const struct bareperf_stack *last, uintptr_t sp,
                                   uintptr_t stack_end)
{
    const bareperf_entry *entry = last->entries;
    const bareperf_entry *end = entry + (last->cut == BAREPERF_NOT_CUT ? last->depth : 0);

    while (entry != end && entry->place - sp < stack_end - sp &&
           bareperf_arch_without_signature(*(const uintptr_t *)entry->place) == entry->value) {
        entry++;
    }
    return (uint32_t)(entry - last->entries);
}

BAREPERF_INLINE uintptr_t table_next_intact_place(const struct table_walk *walk)
{
    return walk->intact != 0 ? walk->last->entries[walk->intact - 1].place : UINTPTR_MAX;
}

/*
 * Adds the return address in regs.pc and those outside it, for as long as they are in the region
 * and their frames are of the usual kind. Returns the rule's number for the address that it leaves
 * in regs.pc, TABLE_ELSEWHERE, or TABLE_JOINED if the rest are the intact ones.
 */
static uint32_t table_follow_calls(struct table_walk *walk,
                                   const struct bareperf_table_region *region, uintptr_t stack_end)
{
    const struct bareperf_table_page *pages = table_part(region->pages);
    const uint32_t *calls = table_part(region->calls);
    const struct table_rule *rules = table_part(region->rules);
    const uintptr_t *sp = (const uintptr_t *)walk->regs.sp;
    uintptr_t address = bareperf_arch_without_signature(walk->regs.pc);
    uintptr_t place = walk->place;
    uintptr_t intact_place = table_next_intact_place(walk);
    bareperf_entry *out = walk->out;
    uint32_t number = TABLE_ELSEWHERE;

    for (;;) {
        while (place >= intact_place) {
            if (place == intact_place && walk->intact <= (uintptr_t)(walk->full - out)) {
                walk->out = out;
                return TABLE_JOINED;
            }
            walk->intact--;
            intact_place = table_next_intact_place(walk);
        }
        uintptr_t offset = address - (uintptr_t)region->start;
        if (offset >= (uintptr_t)region->size) {
            break;
        }
        const uint32_t *call = &calls[pages[offset / BAREPERF_TABLE_PAGE].call];
        while (*call >> BAREPERF_CALL_RULE_BITS < offset) {
            call++;
        }
        const struct table_rule *rule = &rules[*call % (1U << BAREPERF_CALL_RULE_BITS)];
        if (table_kind(rule) != BAREPERF_RULE_FROM_SP ||
            table_size(rule) * BAREPERF_WORD > stack_end - (uintptr_t)sp || out == walk->full) {
            number = (uint32_t)(rule - rules);
            break;
        }
        *out++ = (bareperf_entry){place, address};
        sp += table_size(rule);
        place = (uintptr_t)(sp - rule->return_slot);
        address = bareperf_arch_without_signature(*(const uintptr_t *)place);
        if (rule->fp_slot != 0) {
            walk->regs.fp = *(sp - rule->fp_slot);
        }
    }
    walk->out = out;
    walk->place = place;
    walk->regs.pc = address;
    walk->regs.sp = (uintptr_t)sp;
    return number;
}

/* What a frame that has no way out means for the walk. */
static enum bareperf_cut table_end_at(const struct table_rule *rule, uintptr_t bytes_left)
{
    /* A caller's frame would take two words at least. */
    bool is_root = table_kind(rule) == BAREPERF_RULE_ROOT ||
                   (table_kind(rule) == BAREPERF_RULE_NO_RETURN &&
                    bytes_left / BAREPERF_WORD < table_size(rule) + 2);

    return is_root ? BAREPERF_NOT_CUT : BAREPERF_CUT_BY_FRAME;
}

/* What regs.pc, which is in no code, means for the walk. */
static enum bareperf_cut table_end_outside(struct table_walk *walk, bool *goes_on)
{
    struct bareperf_regs *regs = &walk->regs;

    /* A task may start with a link of 0, and a Cortex-M does with all ones. */
    if (regs->pc == 0 || regs->pc == UINTPTR_MAX) {
        return BAREPERF_NOT_CUT;
    }
    if (!bareperf_arch_is_exception_return(regs->pc)) {
        return BAREPERF_CUT_BY_FRAME;
    }
    walk->handler = regs->irq;
    if (!bareperf_arch_leave_exception(regs)) {
        return BAREPERF_CUT_BY_BOUNDS;
    }
    /* The instruction after a system call may be the next function's. */
    if (table_region(walk, regs->pc - 2) != NULL &&
        bareperf_arch_follows_system_call(walk->handler, regs->pc)) {
        regs->pc -= 2;
    }
    *goes_on = true;
    return BAREPERF_NOT_CUT;
}

/* Moves from the outermost frame of a system call's stack to the task's own stack. */
static bool table_leave_system_call(struct table_walk *walk, struct bareperf_bounds *bounds)
{
    struct bareperf_regs *regs = &walk->regs;

    if (bounds->caller_sp == 0) {
        return false;
    }
    walk->place = 0;
    walk->intact = 0;
    regs->pc = bounds->caller_pc;
    regs->sp = bounds->caller_sp;
    bareperf_port_bounds(regs->sp, bounds);
    bounds->caller_sp = 0;
    if (regs->sp % BAREPERF_WORD != 0 || regs->sp > bounds->stack_end) {
        bounds->stack_end = regs->sp; /* which cuts the stack at its next frame */
    }
    return true;
}

/* Walks from an interrupted instruction to a root, or to the next one, and then sets *goes_on. */
static enum bareperf_cut table_walk_context(struct table_walk *walk, bool *goes_on)
{
    struct bareperf_regs *regs = &walk->regs;
    struct bareperf_bounds bounds;

    bounds.caller_sp = 0;
    bareperf_port_bounds(regs->sp, &bounds);
    if (regs->sp % BAREPERF_WORD != 0 || regs->sp - 1 >= bounds.stack_end) {
        return BAREPERF_CUT_BY_BOUNDS;
    }
    const struct bareperf_table_region *region = table_region(walk, regs->pc);
    const struct table_rule *rule = &table_just_called;
    if (region != NULL) {
        rule = table_row_rule(region, regs->pc);
    } else if (bareperf_arch_is_exception_return(regs->pc)) {
        /* A handler that ends by jumping to a software event has no address of its own. */
        return table_end_outside(walk, goes_on);
    } else {
        region = table_region(walk, regs->lr - 3);
        if (region == NULL || !bareperf_arch_follows_wild_call(walk->handler, regs->lr)) {
            return BAREPERF_CUT_BY_FRAME;
        }
    }

    walk->intact = table_count_intact(walk->last, regs->sp, bounds.stack_end);
    while (table_kind(rule) <= BAREPERF_RULE_TRAP) {
        if (!table_leave_frame(walk, rule, bounds.stack_end)) {
            return BAREPERF_CUT_BY_FRAME;
        }
        if (table_kind(rule) == BAREPERF_RULE_TRAP) {
            regs->lr = table_slot((const uintptr_t *)regs->sp, rule[1].return_slot, regs->lr);
            *goes_on = true;
            return BAREPERF_NOT_CUT;
        }
        uint32_t number;
        while ((number = table_follow_calls(walk, region, bounds.stack_end)) == TABLE_ELSEWHERE ||
               (number == BAREPERF_CALL_PLANTED && table_leave_system_call(walk, &bounds))) {
            region = table_region(walk, regs->pc);
            if (region == NULL) {
                return table_end_outside(walk, goes_on);
            }
        }
        if (number == TABLE_JOINED) {
            walk->kept = walk->intact;
        }
        if (number == TABLE_JOINED || number == BAREPERF_CALL_PLANTED) {
            return BAREPERF_NOT_CUT;
        }
        if (walk->out == walk->full) {
            return BAREPERF_CUT_BY_DEPTH;
        }
        /* Where such a frame leads depends on registers too, unless it is a root. */
        rule = (const struct table_rule *)table_part(region->rules) + number;
        uintptr_t place = table_kind(rule) > BAREPERF_RULE_TRAP ? walk->place : 0;
        *walk->out++ = (bareperf_entry){place, regs->pc};
    }
    return table_end_at(rule, bounds.stack_end - regs->sp);
}

uint32_t bareperf_table_walk(const struct bareperf_regs *regs, const struct bareperf_stack *last,
                             uint32_t limit, struct bareperf_stack *found)
{
    enum bareperf_cut cut = BAREPERF_CUT_NOT_EMBEDDED;
    struct table_walk walk;

    /* Member by member, since the library has no memcpy(). */
    walk.header = table_header();
    walk.regs.pc = regs->pc;
    walk.regs.sp = regs->sp;
    walk.regs.fp = regs->fp;
    walk.regs.lr = regs->lr;
    walk.regs.outer_sp = regs->outer_sp;
    walk.regs.irq = regs->irq;
    walk.handler = BAREPERF_IN_TASK;
    walk.out = found->entries;
    walk.full = found->entries + limit;
    walk.last = last;
    walk.kept = 0;
    if (BAREPERF_STACK_RECORDS) {
        bareperf_depth_begin_walk();
    }

    while (walk.header->region_count != 0) {
        bool goes_on = false;
        cut = table_walk_context(&walk, &goes_on);
        if (!goes_on) {
            break;
        }
        if (walk.full - walk.out < 2) {
            cut = BAREPERF_CUT_BY_DEPTH;
            break;
        }
        *walk.out++ = (bareperf_entry){0, BAREPERF_CHAIN_INTERRUPTED};
        *walk.out++ = (bareperf_entry){0, walk.regs.pc};
    }
    found->depth = (uint8_t)(walk.out - found->entries);
    found->cut = (uint8_t)cut;
    return walk.kept;
}

#endif
