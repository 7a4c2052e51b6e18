/*
 * Runs the target's walk on registers and a stack that a debugger puts in place, in a program under
 * QEMU's user mode.
 */
#include "core/table.c" // NOLINT(bugprone-suspicious-include): built with the program's own flags

#if defined(__aarch64__)
#define SP 31
#define LINK 30
#elif defined(__riscv)
#define SP 2
#define LINK 1
#else
#define SP 13
#define LINK 14
#endif

volatile struct {
    uintptr_t pc, stack_end, registers[33];
} replay_input;

struct {
    uintptr_t cut, count, entries[16];
} replay_output;

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    bareperf_table_bounds(sp, bounds);
    bounds->stack_end = replay_input.stack_end;
}

#ifdef BAREPERF_ARCH_STACKS_EXCEPTIONS
bool bareperf_arch_leave_exception(struct bareperf_regs *regs)
{
    (void)regs;
    return false;
}
#endif

/* The debugger stops here before each walk. */
__attribute__((noinline)) void replay_pause(void)
{
    __asm__ volatile("nop" : : : "memory");
}

static __attribute__((noinline)) void replay_one(void)
{
    static struct bareperf_regs regs;
    static struct bareperf_stack last, found;

    regs.pc = replay_input.pc;
    regs.sp = replay_input.registers[SP];
    regs.fp = replay_input.registers[BAREPERF_ARCH_FRAME_REGISTER];
    regs.lr = replay_input.registers[LINK];
    uint32_t kept = bareperf_table_walk(&regs, &last, 16, &found);

    /* As the library does, so that each walk may join the chain of the one before. */
    last.depth = (uint8_t)(kept + found.depth);
    last.cut = found.cut;
    for (uint32_t i = 0; i < found.depth; i++)
        last.entries[last.depth - 1 - i] = found.entries[i];
    for (uint32_t i = 0; i < last.depth; i++)
        replay_output.entries[i] = last.entries[last.depth - 1 - i].value;
    replay_output.count = last.depth;
    replay_output.cut = found.cut;
}

void replay(void)
{
    /* The stacks that are replayed take the top of this one. */
    char gap[16384];

    __asm__ volatile("" : : "r"(gap) : "memory");
    for (;;) {
        replay_pause();
        replay_one();
    }
}
