/* Reads the interrupted code's registers from the exception frame. */
#include "bareperf_cortex_m.h"
#include "core/table.h"

#define CORTEX_M_FPCCR 0xE000EF34U
#define CORTEX_M_FPCCR_TREAT_AS_SECURE (1U << 26)

#define CORTEX_M_CALLEE_SAVED_BYTES 40U     /* a signature, a spare word and r4 to r11 */
#define CORTEX_M_FPU_BYTES 72U              /* s0 to s15, FPSCR and a spare word */
#define CORTEX_M_FPU_CALLEE_SAVED_BYTES 64U /* s16 to s31 */

static uintptr_t cortex_m_fpu_bytes(uint32_t exc_return)
{
    if (exc_return & CORTEX_M_RETURN_NO_FPU) {
        return 0;
    }
    if (__ARM_ARCH >= 8 && (exc_return & CORTEX_M_RETURN_SECURE_STACK) &&
        (CORTEX_M_READ(CORTEX_M_FPCCR) & CORTEX_M_FPCCR_TREAT_AS_SECURE)) {
        return CORTEX_M_FPU_BYTES + CORTEX_M_FPU_CALLEE_SAVED_BYTES;
    }
    return CORTEX_M_FPU_BYTES;
}

void bareperf_cortex_m_regs(struct bareperf_regs *regs, uint32_t exc_return, uintptr_t msp,
                            uintptr_t psp, uintptr_t r7)
{
    uintptr_t stack = exc_return & CORTEX_M_RETURN_PROCESS_STACK ? psp : msp;

    if (__ARM_ARCH >= 8) {
        if (!(exc_return & CORTEX_M_RETURN_SECURE_STACK) !=
            !(exc_return & CORTEX_M_RETURN_SECURE_HANDLER)) {
            regs->pc = regs->sp = regs->fp = regs->lr = regs->outer_sp = 0;
            regs->irq = BAREPERF_IN_TASK;
            return;
        }
        if (!(exc_return & CORTEX_M_RETURN_NO_CALLEE_SAVED)) {
            r7 = ((const uint32_t *)stack)[5]; /* the register itself may have been cleared */
            stack += CORTEX_M_CALLEE_SAVED_BYTES;
        }
    }

    const struct cortex_m_frame *frame = (const struct cortex_m_frame *)stack;
    uint32_t exception = frame->xpsr & CORTEX_M_XPSR_EXCEPTION;

    regs->pc = frame->pc;
    regs->sp = stack + sizeof *frame + cortex_m_fpu_bytes(exc_return) +
               (frame->xpsr & CORTEX_M_XPSR_PADDED ? 4U : 0U);
    regs->fp = r7;
    regs->lr = frame->lr;
    regs->outer_sp = exception != 0 ? psp : 0;
    regs->irq = exception != 0 ? BAREPERF_IN_IRQ(exception) : BAREPERF_IN_TASK;
}

#if BAREPERF_BACKTRACE && BAREPERF_TABLE_SIZE > 0
bool bareperf_arch_leave_exception(struct bareperf_regs *regs)
{
    uint32_t exc_return = (uint32_t)regs->pc;
    uintptr_t stack = exc_return & CORTEX_M_RETURN_PROCESS_STACK ? regs->outer_sp : regs->sp;
    uintptr_t size = sizeof(struct cortex_m_frame);
    struct bareperf_bounds bounds;

    if (__ARM_ARCH >= 8 && !(exc_return & CORTEX_M_RETURN_NO_CALLEE_SAVED)) {
        size += CORTEX_M_CALLEE_SAVED_BYTES;
    }
    bareperf_port_bounds(stack, &bounds);
    if (stack % 4 != 0 || stack > bounds.stack_end || size > bounds.stack_end - stack) {
        return false;
    }
    bareperf_cortex_m_regs(regs, exc_return, regs->sp, regs->outer_sp, regs->fp);
    return regs->sp != 0;
}
#endif
