/* The PMUv3 driver, against the Arm Architecture Reference Manual for A-profile. */
#include "core/arch.h"

#define CYCLE_COUNTER 31
#define NONE BAREPERF_PMU_NONE

static struct {
    uint64_t dfr0, pfr0, ceid0, ceid1, level, control;
    uint64_t selected, selecting, types[32], counts[32];
    uint64_t enabled, interrupts, overflows;
    bool prohibited;
} cpu;

static void synchronise(void)
{
    cpu.selected = cpu.selecting; /* a write to PMSELR_EL0 is sure to act only after an ISB */
}

/* Without a PMU its registers are undefined. */
static uint64_t *pmu(uint64_t *value)
{
    assert_in_range(cpu.dfr0 >> 8, 1, 14);
    return value;
}

#define READABLE(name, place)                                                                      \
    static uint64_t read_##name(void)                                                              \
    {                                                                                              \
        return place;                                                                              \
    }
#define WRITABLE(name, effect)                                                                     \
    static void write_##name(uint64_t value)                                                       \
    {                                                                                              \
        effect;                                                                                    \
    }
READABLE(id_aa64dfr0_el1, cpu.dfr0)
READABLE(id_aa64pfr0_el1, cpu.pfr0)
READABLE(currentel, cpu.level << 2)
READABLE(pmceid0_el0, *pmu(&cpu.ceid0))
READABLE(pmceid1_el0, *pmu(&cpu.ceid1))
READABLE(pmcr_el0, *pmu(&cpu.control))
READABLE(pmccntr_el0, cpu.counts[CYCLE_COUNTER])
READABLE(pmxevcntr_el0, cpu.counts[cpu.selected])
WRITABLE(pmcr_el0, cpu.control = value)
WRITABLE(pmselr_el0, cpu.selecting = value)
WRITABLE(pmccfiltr_el0, cpu.types[CYCLE_COUNTER] = value)
WRITABLE(pmxevtyper_el0, cpu.types[cpu.selected] = value)
WRITABLE(pmccntr_el0, cpu.counts[CYCLE_COUNTER] = value)
WRITABLE(pmxevcntr_el0, cpu.counts[cpu.selected] = value)
WRITABLE(pmcntenset_el0, cpu.enabled |= value)
WRITABLE(pmcntenclr_el0, cpu.enabled &= ~value)
WRITABLE(pmintenset_el1, cpu.interrupts |= value)
WRITABLE(pmswinc_el0,
         cpu.counts[0] += value & cpu.enabled & cpu.control & !cpu.types[0] & !cpu.prohibited)
WRITABLE(pmovsclr_el0, cpu.overflows &= ~value)

#include "arch/aarch64/aarch64_pmu.c" // NOLINT(bugprone-suspicious-include)

/* PMUv3 with six counters and the first 30 common events, on a core that also has AArch32. */
static int reset(void **state)
{
    (void)state;
    aarch64_pmu_has_counted = false;
    cpu = (__typeof__(cpu)){
        .dfr0 = 0x100, .pfr0 = 0x2222, .ceid0 = 0x3FFFFFFF, .level = 1, .control = 6 << 11};
    return 0;
}

static void named_events_get_the_manuals_numbers(void **state)
{
    static const uint32_t numbers[][2] = {
        {PERF_COUNT_HW_INSTRUCTIONS, 0x08},        /* INST_RETIRED */
        {PERF_COUNT_HW_DCACHE_REFERENCES, 0x04},   /* L1D_CACHE */
        {PERF_COUNT_HW_DCACHE_MISSES, 0x03},       /* L1D_CACHE_REFILL */
        {PERF_COUNT_HW_ICACHE_REFERENCES, 0x14},   /* L1I_CACHE */
        {PERF_COUNT_HW_ICACHE_MISSES, 0x01},       /* L1I_CACHE_REFILL */
        {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0x0C}, /* PC_WRITE_RETIRED */
        {PERF_COUNT_HW_BRANCH_MISSES, 0x10},       /* BR_MIS_PRED */
    };

    (void)state;
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        uint32_t code = bareperf_arch_pmu_code(numbers[i][0]);

        assert_int_equal(bareperf_arch_pmu_pick(code, BAREPERF_PMU_SAMPLES, 0x3), 2);
        bareperf_arch_pmu_program(2, code, BAREPERF_PMU_SAMPLES);
        assert_int_equal(cpu.types[2], numbers[i][1]);
    }
    assert_true(cpu.interrupts & 1 << 2);
    assert_int_equal(cpu.control, 6 << 11 | 1);
    cpu.ceid1 = 1 << 1;
    assert_int_equal(bareperf_arch_pmu_code(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), 0x21);
}

static void what_the_core_lacks_is_refused(void **state)
{
    (void)state;
    assert_int_equal(bareperf_arch_pmu_pick(0x1E, 0, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x21, 0, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x08, 0, 0x1F), 5);
    assert_int_equal(bareperf_arch_pmu_pick(0x08, 0, 0x3F), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x3FF, 0, 0), 0);
    assert_int_equal(bareperf_arch_pmu_pick(0x400, 0, 0), NONE);
    cpu.dfr0 = 0x400; /* PMUv3p1 widens the event number to 16 bits */
    cpu.ceid0 |= 1ULL << (32 + 5);
    assert_int_equal(bareperf_arch_pmu_pick(0x4005, 0, 0), 0);
    assert_int_equal(bareperf_arch_pmu_pick(0x4004, 0, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x4025, 0, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0xFFFF, 0, 0), 0);
    assert_int_equal(bareperf_arch_pmu_pick(0x10000, 0, 0), NONE);
}

static void a_core_without_a_standard_pmu_is_not_touched(void **state)
{
    (void)state;
    for (cpu.dfr0 = 0; cpu.dfr0 <= 0xF00; cpu.dfr0 += 0xF00) {
        for (uint32_t id = 0; id < PERF_COUNT_HW_MAX; id++) {
            assert_int_equal(bareperf_arch_pmu_pick(bareperf_arch_pmu_code(id), 0, 0), NONE);
        }
    }
}

static void counters_that_are_forbidden_to_count_are_refused(void **state)
{
    (void)state;
    cpu.prohibited = true;
    assert_int_equal(bareperf_arch_pmu_pick(0x08, 0, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x11, 0, 0), CYCLE_COUNTER);
}

static void only_the_cycle_counter_divides(void **state)
{
    (void)state;
    assert_int_equal(bareperf_arch_pmu_pick(0x11, BAREPERF_PMU_DIVIDED, 0), CYCLE_COUNTER);
    assert_int_equal(bareperf_arch_pmu_pick(0x11, BAREPERF_PMU_DIVIDED, 1U << 31), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x11, 0, 1U << 31), 0);

    cpu.control |= 0x40; /* LC, with which D is ignored */
    bareperf_arch_pmu_program(CYCLE_COUNTER, 0x11, BAREPERF_PMU_DIVIDED);
    bareperf_arch_pmu_program(0, 0x08, 0);
    assert_int_equal(cpu.control & 0xFF, 0x09);
    bareperf_arch_pmu_program(CYCLE_COUNTER, 0x11, 0);
    assert_int_equal(cpu.control & 0xFF, 0x01);

    cpu.pfr0 = 0x1111; /* no AArch32, and so no divider */
    assert_int_equal(bareperf_arch_pmu_pick(0x11, BAREPERF_PMU_DIVIDED, 0), NONE);
}

static void firmware_at_el2_counts_itself(void **state)
{
    (void)state;
    cpu.level = 2;
    bareperf_arch_pmu_program(CYCLE_COUNTER, 0x11, 0);
    bareperf_arch_pmu_program(1, 0x08, 0);
    assert_int_equal(cpu.types[CYCLE_COUNTER], 0x08000000); /* NSH */
    assert_int_equal(cpu.types[1], 0x08000008);
}

static void a_counter_overflows_after_exactly_its_period(void **state)
{
    (void)state;
    assert_int_equal(bareperf_arch_pmu_arm(4, 256), 0xFFFFFF00);
    assert_int_equal(bareperf_arch_pmu_arm(CYCLE_COUNTER, 1U << 31), 0x80000000);
    assert_int_equal(cpu.counts[4] + 256, 0);
    assert_int_equal(cpu.counts[CYCLE_COUNTER] + (1U << 31), 0);
    cpu.counts[3] = 77;
    assert_int_equal(bareperf_arch_pmu_read(3), 77);
}

static void other_users_counters_are_left_alone(void **state)
{
    (void)state;
    cpu.enabled = 0x20;
    bareperf_arch_pmu_start(0x80000001);
    assert_int_equal(cpu.enabled, 0x80000021);
    cpu.overflows = 0x80000021;
    bareperf_arch_pmu_stop(0x80000001);
    assert_int_equal(cpu.enabled, 0x20);
    assert_int_equal(cpu.overflows, 0x20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(named_events_get_the_manuals_numbers, reset),
        cmocka_unit_test_setup(what_the_core_lacks_is_refused, reset),
        cmocka_unit_test_setup(a_core_without_a_standard_pmu_is_not_touched, reset),
        cmocka_unit_test_setup(counters_that_are_forbidden_to_count_are_refused, reset),
        cmocka_unit_test_setup(only_the_cycle_counter_divides, reset),
        cmocka_unit_test_setup(firmware_at_el2_counts_itself, reset),
        cmocka_unit_test_setup(a_counter_overflows_after_exactly_its_period, reset),
        cmocka_unit_test_setup(other_users_counters_are_left_alone, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
