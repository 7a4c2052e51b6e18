/* What the sources share. */
#include "pmu/source.h"

#define SOURCE_TRIAL_PERIOD 1000U

bool bareperf_supports(uint32_t type, uint32_t id)
{
    const struct bareperf_source *source = bareperf_source_of(type);
    struct bareperf_event trial;

    if (bareperf_status() == PERF_UNINIT) {
        if (bareperf_begin_change() != LOS_OK) {
            return false;
        }
        bareperf_release(&bareperf_state.status, PERF_STOPPED);
    }
    trial.type = (uint8_t)type;
    trial.sampled = false;
    trial.divided = false;
    trial.id = id;
    trial.period = SOURCE_TRIAL_PERIOD;
    return source != NULL && source->accept(&trial, 0);
}

#if BAREPERF_EXTRAS
uint32_t bareperf_next_period(struct bareperf_cpu *cpu, uint32_t mean)
{
    const uint32_t one_percent = 42949673; /* of 2^32 */

    if (bareperf_state.jitter == 0 || mean > INT32_MAX) {
        return mean;
    }
    /* The top bits of this generator are good, and only they matter. Each core has its own series.
     */
    uint32_t step = 1013904223U + 2 * (uint32_t)(cpu - bareperf_cpus);
    cpu->random = cpu->random * 1664525U + step;
    uint32_t fraction = bareperf_state.jitter * one_percent;
    uint32_t spread = (uint32_t)((uint64_t)mean * fraction >> 32);
    return mean - spread + (uint32_t)((uint64_t)cpu->random * (2 * spread + 1) >> 32);
}
#endif
