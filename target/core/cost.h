/* Times the taking of samples, so that a report can say how much the profiler disturbed. */
#ifndef BAREPERF_CORE_COST_H
#define BAREPERF_CORE_COST_H

#include "core/state.h"

/* The classic format has nowhere to put it. */
#define BAREPERF_KNOWS_COST (BAREPERF_ACCOUNTS && !BAREPERF_CLASSIC_FORMAT)

BAREPERF_INLINE uint32_t bareperf_cost_begin(void)
{
    return BAREPERF_KNOWS_COST ? (uint32_t)bareperf_port_time() : 0;
}

BAREPERF_INLINE void bareperf_cost_end(struct bareperf_cpu *cpu, uint32_t begun)
{
    if (BAREPERF_KNOWS_COST) {
        uint32_t mask = (uint32_t)(UINT64_MAX >> (64 - BAREPERF_CLOCK_BITS));
        uint32_t spent = ((uint32_t)bareperf_port_time() - begun) & mask;
        cpu->cost.spent += spent;
        if (spent > cpu->cost.longest) {
            cpu->cost.longest = spent;
        }
    }
}

#endif
