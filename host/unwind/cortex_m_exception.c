#include "unwind/cortex_m_exception.h"

/* ARMv7-M and ARMv8-M architecture manuals, "Exception return behavior". */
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

static bool pop_frame(struct walk *walk)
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

enum exception_exit cortex_m_leave_exception(struct unwinder *unwinder, const struct sample *sample,
                                             struct walk *walk, bool is_innermost)
{
    bool lacks_task =
        walk->target && walk->pc & EXC_RETURN_PROCESS_STACK && !walk->stacks[1].address;
    if (walk->pc == RESET_LINK || lacks_task)
        return EXCEPTION_IS_ROOT;
    if (!pop_frame(walk))
        return EXCEPTION_CUT;
    if (is_innermost)
        step_back_to_system_call(unwinder, sample, walk);
    return EXCEPTION_LEFT;
}
