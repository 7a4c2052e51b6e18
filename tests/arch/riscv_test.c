/* The RISC-V driver, against the privileged specification and its Sscofpmf extension. */
#include "core/arch.h"

#define NONE BAREPERF_PMU_NONE
#define SAMPLES BAREPERF_PMU_SAMPLES
#define XLEN_MASK (UINT64_MAX >> (64 - __riscv_xlen))

enum {
    MSTATUS = 0x300,
    MTVEC = 0x305,
    MCOUNTINHIBIT = 0x320,
    MHPMEVENT3 = 0x323,
    MIP = 0x344,
    MHPMEVENT3H = 0x723,
    MCYCLE = 0xB00,
    MINSTRET = 0xB02,
    MHPMCOUNTER3 = 0xB03,
    MHPMCOUNTER3H = 0xB83,
    SCOUNTOVF = 0xDA0,
    /* The register whose top bit is counter 3's overflow flag. */
    OVERFLOW3 = __riscv_xlen == 32 ? MHPMEVENT3H : MHPMEVENT3,
};

static struct {
    enum {
        TRAPS,
        FIXED,
        WORKS
    } kind;
    uint64_t value;
} csrs[0x1000];

static __attribute__((aligned(64))) void bareperf_riscv_skip_trap(void)
{
}

static bool traps(unsigned csr)
{
    if (csrs[csr].kind != TRAPS) {
        return false;
    }
    assert_int_equal(csrs[MTVEC].value, (uintptr_t)bareperf_riscv_skip_trap);
    csrs[MSTATUS].value = 0x80; /* as mret leaves it */
    return true;
}

static void read_csr(unsigned csr, uintptr_t *variable)
{
    bool counts = csr == MCYCLE || csr == MINSTRET;

    if (counts && csrs[csr].kind == WORKS && !(csrs[MCOUNTINHIBIT].value >> (csr - MCYCLE) & 1)) {
        csrs[csr].value++;
    }
    if (!traps(csr)) {
        *variable = csrs[csr].value;
    }
}

static void change_csr(unsigned csr, uint64_t cleared, uint64_t set)
{
    assert_true(csr != MCYCLE && csr != MINSTRET); /* kernels keep time by them */
    if (!traps(csr) && csrs[csr].kind == WORKS) {
        csrs[csr].value = (csrs[csr].value & ~cleared) | (csr == MTVEC ? set : set & XLEN_MASK);
    }
}

#define BAREPERF_RISCV_EVENTS 0x101, 0, 0x303, 0x404
#include "arch/riscv/riscv_pmu.c" // NOLINT(bugprone-suspicious-include)

/* The least that a core may have: everything else traps. */
static int small_core(void **state)
{
    (void)state;
    riscv_pmu = (__typeof__(riscv_pmu)){0};
    for (unsigned csr = 0; csr < 0x1000; csr++) {
        bool exists = csr == MSTATUS || csr == MTVEC || csr == MCYCLE || csr == MINSTRET;
        csrs[csr].kind = exists ? WORKS : TRAPS;
        csrs[csr].value = 0;
    }
    csrs[MSTATUS].value = 0x1800;
    csrs[MTVEC].value = 0x2001;
    return 0;
}

/* Sscofpmf, with counters 3 and 4. The others are wired to zero, and all start inhibited. */
static int large_core(void **state)
{
    small_core(state);
    csrs[MIP].kind = csrs[MCOUNTINHIBIT].kind = csrs[SCOUNTOVF].kind = WORKS;
    csrs[MCOUNTINHIBIT].value = 0x1D;
    for (unsigned n = 0; n < 29; n++) {
        csrs[MHPMEVENT3 + n].kind = csrs[MHPMCOUNTER3 + n].kind = n < 2 ? WORKS : FIXED;
        if (__riscv_xlen == 32) {
            csrs[MHPMEVENT3H + n].kind = csrs[MHPMCOUNTER3H + n].kind = n < 2 ? WORKS : FIXED;
        }
    }
    return 0;
}

static uint32_t pick(uint32_t id, uint32_t needs, uint32_t taken)
{
    return bareperf_arch_pmu_pick(bareperf_arch_pmu_code(id), needs, taken);
}

static void a_small_core_counts_and_survives_the_probe(void **state)
{
    (void)state;
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, 0, 0), 0);
    assert_int_equal(pick(PERF_COUNT_HW_INSTRUCTIONS, 0, 1), 2);
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, SAMPLES, 0), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, 0, 0), NONE);
    assert_int_equal(csrs[MTVEC].value, 0x2001);
    assert_int_equal(csrs[MSTATUS].value, 0x1800);

    bareperf_arch_pmu_program(0, bareperf_arch_pmu_code(PERF_COUNT_HW_CPU_CYCLES), 0);
    uint32_t first = bareperf_arch_pmu_arm(0, 1000);
    bareperf_arch_pmu_start(1);
    csrs[MCYCLE].value += 500;
    bareperf_arch_pmu_stop(1);
    assert_int_equal(bareperf_arch_pmu_read(0) - first, 501);
}

static void a_fixed_trap_vector_stops_the_probe(void **state)
{
    (void)state;
    csrs[MTVEC].kind = FIXED;
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, 0, 0), 0);
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, 0, 0), NONE);
}

static void a_dead_cycle_counter_is_refused(void **state)
{
    (void)state;
    csrs[MCYCLE].kind = FIXED;
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, 0, 0), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_INSTRUCTIONS, 0, 0), 2);
}

static void only_counters_and_events_that_exist_are_given(void **state)
{
    (void)state;
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, 0, 0), 0);
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, SAMPLES, 0), 3);
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, SAMPLES, 0x08), 4);
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, SAMPLES, 0x18), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_INSTRUCTIONS, SAMPLES, 0), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_BRANCH_MISSES, 0, 0), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_CPU_CYCLES, BAREPERF_PMU_DIVIDED, 0), NONE);
    assert_int_equal(bareperf_arch_pmu_pick(0x4200, SAMPLES, 0), 3);
    assert_int_equal(bareperf_arch_pmu_pick(0, 0, 0), NONE); /* 0 means no event */
}

static void without_sscofpmf_counters_do_not_sample(void **state)
{
    (void)state;
    csrs[SCOUNTOVF].kind = csrs[MHPMEVENT3H].kind = TRAPS;
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, SAMPLES, 0), NONE);
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_MISSES, 0, 0), 3);
    bareperf_arch_pmu_program(3, bareperf_arch_pmu_code(PERF_COUNT_HW_DCACHE_MISSES), 0);
    bareperf_arch_pmu_stop(0x08);
    assert_int_equal(csrs[MHPMEVENT3].value, 0x404);
}

static void an_overflow_is_armed_and_acknowledged(void **state)
{
    (void)state;
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_REFERENCES, SAMPLES, 0), 3);
    bareperf_arch_pmu_program(3, bareperf_arch_pmu_code(PERF_COUNT_HW_DCACHE_REFERENCES), SAMPLES);
    assert_int_equal(bareperf_arch_pmu_arm(3, 256), 0xFFFFFF00);
    bareperf_arch_pmu_start(0x09);
    assert_int_equal((csrs[MHPMCOUNTER3H].value << 32 | csrs[MHPMCOUNTER3].value) + 256, 0);
    assert_int_equal(csrs[MCOUNTINHIBIT].value, 0x10);

    csrs[OVERFLOW3].value |= 1ULL << (__riscv_xlen - 1);
    csrs[MIP].value = 0x2002;
    bareperf_arch_pmu_stop(0x09);
    assert_int_equal(csrs[MCOUNTINHIBIT].value, 0x18);
    assert_int_equal(csrs[MHPMEVENT3H].value << 32 | csrs[MHPMEVENT3].value, 0x303);
    assert_int_equal(csrs[MIP].value, 0x0002);
}

/* A sample's hook runs in between, and may stop the measurement or switch tasks. */
static void an_armed_counter_reads_its_new_value_before_it_starts(void **state)
{
    (void)state;
    assert_int_equal(pick(PERF_COUNT_HW_DCACHE_REFERENCES, SAMPLES, 0), 3);
    csrs[MHPMCOUNTER3].value = 20;
    assert_int_equal(bareperf_arch_pmu_arm(3, 256), 0xFFFFFF00);
    assert_int_equal(bareperf_arch_pmu_read(3), 0xFFFFFF00);
    bareperf_arch_pmu_start(0x08);
    csrs[MHPMCOUNTER3].value += 5;
    assert_int_equal(bareperf_arch_pmu_read(3), 0xFFFFFF05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_small_core_counts_and_survives_the_probe, small_core),
        cmocka_unit_test_setup(a_fixed_trap_vector_stops_the_probe, small_core),
        cmocka_unit_test_setup(a_dead_cycle_counter_is_refused, small_core),
        cmocka_unit_test_setup(only_counters_and_events_that_exist_are_given, large_core),
        cmocka_unit_test_setup(without_sscofpmf_counters_do_not_sample, large_core),
        cmocka_unit_test_setup(an_overflow_is_armed_and_acknowledged, large_core),
        cmocka_unit_test_setup(an_armed_counter_reads_its_new_value_before_it_starts, large_core),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
