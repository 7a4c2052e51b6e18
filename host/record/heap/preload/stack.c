#include "record/heap/preload/stack.h"

#include "record/heap/preload/sender.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    WORD = sizeof(uintptr_t),
    KERNEL_SIGNAL_SET_BYTES = 8,
    /* A caller's frame that is further off than this comes of a wrong rule. */
    LARGEST_FRAME = 64 << 20,
};

/* The part of the thread's current stack that is known to be readable. */
struct stack_range {
    uintptr_t start, end;
};

static PER_THREAD struct stack_range readable;

/* The kernel reads the set before it finds that the request means nothing. */
static bool can_read(uintptr_t page)
{
    return page && syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGNAL_SET_BYTES) != 0 &&
           errno == EINVAL;
}

static void enter_stack(uintptr_t sp)
{
    if (sp >= readable.start && sp < readable.end)
        return;
    uintptr_t page = sp - sp % SMALLEST_PAGE;
    bool has_grown = page + SMALLEST_PAGE == readable.start && can_read(page);
    readable = (struct stack_range){page, has_grown ? readable.end : page};
}

static __attribute__((noinline)) bool extend_to(uintptr_t address)
{
    if (address - readable.end > LARGEST_FRAME)
        return false;
    for (; readable.end <= address; readable.end += SMALLEST_PAGE) {
        if (!can_read(readable.end))
            return false;
    }
    return true;
}

static inline bool load(uintptr_t address, uintptr_t sp, uintptr_t *value)
{
    if (address < sp || address % WORD || (address >= readable.end && !extend_to(address)))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

/* Without the signature that pointer authentication adds. */
static inline uintptr_t plain_address(uintptr_t address)
{
#if defined(__aarch64__)
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older processors pass over */
    address = link;
#endif
    return address;
}

static inline uintptr_t place_of(enum rule_base base, intptr_t words,
                                 const struct walk_registers *registers, uintptr_t cfa)
{
    uintptr_t origin = base == BASE_CFA ? cfa : base == BASE_SP ? registers->sp : registers->fp;
    return origin + (uintptr_t)(words * WORD);
}

static inline bool step_out(struct walk_registers *registers, struct walk_rule rule)
{
    uintptr_t sp = registers->sp;
    uintptr_t cfa =
        place_of(rule.cfa_is_by_fp ? BASE_FP : BASE_SP, rule.cfa_words - CFA_BIAS, registers, 0);
    if (rule.cfa_is_loaded && !load(cfa, sp, &cfa))
        return false;
    struct walk_registers caller = {0, cfa, registers->fp};
    if (!load(place_of(rule.return_base, rule.return_words, registers, cfa), sp, &caller.pc) ||
        (rule.fp_base &&
         !load(place_of(rule.fp_base, rule.fp_words, registers, cfa), sp, &caller.fp)))
        return false;
    caller.pc = plain_address(caller.pc);
    if (rule.is_signal_frame) {
        caller.pc++;
        enter_stack(cfa);
    } else if (cfa <= sp) {
        return false;
    }
    *registers = caller;
    return true;
}

bool stack_walk(struct walk_registers registers, struct code_cache *cache,
                struct workspace *workspace, uint32_t heap)
{
    /* A stack mostly repeats the last, whose rules the program has since pushed out of the cache.
     */
    for (size_t i = 0; i < workspace->depth; i++)
        __builtin_prefetch(cached_rule_of(cache, workspace->frames[i]));
    enter_stack(registers.sp);
    for (workspace->depth = 0; registers.pc;) {
        if (workspace->depth == HEAP_MOST_FRAMES)
            return false;
        struct walk_rule rule = rule_for(cache, registers.pc, &workspace->code, heap);
        if (rule.is_shown)
            workspace->frames[workspace->depth++] = registers.pc;
        if (!rule.return_base)
            return rule.cfa_words == ROOT_MARK;
        if (!step_out(&registers, rule))
            return false;
    }
    return true;
}
