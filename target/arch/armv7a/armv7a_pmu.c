/* The ARMv7 performance monitors: a cycle counter, number 31, and PMCR.N event counters. */
#include "armv7a_registers.h"
#include "core/arch.h"

#if BAREPERF_HW_PMU

#define ARMV7A_CYCLE_COUNTER 31U
/* LiteOS-A's name for the cycle counter. No event has this code. */
#define ARMV7A_CODE_CYCLES 0xFFU
#define ARMV7A_CODE_SOFTWARE_INCREMENT 0x00U
#define ARMV7A_CODE_BRANCHES 0x21U

#define ARMV7A_PMCR_ENABLE 0x1U
#define ARMV7A_PMCR_DIVIDE 0x8U
#define ARMV7A_PMCR_COUNTERS(pmcr) ((pmcr) >> 11 & 31U)

/* MIDR's maker and part number. */
#define ARMV7A_CORTEX_A(part) (0x41000000U | (part) << 4)
#define ARMV7A_PART_MASK 0xFF00FFF0U

#define ARMV7A_PMUV2 2U
#define ARMV7A_PMUV3 3U
#define ARMV7A_PMU_NOT_STANDARD 0xFU
#define ARMV7A_COMMON_EVENTS 0x40U
#define ARMV7A_PMUV1_EVENTS 0x0007FFFFU

/* The ARMv7 cores whose PMCEID0 is missing or traps under QEMU, or that have a stand-in. */
static const struct armv7a_core {
    uint32_t part;
    uint32_t events; /* as in PMCEID0; 0 to read that */
    uint8_t lacked, stand_in;
} armv7a_cores[] = {
    {ARMV7A_CORTEX_A(0xC07), 0x3FFFFFFFU, 0, 0},       /* A7 */
    {ARMV7A_CORTEX_A(0xC08), 0x0007FFFFU, 0x14, 0x50}, /* A8 */
    {ARMV7A_CORTEX_A(0xC09), 0x0007BEFFU, 0x08, 0x68}, /* A9: instructions renamed */
    {ARMV7A_CORTEX_A(0xC0D), 0, 0x0C, 0x76},           /* A12: speculative branches */
    {ARMV7A_CORTEX_A(0xC0E), 0, 0x0C, 0x76},           /* A17 */
    {ARMV7A_CORTEX_A(0xC0F), 0x3FFF0F3FU, 0x0C, 0x76}, /* A15 */
    {0},
};

/* The last entry stands for any other. */
static const struct armv7a_core *armv7a_this_core(void)
{
    uint32_t part = ARMV7A_READ_ID(ARMV7A_MIDR) & ARMV7A_PART_MASK;
    const struct armv7a_core *core = armv7a_cores;

    while (core->part != 0 && core->part != part) {
        core++;
    }
    return core;
}

/* An event that the core lacks would count zero. The maker's own are listed nowhere, and pass. */
static bool armv7a_has_event(uint32_t code)
{
    uint32_t version = ARMV7A_READ_ID(ARMV7A_ID_DFR0) >> 24 & 0xFU;
    uint32_t listed = armv7a_this_core()->events;

    if (code >= ARMV7A_COMMON_EVENTS) {
        return code < ARMV7A_CODE_CYCLES;
    }
    version = version == ARMV7A_PMU_NOT_STANDARD ? 0 : version;
    if (code >= 32) {
        listed = version >= ARMV7A_PMUV3 ? ARMV7A_READ(ARMV7A_PMCEID1) : 0;
    } else if (listed == 0) {
        listed = version >= ARMV7A_PMUV2 ? ARMV7A_READ(ARMV7A_PMCEID0) : ARMV7A_PMUV1_EVENTS;
    }
    return (listed >> code % 32 & 1) != 0;
}

uint32_t bareperf_arch_pmu_code(uint32_t id)
{
    static const uint8_t codes[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = ARMV7A_CODE_CYCLES, [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_DCACHE_REFERENCES] = 0x04,        [PERF_COUNT_HW_DCACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_ICACHE_REFERENCES] = 0x14,        [PERF_COUNT_HW_ICACHE_MISSES] = 0x01,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x0C,      [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
    };
    const struct armv7a_core *core = armv7a_this_core();

    /* Some ARMv8 cores have only the successor of ARMv7's event. */
    if (id == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !armv7a_has_event(codes[id]) &&
        armv7a_has_event(ARMV7A_CODE_BRANCHES)) {
        return ARMV7A_CODE_BRANCHES;
    }
    return codes[id] == core->lacked ? core->stand_in : codes[id];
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
    if (counters == 0 || !armv7a_has_event(code) || !armv7a_events_count()) {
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
