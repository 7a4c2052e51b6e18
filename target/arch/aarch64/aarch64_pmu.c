/* The PMUv3 unit. Counters have their bit numbers in PMCNTENSET_EL0, so 31 is the cycle counter. */
#include "core/arch.h"

#if BAREPERF_HW_PMU

#define AARCH64_CYCLE_COUNTER 31U

#define AARCH64_EVENT_SOFTWARE_INCREMENT 0x00U
#define AARCH64_EVENT_PC_WRITES 0x0CU
#define AARCH64_EVENT_CYCLES 0x11U
#define AARCH64_EVENT_BRANCHES 0x21U
#define AARCH64_COMMON_EVENTS 0x40U         /* those that PMCEID0_EL0 and PMCEID1_EL0 list */
#define AARCH64_LATER_COMMON_EVENTS 0x4000U /* as many again, in their upper halves */

#define AARCH64_PMCR_ENABLE 0x01U
#define AARCH64_PMCR_DIVIDE 0x08U
#define AARCH64_PMCR_LONG_CYCLES 0x40U /* which overrides the divider */
#define AARCH64_FILTER_COUNT_EL2 (1U << 27)

#define AARCH64_PMUV3P1 4U
#define AARCH64_PMU_NOT_STANDARD 0xFU

static bool aarch64_pmu_has_counted;

/* ID_AA64DFR0_EL1.PMUVer, or 0 if the PMU's registers would trap. */
static uint32_t aarch64_pmu_version(void)
{
    uint64_t features;
    AARCH64_READ(id_aa64dfr0_el1, features);
    uint32_t version = (uint32_t)(features >> 8) & 0xFU;
    return version == AARCH64_PMU_NOT_STANDARD ? 0 : version;
}

/* The maker's own events are listed nowhere, so any that fits the register passes. */
static bool aarch64_pmu_has_event(uint32_t code)
{
    uint32_t version = aarch64_pmu_version();
    uint64_t listed;

    if (version == 0) {
        return false;
    }
    if (code > (version >= AARCH64_PMUV3P1 ? 0xFFFFU : 0x3FFU)) {
        return false;
    }
    if ((code & ~AARCH64_LATER_COMMON_EVENTS) >= AARCH64_COMMON_EVENTS) {
        return true;
    }
    if ((code & 32) == 0) {
        AARCH64_READ(pmceid0_el0, listed);
    } else {
        AARCH64_READ(pmceid1_el0, listed);
    }
    return (listed >> (code % 32 + (code >= AARCH64_LATER_COMMON_EVENTS ? 32 : 0))) & 1U;
}

/* The divider exists only for the sake of AArch32. */
static bool aarch64_pmu_has_divider(void)
{
    uint64_t features;
    AARCH64_READ(id_aa64pfr0_el1, features);
    return (features & 0xFU) == 2;
}

static void aarch64_pmu_select(uint32_t counter)
{
    AARCH64_WRITE(pmselr_el0, counter);
    AARCH64_SYNCHRONISE();
}

/*
 * In Secure state the event counters may be forbidden to count, and then read zero with no other
 * sign. This is first asked before any of them is in use.
 */
static bool aarch64_pmu_events_count(void)
{
    if (!aarch64_pmu_has_counted) {
        uintptr_t saved = bareperf_arch_irq_save();
        bareperf_arch_pmu_program(0, AARCH64_EVENT_SOFTWARE_INCREMENT, 0);
        uint32_t before = bareperf_arch_pmu_arm(0, 2);
        bareperf_arch_pmu_start(1);
        AARCH64_WRITE(pmswinc_el0, 1);
        AARCH64_SYNCHRONISE();
        bareperf_arch_pmu_stop(1);
        aarch64_pmu_has_counted = bareperf_arch_pmu_read(0) != before;
        bareperf_arch_irq_restore(saved);
    }
    return aarch64_pmu_has_counted;
}

uint32_t bareperf_arch_pmu_code(uint32_t id)
{
    static const uint8_t codes[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = AARCH64_EVENT_CYCLES,
        [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_DCACHE_REFERENCES] = 0x04,
        [PERF_COUNT_HW_DCACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_ICACHE_REFERENCES] = 0x14,
        [PERF_COUNT_HW_ICACHE_MISSES] = 0x01,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = AARCH64_EVENT_PC_WRITES,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
    };

    /* Early cores have only the ARMv7 event, and some later ones only its successor. */
    if (id == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && aarch64_pmu_has_event(AARCH64_EVENT_BRANCHES)) {
        return AARCH64_EVENT_BRANCHES;
    }
    return codes[id];
}

uint32_t bareperf_arch_pmu_pick(uint32_t code, uint32_t needs, uint32_t taken)
{
    uint64_t control;

    if (!aarch64_pmu_has_event(code)) {
        return BAREPERF_PMU_NONE;
    }
    if (code == AARCH64_EVENT_CYCLES) {
        bool free = !(taken >> AARCH64_CYCLE_COUNTER);
        if (needs & BAREPERF_PMU_DIVIDED) {
            return free && aarch64_pmu_has_divider() ? AARCH64_CYCLE_COUNTER : BAREPERF_PMU_NONE;
        }
        if (free) {
            return AARCH64_CYCLE_COUNTER;
        }
    }
    AARCH64_READ(pmcr_el0, control);
    for (uint32_t counter = 0; counter < ((control >> 11) & 0x1FU); counter++) {
        if (!((taken >> counter) & 1U)) {
            return aarch64_pmu_events_count() ? counter : BAREPERF_PMU_NONE;
        }
    }
    return BAREPERF_PMU_NONE;
}

void bareperf_arch_pmu_program(uint32_t counter, uint32_t code, uint32_t needs)
{
    uint64_t level, control;

    AARCH64_READ(currentel, level);
    uint32_t filter = level >> 2 == 2 ? AARCH64_FILTER_COUNT_EL2 : 0;

    AARCH64_READ(pmcr_el0, control);
    if (counter == AARCH64_CYCLE_COUNTER) {
        control &= ~(uint64_t)(AARCH64_PMCR_DIVIDE | AARCH64_PMCR_LONG_CYCLES);
        control |= needs & BAREPERF_PMU_DIVIDED ? AARCH64_PMCR_DIVIDE : 0;
        AARCH64_WRITE(pmccfiltr_el0, filter);
    } else {
        aarch64_pmu_select(counter);
        AARCH64_WRITE(pmxevtyper_el0, filter | code);
    }
    AARCH64_WRITE(pmcr_el0, control | AARCH64_PMCR_ENABLE);
    AARCH64_WRITE(pmovsclr_el0, 1U << counter);
    AARCH64_WRITE(pmintenset_el1, 1U << counter);
}

/* With the upper half all ones, a counter overflows on time whether it has 32 bits or 64. */
uint32_t bareperf_arch_pmu_arm(uint32_t counter, uint32_t events)
{
    uint64_t value = 0 - (uint64_t)events;

    if (counter == AARCH64_CYCLE_COUNTER) {
        AARCH64_WRITE(pmccntr_el0, value);
    } else {
        aarch64_pmu_select(counter);
        AARCH64_WRITE(pmxevcntr_el0, value);
    }
    return (uint32_t)value;
}

uint32_t bareperf_arch_pmu_read(uint32_t counter)
{
    uint64_t value;

    if (counter == AARCH64_CYCLE_COUNTER) {
        AARCH64_READ(pmccntr_el0, value);
    } else {
        aarch64_pmu_select(counter);
        AARCH64_READ(pmxevcntr_el0, value);
    }
    return (uint32_t)value;
}

void bareperf_arch_pmu_start(uint32_t counters)
{
    AARCH64_SYNCHRONISE();
    AARCH64_WRITE(pmcntenset_el0, counters);
    AARCH64_SYNCHRONISE();
}

void bareperf_arch_pmu_stop(uint32_t counters)
{
    AARCH64_WRITE(pmcntenclr_el0, counters);
    AARCH64_SYNCHRONISE();
    AARCH64_WRITE(pmovsclr_el0, counters);
    AARCH64_SYNCHRONISE();
}

#endif
