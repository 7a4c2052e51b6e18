/* perf c2c's counting rules for hardware samples. docs/c2c.md names their quirks. */
#ifndef BAREPERF_C2C_COUNTERS_H
#define BAREPERF_C2C_COUNTERS_H

#include "base/memory.h"

enum counter {
    COUNTER_RECORDS,
    COUNTER_LOCKED,
    COUNTER_BLOCKED_DATA,
    COUNTER_BLOCKED_ADDRESS,
    COUNTER_LOADS,
    COUNTER_LOAD_NO_ADDRESS,
    COUNTER_LOAD_UNCACHED,
    COUNTER_LOAD_IO,
    COUNTER_LOAD_MISS,
    COUNTER_FB_HIT,
    COUNTER_L1_HIT,
    COUNTER_L2_HIT,
    COUNTER_LCL_HIT,
    COUNTER_LCL_HITM,
    COUNTER_RMT_HIT,
    COUNTER_RMT_HITM,
    COUNTER_LCL_PEER,
    COUNTER_RMT_PEER,
    COUNTER_LCL_DRAM,
    COUNTER_RMT_DRAM,
    COUNTER_MESI_EXCLUSIVE,
    COUNTER_MESI_SHARED,
    COUNTER_STORES,
    COUNTER_STORE_NO_ADDRESS,
    COUNTER_STORE_UNCACHED,
    COUNTER_STORE_L1_HIT,
    COUNTER_STORE_L1_MISS,
    COUNTER_STORE_NO_LEVEL,
    COUNTER_UNMAPPED,
    COUNTER_UNPARSABLE,
    COUNTER_COUNT,
};

/* Bit n: a sample adds one to counter n. */
typedef uint32_t counter_set;

#define COUNTER_BIT(name) ((counter_set)1 << COUNTER_##name)
#define HITM_COUNTERS (COUNTER_BIT(LCL_HITM) | COUNTER_BIT(RMT_HITM))
#define PEER_COUNTERS (COUNTER_BIT(LCL_PEER) | COUNTER_BIT(RMT_PEER))
/* Loads that another core's cache served. One of them makes a line shared. */
#define TRANSFER_COUNTERS (HITM_COUNTERS | PEER_COUNTERS)
#define LLC_HIT_COUNTERS (COUNTER_BIT(LCL_HIT) | COUNTER_BIT(LCL_HITM))
#define LLC_MISS_COUNTERS                                                                          \
    (COUNTER_BIT(LCL_DRAM) | COUNTER_BIT(RMT_DRAM) | COUNTER_BIT(RMT_HIT) | COUNTER_BIT(RMT_HITM))
/* What the tables call a line's loads and records. They need not match the samples. */
#define TABLE_LOAD_COUNTERS                                                                        \
    (LLC_MISS_COUNTERS | LLC_HIT_COUNTERS | COUNTER_BIT(FB_HIT) | COUNTER_BIT(L1_HIT) |            \
     COUNTER_BIT(L2_HIT))
#define TABLE_RECORD_COUNTERS                                                                      \
    (TABLE_LOAD_COUNTERS | COUNTER_BIT(STORE_L1_HIT) | COUNTER_BIT(STORE_L1_MISS) |                \
     COUNTER_BIT(STORE_NO_LEVEL))

struct memory_counts {
    uint64_t of[COUNTER_COUNT];
};

/* `is_mapped`: both the code and the data lie in known maps. */
counter_set counters_of_sample(uint64_t data_source, uint64_t address, bool is_mapped);
/* As in the JSON. */
const char *counter_name(enum counter counter);

static inline void memory_counts_add(struct memory_counts *counts, counter_set set)
{
    for (; set; set &= set - 1)
        counts->of[__builtin_ctz(set)]++;
}

static inline uint64_t memory_counts_sum(const struct memory_counts *counts, counter_set set)
{
    uint64_t sum = 0;
    for (; set; set &= set - 1)
        sum += counts->of[__builtin_ctz(set)];
    return sum;
}

void memory_counts_merge(struct memory_counts *counts, const struct memory_counts *more);

#endif
