/* The DWT driver and the exception frames, against the ARMv7-M and ARMv8-M reference manuals. */
#include "core/arch.h"

#include "arch/cortex_m/cortex_m_frame.h"

#define NONE BAREPERF_PMU_NONE

static struct {
    bool locked, dead;
    uint32_t demcr, control, cycles, fpccr;
} cpu;

static uint32_t read_memory(uint32_t address)
{
    bool powered = cpu.demcr & 1U << 24; /* TRCENA */

    if (powered && (cpu.control & 1) && !cpu.dead) {
        cpu.cycles += 3;
    }
    switch (address) {
    case 0xE000EDFC:
        return cpu.demcr;
    case 0xE000EF34:
        return cpu.fpccr;
    case 0xE0001000:
        return powered ? cpu.control : 0;
    default:
        assert_int_equal(address, 0xE0001004);
        return cpu.cycles;
    }
}

/* Fails on a write to CYCCNT, by which others may be keeping time. */
static void write_memory(uint32_t address, uint32_t value)
{
    if (address == 0xE000EDFC) {
        cpu.demcr = value;
    } else if (address == 0xE0001FB0) {
        cpu.locked = value != 0xC5ACCE55;
    } else {
        assert_int_equal(address, 0xE0001000);
        if (!cpu.locked && (cpu.demcr & 1U << 24)) {
            cpu.control = value;
        }
    }
}

#include "arch/cortex_m/cortex_m_dwt.c"  // NOLINT(bugprone-suspicious-include)
#include "arch/cortex_m/cortex_m_regs.c" // NOLINT(bugprone-suspicious-include)

/* Four comparators behind a lock, as on a Cortex-M7, and a debugger's reset vector catch. */
static int reset(void **state)
{
    (void)state;
    cpu = (__typeof__(cpu)){.locked = true, .demcr = 1, .control = 0x40000000, .cycles = 1000};
    return 0;
}

static uint32_t pick_cycles(uint32_t needs, uint32_t taken)
{
    return bareperf_arch_pmu_pick(bareperf_arch_pmu_code(PERF_COUNT_HW_CPU_CYCLES), needs, taken);
}

static void the_cycle_counter_is_unlocked_enabled_and_left_running(void **state)
{
    (void)state;
    assert_int_equal(pick_cycles(0, 0), 0);
    assert_int_equal(cpu.demcr, 0x01000001);
    assert_int_equal(cpu.control, 0x40000001);

    cpu.demcr = 0;
    bareperf_arch_pmu_program(0, bareperf_arch_pmu_code(PERF_COUNT_HW_CPU_CYCLES), 0);
    cpu.cycles = 0xFFFFFF00;
    uint32_t first = bareperf_arch_pmu_arm(0, 1U << 31);
    bareperf_arch_pmu_start(1);
    cpu.cycles += 5000;
    bareperf_arch_pmu_stop(1);
    assert_int_equal(bareperf_arch_pmu_read(0) - first, 5003);
}

static void an_absent_or_dead_counter_is_refused(void **state)
{
    (void)state;
    cpu.control |= 1U << 25; /* NOCYCCNT */
    assert_int_equal(pick_cycles(0, 0), NONE);
    assert_false(cpu.control & 1);
    cpu.control = 0;
    cpu.dead = true;
    assert_int_equal(pick_cycles(0, 0), NONE);
}

static void it_only_counts_and_only_plain_cycles(void **state)
{
    (void)state;
    assert_int_equal(pick_cycles(BAREPERF_PMU_SAMPLES, 0), NONE);
    assert_int_equal(pick_cycles(BAREPERF_PMU_DIVIDED, 0), NONE);
    assert_int_equal(pick_cycles(0, 1), NONE);
    assert_int_equal(bareperf_arch_pmu_code(PERF_COUNT_HW_INSTRUCTIONS), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x08, 0, 0), NONE);
}

static uint32_t main_stack[64], process_stack[64];

/*
 * Lays out a frame `skipped` words up the stack, and returns how far above the stack sp is found.
 */
static uintptr_t frame_size(uint32_t exc_return, uint32_t *stack, size_t skipped, uint32_t xpsr,
                            struct bareperf_regs *regs)
{
    stack[skipped + 5] = 0x1235;
    stack[skipped + 6] = 0x4320;
    stack[skipped + 7] = xpsr;
    bareperf_cortex_m_regs(regs, exc_return, (uintptr_t)main_stack, (uintptr_t)process_stack, 7);
    assert_int_equal(regs->lr, 0x1235);
    assert_int_equal(regs->pc, 0x4320);
    return regs->sp - (uintptr_t)stack;
}

static void every_basic_and_extended_frame_is_measured(void **state)
{
    struct bareperf_regs regs;

    (void)state;
    assert_int_equal(frame_size(0xFFFFFFF9, main_stack, 0, 0x01000000, &regs), 0x20);
    assert_int_equal(frame_size(0xFFFFFFE9, main_stack, 0, 0x01000000, &regs), 0x68);
    assert_int_equal(frame_size(0xFFFFFFFD, process_stack, 0, 0x01000200, &regs), 0x24);
    assert_int_equal(frame_size(0xFFFFFFED, process_stack, 0, 0x01000200, &regs), 0x6C);
    assert_int_equal(regs.fp, 7);
    assert_int_equal(regs.irq, BAREPERF_IN_TASK);
    assert_int_equal(regs.outer_sp, 0);

    assert_int_equal(frame_size(0xFFFFFFF1, main_stack, 0, 0x0100000F, &regs), 0x20);
    assert_int_equal(regs.irq, BAREPERF_IN_IRQ(15));
    assert_int_equal(regs.outer_sp, (uintptr_t)process_stack);
}

#if __ARM_ARCH >= 8
static void the_security_extensions_frames_are_measured(void **state)
{
    struct bareperf_regs regs;

    (void)state;
    main_stack[5] = 0x77; /* r7, after the signature, a spare word and r4 to r6 */
    assert_int_equal(frame_size(0xFFFFFFD9, main_stack, 10, 0x01000000, &regs), 0x48);
    assert_int_equal(regs.fp, 0x77);

    cpu.fpccr = 1U << 26; /* TS, which adds s16 to s31 to secure frames only */
    assert_int_equal(frame_size(0xFFFFFFED, process_stack, 0, 0x01000000, &regs), 0xA8);
    assert_int_equal(frame_size(0xFFFFFFAC, process_stack, 0, 0x01000000, &regs), 0x68);

    bareperf_cortex_m_regs(&regs, 0xFFFFFFFC, 0, 0, 7); /* a non-secure handler over secure code */
    assert_int_equal(regs.pc | regs.sp | regs.lr | regs.fp, 0);
}
#endif

static void slices_tell_exc_return_from_negative_numbers(void **state)
{
    static const uint32_t valid[] = {0xFFFFFFF1, 0xFFFFFFF9, 0xFFFFFFFD,
                                     0xFFFFFFE1, 0xFFFFFFE9, 0xFFFFFFED};

    (void)state;
    for (size_t i = 0; i < sizeof valid / sizeof valid[0]; i++) {
        assert_true(cortex_m_is_exc_return(valid[i]));
    }
    assert_int_equal(cortex_m_is_exc_return(0xFFFFFFBC), __ARM_ARCH >= 8);
    assert_false(cortex_m_is_exc_return(0xFFFFFFFF));
    assert_false(cortex_m_is_exc_return(0xFFFFFFFE));
    assert_false(cortex_m_is_exc_return(0xFFFFFFF5));
    assert_true(cortex_m_is_stacked_xpsr(0xFF0FFFFF)); /* every flag, IT and GE bit */
    assert_false(cortex_m_is_stacked_xpsr(0x20000200));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_cycle_counter_is_unlocked_enabled_and_left_running, reset),
        cmocka_unit_test_setup(an_absent_or_dead_counter_is_refused, reset),
        cmocka_unit_test_setup(it_only_counts_and_only_plain_cycles, reset),
        cmocka_unit_test_setup(every_basic_and_extended_frame_is_measured, reset),
#if __ARM_ARCH >= 8
        cmocka_unit_test_setup(the_security_extensions_frames_are_measured, reset),
#endif
        cmocka_unit_test_setup(slices_tell_exc_return_from_negative_numbers, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
