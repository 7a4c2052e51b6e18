/*
 * The DWT unit's cycle counter, as counter 0. It has no overflow interrupt, so it cannot sample.
 * It is never stopped or written, since kernels and debuggers keep time by it.
 */
#include "core/arch.h"

#if BAREPERF_HW_PMU

#define CORTEX_M_DEMCR 0xE000EDFCU
#define CORTEX_M_DEMCR_TRCENA (1U << 24)
#define CORTEX_M_DWT_CTRL 0xE0001000U
#define CORTEX_M_DWT_CTRL_CYCCNTENA 1U
#define CORTEX_M_DWT_CTRL_NOCYCCNT (1U << 25)
#define CORTEX_M_DWT_CYCCNT 0xE0001004U
#define CORTEX_M_DWT_LAR 0xE0001FB0U
#define CORTEX_M_DWT_UNLOCK 0xC5ACCE55U

#define CORTEX_M_CYCLES 0x11U /* Arm's event number, so that it works as a raw code too */

/* Returns whether the counter runs. It may be absent, locked by the chip, or not emulated. */
static bool cortex_m_enable_cycles(void)
{
    /* ARMv6-M and ARMv8-M Baseline have none, and may fault on these addresses. */
    if (__ARM_ARCH_ISA_THUMB < 2) {
        return false;
    }
    CORTEX_M_WRITE(CORTEX_M_DEMCR, CORTEX_M_READ(CORTEX_M_DEMCR) | CORTEX_M_DEMCR_TRCENA);
    CORTEX_M_WRITE(CORTEX_M_DWT_LAR, CORTEX_M_DWT_UNLOCK); /* the Cortex-M7 starts locked */

    uint32_t control = CORTEX_M_READ(CORTEX_M_DWT_CTRL);
    if (control & CORTEX_M_DWT_CTRL_NOCYCCNT) {
        return false;
    }
    CORTEX_M_WRITE(CORTEX_M_DWT_CTRL, control | CORTEX_M_DWT_CTRL_CYCCNTENA);

    uint32_t first = CORTEX_M_READ(CORTEX_M_DWT_CYCCNT);
    for (unsigned tries = 0; tries < 4; tries++) {
        if (CORTEX_M_READ(CORTEX_M_DWT_CYCCNT) != first) {
            return true;
        }
    }
    return false;
}

uint32_t bareperf_arch_pmu_code(uint32_t id)
{
    return id == PERF_COUNT_HW_CPU_CYCLES ? CORTEX_M_CYCLES : BAREPERF_PMU_NONE;
}

uint32_t bareperf_arch_pmu_pick(uint32_t code, uint32_t needs, uint32_t taken)
{
    bool able = code == CORTEX_M_CYCLES && needs == 0 && taken == 0 && cortex_m_enable_cycles();
    return able ? 0 : BAREPERF_PMU_NONE;
}

void bareperf_arch_pmu_program(uint32_t counter, uint32_t code, uint32_t needs)
{
    (void)counter;
    (void)code;
    (void)needs;
    (void)cortex_m_enable_cycles(); /* a debugger that detached may have turned it off */
}

uint32_t bareperf_arch_pmu_arm(uint32_t counter, uint32_t events)
{
    (void)events;
    return bareperf_arch_pmu_read(counter);
}

uint32_t bareperf_arch_pmu_read(uint32_t counter)
{
    (void)counter;
    return CORTEX_M_READ(CORTEX_M_DWT_CYCCNT);
}

void bareperf_arch_pmu_start(uint32_t counters)
{
    (void)counters;
}

void bareperf_arch_pmu_stop(uint32_t counters)
{
    (void)counters;
}

#endif
