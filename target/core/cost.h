/* Times the taking of samples, so that a report can say how much the profiler disturbed. */
#ifndef BAREPERF_CORE_COST_H
#define BAREPERF_CORE_COST_H

#include "core/clock.h"
#include "core/state.h"

/* The classic format has nowhere to put it. */
#define BAREPERF_KNOWS_COST (BAREPERF_ACCOUNTS && !BAREPERF_CLASSIC_FORMAT)

/* Tells the timeline that the time since then was the profiler's. With BAREPERF_HAS_TIMELINE. */
void bareperf_timeline_add_cost(uint32_t begun);

BAREPERF_INLINE uint32_t bareperf_cost_begin(void)
{
    return BAREPERF_KNOWS_COST || bareperf_has_timeline() ? (uint32_t)bareperf_port_time() : 0;
}

BAREPERF_INLINE void bareperf_cost_end(struct bareperf_cpu *cpu, uint32_t begun)
{
    if (BAREPERF_HAS_TIMELINE && cpu->has_timeline) {
        bareperf_timeline_add_cost(begun);
    }
    if (BAREPERF_KNOWS_COST) {
        uint32_t spent = bareperf_ticks_between(begun, (uint32_t)bareperf_port_time());
        cpu->cost.spent += spent;
        if (spent > cpu->cost.longest) {
            cpu->cost.longest = spent;
        }
    }
}

#endif
