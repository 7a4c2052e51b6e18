/* The ARMv7 performance monitors: a cycle counter, number 31, and PMCR.N event counters. */
#include "armv7a_registers.h"
#include "core/arch.h"

#if BAREPERF_HW_PMU

#define ARMV7A_CYCLE_COUNTER 31U
/* LiteOS-A's name for the cycle counter. No event has this code. */
#define ARMV7A_CODE_CYCLES 0xFFU
#define ARMV7A_CODE_SOFTWARE_INCREMENT 0x00U

#define ARMV7A_PMCR_ENABLE 0x1U
#define ARMV7A_PMCR_DIVIDE 0x8U
#define ARMV7A_PMCR_COUNTERS(pmcr) ((pmcr) >> 11 & 31U)

uint32_t bareperf_arch_pmu_code(uint32_t id)
{
    static const uint8_t codes[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = ARMV7A_CODE_CYCLES, [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_DCACHE_REFERENCES] = 0x04,        [PERF_COUNT_HW_DCACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_ICACHE_REFERENCES] = 0x14,        [PERF_COUNT_HW_ICACHE_MISSES] = 0x01,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x0C,      [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
    };
    return codes[id];
}

/*
 * In Secure state the event counters may be forbidden to count, and then read zero with no other
 * sign. This is first asked before any of them is in use.
 */
static bool armv7a_events_count(void)
{
    static bool proven;

    if (!proven) {
        uintptr_t saved = bareperf_arch_irq_save();
        bareperf_arch_pmu_program(0, ARMV7A_CODE_SOFTWARE_INCREMENT, 0);
        uint32_t before = bareperf_arch_pmu_arm(0, 2);
        bareperf_arch_pmu_start(1);
        ARMV7A_WRITE(ARMV7A_PMSWINC, 1);
        bareperf_arch_pmu_stop(1);
        proven = bareperf_arch_pmu_read(0) != before;
        bareperf_arch_irq_restore(saved);
    }
    return proven;
}

uint32_t bareperf_arch_pmu_pick(uint32_t code, uint32_t needs, uint32_t taken)
{
    (void)needs;
    if (code == ARMV7A_CODE_CYCLES) {
        return taken >> ARMV7A_CYCLE_COUNTER == 0 ? ARMV7A_CYCLE_COUNTER : BAREPERF_PMU_NONE;
    }
    uint32_t counters = ARMV7A_PMCR_COUNTERS(ARMV7A_READ(ARMV7A_PMCR));
    if (code > ARMV7A_CODE_CYCLES || (BAREPERF_EXTRAS && counters != 0 && !armv7a_events_count())) {
        return BAREPERF_PMU_NONE;
    }
    for (uint32_t counter = 0; counter < counters; counter++) {
        if ((taken >> counter & 1) == 0) {
            return counter;
        }
    }
    return BAREPERF_PMU_NONE;
}

static void armv7a_select(uint32_t counter)
{
    ARMV7A_WRITE(ARMV7A_PMSELR, counter);
    ARMV7A_SYNCHRONIZE();
}

void bareperf_arch_pmu_program(uint32_t counter, uint32_t code, uint32_t needs)
{
    uint32_t pmcr = ARMV7A_READ(ARMV7A_PMCR) | ARMV7A_PMCR_ENABLE;

    bareperf_arch_pmu_stop(1U << counter);
    if (counter == ARMV7A_CYCLE_COUNTER) {
        pmcr &= ~ARMV7A_PMCR_DIVIDE;
        pmcr |= (needs & BAREPERF_PMU_DIVIDED) != 0 ? ARMV7A_PMCR_DIVIDE : 0;
    } else {
        armv7a_select(counter);
        ARMV7A_WRITE(ARMV7A_PMXEVTYPER, code);
    }
    ARMV7A_WRITE(ARMV7A_PMCR, pmcr);
    ARMV7A_WRITE(ARMV7A_PMINTENSET, 1U << counter);
}

uint32_t bareperf_arch_pmu_arm(uint32_t counter, uint32_t events)
{
    uint32_t start = 0U - events;

    if (counter == ARMV7A_CYCLE_COUNTER) {
        ARMV7A_WRITE(ARMV7A_PMCCNTR, start);
    } else {
        armv7a_select(counter);
        ARMV7A_WRITE(ARMV7A_PMXEVCNTR, start);
    }
    return start;
}

uint32_t bareperf_arch_pmu_read(uint32_t counter)
{
    if (counter == ARMV7A_CYCLE_COUNTER) {
        return ARMV7A_READ(ARMV7A_PMCCNTR);
    }
    armv7a_select(counter);
    return ARMV7A_READ(ARMV7A_PMXEVCNTR);
}

void bareperf_arch_pmu_start(uint32_t counters)
{
    ARMV7A_WRITE(ARMV7A_PMCNTENSET, counters);
    ARMV7A_SYNCHRONIZE();
}

void bareperf_arch_pmu_stop(uint32_t counters)
{
    ARMV7A_WRITE(ARMV7A_PMCNTENCLR, counters);
    ARMV7A_SYNCHRONIZE();
    ARMV7A_WRITE(ARMV7A_PMOVSR, counters);
    ARMV7A_SYNCHRONIZE();
}

#endif
