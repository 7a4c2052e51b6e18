/* format/bareperf_table.h describes what this reads. */
#include "core/table.h"

#include "bareperf_table.h"

#if BAREPERF_BACKTRACE && BAREPERF_TABLE_SIZE > 0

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

#define TABLE_WORD ((uintptr_t)sizeof(uintptr_t))
#define TABLE_RECENT_CALLERS 64U

struct table_rule {
#if UINTPTR_MAX > UINT32_MAX
    uint32_t size_and_kind;
    uint16_t return_slot, fp_slot;
#else
    uint16_t size_and_kind;
    uint8_t return_slot, fp_slot;
#endif
};

/* For addresses that are no caller's. The walk tells these by their own addresses. */
static const struct table_rule table_no_caller = {BAREPERF_RULE_ROOT, 0, 0};
static const struct table_rule table_not_code = {BAREPERF_RULE_UNKNOWN, 0, 0};
static const struct table_rule table_exception = {BAREPERF_RULE_TRAP, 0, 0};

/* Most samples have the same callers as others did. Keys are odd, so an empty entry fits none. */
static struct table_recent {
    uintptr_t key;
    const struct table_rule *rule;
} table_recent[BAREPERF_CPUS][TABLE_RECENT_CALLERS];

BAREPERF_INLINE enum bareperf_rule_kind table_kind(const struct table_rule *rule)
{
    return (enum bareperf_rule_kind)(rule->size_and_kind % (1U << BAREPERF_RULE_KIND_BITS));
}

BAREPERF_INLINE uintptr_t table_size(const struct table_rule *rule)
{
    return rule->size_and_kind >> BAREPERF_RULE_KIND_BITS;
}

static const struct table_rule *table_find(uintptr_t key)
{
    const struct bareperf_table_header *header = table_header();
    const uint8_t *bytes = (const uint8_t *)header;
    const struct bareperf_table_region *region = (const void *)(bytes + BAREPERF_TABLE_REGIONS_AT);

    for (uint32_t left = header->region_count;
         key - (uintptr_t)region->first_key >= region->key_count; region++) {
        if (--left == 0) {
            return &table_not_code;
        }
    }
    key -= (uintptr_t)region->first_key;

    const uint16_t *page =
        (const uint16_t *)(const void *)(bytes + region->pages) + key / BAREPERF_TABLE_PAGE;
    const struct bareperf_table_row *rows = (const void *)(bytes + region->rows);
    const struct bareperf_table_row *row = rows + page[0];
    const struct bareperf_table_row *next_page = rows + page[1];

    key %= BAREPERF_TABLE_PAGE;
    while (row != next_page && row->last_key < key) {
        row++;
    }

    const struct table_rule *rules = (const void *)(bytes + region->rules);
    const struct table_rule *rule = &rules[row->rule];
    while (table_kind(rule) == BAREPERF_RULE_PAIR) {
        bool is_second = row != next_page && row->last_key - key < table_size(rule);
        rule = &rules[is_second ? rule->fp_slot : rule->return_slot];
    }
    return rule;
}

static const struct table_rule *table_find_caller(uintptr_t address)
{
    /* A task may start with a link of 0, and a Cortex-M does with all ones. */
    if (address == 0 || address == UINTPTR_MAX) {
        return &table_no_caller;
    }
    if (bareperf_arch_is_exception_return(address)) {
        return &table_exception;
    }
    const struct table_rule *rule = table_find((address | 1U) - 2);
    if (table_kind(rule) <= BAREPERF_RULE_FROM_FP && rule->return_slot == 0) {
        /* Code that makes calls does not keep its return address in the link register. */
        return rule->size_and_kind == BAREPERF_RULE_FROM_SP ? &table_no_caller : &table_not_code;
    }
    return rule;
}

BAREPERF_INLINE uintptr_t table_slot(uintptr_t caller_sp, uintptr_t slot, uintptr_t in_register)
{
    return slot != 0 ? *((const uintptr_t *)caller_sp - slot) : in_register;
}

struct table_walk {
    struct bareperf_regs regs;
    uintptr_t stack_end;
    uintptr_t *out;
    const uintptr_t *full;
};

/*
 * Adds the return address in regs.pc and those outside it, for as long as their frames are of the
 * usual kind. Returns the rule of the first that it did not add. This loop is most of a walk.
 */
static const struct table_rule *table_follow_callers(struct table_walk *walk)
{
    struct table_recent *recent = table_recent[BAREPERF_SMP ? bareperf_port_cpu() : 0];
    const uintptr_t stack_end = walk->stack_end;
    const uintptr_t *full = walk->full;
    uintptr_t *out = walk->out;
    uintptr_t address = walk->regs.pc;
    uintptr_t sp = walk->regs.sp;
    const struct table_rule *rule;

    for (;;) {
        address = bareperf_arch_without_signature(address);
        struct table_recent *entry =
            &recent[(address >> BAREPERF_ARCH_CODE_SHIFT) % TABLE_RECENT_CALLERS];
        if (entry->key != (address | 1U)) {
            entry->rule = table_find_caller(address);
            entry->key = address | 1U;
        }
        rule = entry->rule;
        uintptr_t size = table_size(rule) * TABLE_WORD;
        if (table_kind(rule) != BAREPERF_RULE_FROM_SP || size > stack_end - sp || out == full) {
            break;
        }
        *out++ = address;
        sp += size;
        address = *((const uintptr_t *)sp - rule->return_slot);
        if (rule->fp_slot != 0) {
            walk->regs.fp = *((const uintptr_t *)sp - rule->fp_slot);
        }
    }
    walk->out = out;
    walk->regs.pc = address;
    walk->regs.sp = sp;
    return rule;
}

/* Moves to the caller's frame, if that is further up the same stack. */
static bool table_leave_frame(struct table_walk *walk, const struct table_rule *rule)
{
    struct bareperf_regs *regs = &walk->regs;
    uintptr_t base = table_kind(rule) == BAREPERF_RULE_FROM_FP ? regs->fp : regs->sp;
    uintptr_t sp = base + table_size(rule) * TABLE_WORD;
    uintptr_t words = (sp - regs->sp) / TABLE_WORD;

    if (sp % TABLE_WORD != 0 || sp < regs->sp || sp > walk->stack_end ||
        rule->return_slot > words || rule->fp_slot > words) {
        return false;
    }
    regs->pc = table_slot(sp, rule->return_slot, regs->lr);
    regs->fp = table_slot(sp, rule->fp_slot, regs->fp);
    regs->sp = sp;
    if (table_kind(rule) == BAREPERF_RULE_TRAP) {
        regs->lr = table_slot(sp, rule[1].return_slot, regs->lr);
    }
    return true;
}

/* Walks from an interrupted instruction to a root, or to the next one, and then sets *goes_on. */
static enum bareperf_cut table_walk_context(struct table_walk *walk, bool *goes_on)
{
    struct bareperf_regs *regs = &walk->regs;
    struct bareperf_bounds bounds;

    bareperf_port_bounds(regs->sp, &bounds);
    walk->stack_end = bounds.stack_end;
    if (regs->sp % TABLE_WORD != 0 || bounds.stack_end == 0 || regs->sp > bounds.stack_end) {
        return BAREPERF_CUT_BY_BOUNDS;
    }

    /* A handler that ends by jumping to a software event leaves no address of its own. */
    const struct table_rule *rule = bareperf_arch_is_exception_return(regs->pc)
                                        ? &table_exception
                                        : table_find(regs->pc & ~(uintptr_t)1);
    while (rule != &table_exception) {
        enum bareperf_rule_kind kind = table_kind(rule);
        if (kind == BAREPERF_RULE_ROOT) {
            return BAREPERF_NOT_CUT;
        }
        if (kind == BAREPERF_RULE_UNKNOWN || !table_leave_frame(walk, rule)) {
            return BAREPERF_CUT_BY_FRAME;
        }
        if (kind == BAREPERF_RULE_NO_RETURN) {
            /* A caller's frame would take two words at least. */
            return bounds.stack_end - regs->sp < 2 * TABLE_WORD ? BAREPERF_NOT_CUT
                                                                : BAREPERF_CUT_BY_FRAME;
        }
        if (kind == BAREPERF_RULE_TRAP) {
            *goes_on = true;
            return BAREPERF_NOT_CUT;
        }
        rule = table_follow_callers(walk);
        if (rule != &table_no_caller && rule != &table_not_code && rule != &table_exception) {
            if (walk->out == walk->full) {
                return BAREPERF_CUT_BY_DEPTH;
            }
            *walk->out++ = regs->pc;
        }
    }
    *goes_on = bareperf_arch_leave_exception(regs);
    return BAREPERF_CUT_BY_BOUNDS;
}

uint32_t bareperf_table_walk(const struct bareperf_regs *regs, uintptr_t *entries, uint32_t limit,
                             enum bareperf_cut *cut)
{
    struct table_walk walk;

    if (table_header()->region_count == 0) {
        *cut = BAREPERF_CUT_NOT_EMBEDDED;
        return 0;
    }
    /* Member by member, since the library has no memcpy(). */
    walk.regs.pc = regs->pc;
    walk.regs.sp = regs->sp;
    walk.regs.fp = regs->fp;
    walk.regs.lr = regs->lr;
    walk.regs.outer_sp = regs->outer_sp;
    walk.out = entries;
    walk.full = entries + limit;
    for (;;) {
        bool goes_on = false;
        *cut = table_walk_context(&walk, &goes_on);
        if (!goes_on) {
            break;
        }
        if (walk.full - walk.out < 2) {
            *cut = BAREPERF_CUT_BY_DEPTH;
            break;
        }
        *walk.out++ = BAREPERF_CHAIN_INTERRUPTED;
        *walk.out++ = walk.regs.pc;
    }
    return (uint32_t)(walk.out - entries);
}

#endif
