/* Each core's performance monitors, as chapter C12 of the ARMv7-A manual describes them. */
#ifndef TESTS_TARGET_PMU_MODEL_H
#define TESTS_TARGET_PMU_MODEL_H

#include "machine.h"

#define CYCLE_COUNTER 31
#define EVENT_INSTRUCTIONS 0x08
#define EVENT_CYCLES 0x11 /* drives the cycle counter too */
#define PMCR_ENABLE 0x1U
#define PMCR_DIVIDE 0x8U

struct pmu {
    uint32_t control, selected, selecting;
    uint32_t enabled, interrupts, overflows;
    uint32_t types[32], counts[32];
    uint32_t divider;
};

struct pmu_model {
    uint32_t midr, version; /* the latter is ID_DFR0.PerfMon */
    uint64_t events;        /* PMCEID1 and PMCEID0; with 0, reading them traps */
    uint32_t counters;      /* PMCR.N */
    bool prohibited;        /* event counters do not count, as in Secure state without SPNIDEN */
    uint32_t skid;          /* events from an overflow to its interrupt */
    struct pmu cores[BAREPERF_CPUS];
};

extern struct pmu_model pmu_model;

/* Makes events happen on this core, with an interrupt in that code at each overflow. */
void pmu_run(uint32_t code, uint64_t events, const struct bareperf_regs *regs);

/* The same in a function with no callers. */
void pmu_count(uint32_t code, uint64_t events);

#endif
