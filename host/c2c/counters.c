#include "c2c/counters.h"

#include <linux/perf_event.h>

#define SOURCE_HAS(source, field, value) (((source)&PERF_MEM_S(field, value)) != 0)
#define COUNT_IF(condition, name) ((condition) ? COUNTER_BIT(name) : 0)

/* Some CPUs flag a remote access without saying which level served it. */
static bool is_far(uint64_t source)
{
    return SOURCE_HAS(source, REMOTE, REMOTE) && !(source >> PERF_MEM_HOPS_SHIFT & 7);
}

static counter_set count_load_hit(uint64_t source)
{
    bool in_l2 = SOURCE_HAS(source, LVL, L2), in_l3 = SOURCE_HAS(source, LVL, L3);
    bool is_modified = SOURCE_HAS(source, SNOOP, HITM), is_shared = SOURCE_HAS(source, SNOOP, HIT);
    bool in_local_ram = SOURCE_HAS(source, LVL, LOC_RAM);
    bool in_remote_ram =
        SOURCE_HAS(source, LVL, REM_RAM1) || SOURCE_HAS(source, LVL, REM_RAM2) || is_far(source);
    bool in_ram = in_local_ram || in_remote_ram;
    return COUNT_IF(SOURCE_HAS(source, LVL, UNC), LOAD_UNCACHED) |
           COUNT_IF(SOURCE_HAS(source, LVL, IO), LOAD_IO) |
           COUNT_IF(SOURCE_HAS(source, LVL, LFB), FB_HIT) |
           COUNT_IF(SOURCE_HAS(source, LVL, L1), L1_HIT) | COUNT_IF(in_l2, L2_HIT) |
           COUNT_IF(in_l3 && is_modified, LCL_HITM) | COUNT_IF(in_l3 && !is_modified, LCL_HIT) |
           COUNT_IF((in_l2 || in_l3) && SOURCE_HAS(source, SNOOPX, PEER), LCL_PEER) |
           COUNT_IF(in_local_ram, LCL_DRAM) | COUNT_IF(in_remote_ram, RMT_DRAM) |
           COUNT_IF(in_ram && is_shared, MESI_SHARED) |
           COUNT_IF(in_ram && !is_shared, MESI_EXCLUSIVE);
}

static counter_set count_remote_cache(uint64_t source)
{
    if (!SOURCE_HAS(source, LVL, REM_CCE1) && !SOURCE_HAS(source, LVL, REM_CCE2) && !is_far(source))
        return 0;
    if (SOURCE_HAS(source, SNOOP, HIT))
        return COUNTER_BIT(RMT_HIT);
    if (SOURCE_HAS(source, SNOOP, HITM))
        return COUNTER_BIT(RMT_HITM);
    return SOURCE_HAS(source, SNOOPX, PEER) ? COUNTER_BIT(RMT_HIT) | COUNTER_BIT(RMT_PEER) : 0;
}

static counter_set count_load(uint64_t source)
{
    return (SOURCE_HAS(source, LVL, HIT) ? count_load_hit(source) : 0) |
           count_remote_cache(source) | COUNT_IF(SOURCE_HAS(source, LVL, MISS), LOAD_MISS);
}

static counter_set count_store(uint64_t source)
{
    bool is_hit = SOURCE_HAS(source, LVL, HIT), in_l1 = SOURCE_HAS(source, LVL, L1);
    return COUNT_IF(is_hit && SOURCE_HAS(source, LVL, UNC), STORE_UNCACHED) |
           COUNT_IF(is_hit && in_l1, STORE_L1_HIT) |
           COUNT_IF(SOURCE_HAS(source, LVL, MISS) && in_l1, STORE_L1_MISS) |
           COUNT_IF(SOURCE_HAS(source, LVL, NA), STORE_NO_LEVEL);
}

counter_set counters_of_sample(uint64_t data_source, uint64_t address, bool is_mapped)
{
    counter_set set = COUNTER_BIT(RECORDS) |
                      COUNT_IF(SOURCE_HAS(data_source, LOCK, LOCKED), LOCKED) |
                      COUNT_IF(SOURCE_HAS(data_source, BLK, DATA), BLOCKED_DATA) |
                      COUNT_IF(SOURCE_HAS(data_source, BLK, ADDR), BLOCKED_ADDRESS);
    counter_set unmapped = COUNT_IF(!is_mapped, UNMAPPED);
    if (SOURCE_HAS(data_source, OP, LOAD))
        return set | COUNTER_BIT(LOADS) |
               (address ? count_load(data_source) | unmapped : COUNTER_BIT(LOAD_NO_ADDRESS));
    if (SOURCE_HAS(data_source, OP, STORE))
        return set | COUNTER_BIT(STORES) |
               (address ? count_store(data_source) | unmapped : COUNTER_BIT(STORE_NO_ADDRESS));
    return set | COUNTER_BIT(UNPARSABLE);
}

const char *counter_name(enum counter counter)
{
    static const char *const names[COUNTER_COUNT] = {
        [COUNTER_RECORDS] = "records",
        [COUNTER_LOCKED] = "locked",
        [COUNTER_BLOCKED_DATA] = "blocked_data",
        [COUNTER_BLOCKED_ADDRESS] = "blocked_address",
        [COUNTER_LOADS] = "loads",
        [COUNTER_LOAD_NO_ADDRESS] = "load_no_address",
        [COUNTER_LOAD_UNCACHED] = "load_uncached",
        [COUNTER_LOAD_IO] = "load_io",
        [COUNTER_LOAD_MISS] = "load_miss",
        [COUNTER_FB_HIT] = "fb_hit",
        [COUNTER_L1_HIT] = "l1_hit",
        [COUNTER_L2_HIT] = "l2_hit",
        [COUNTER_LCL_HIT] = "lcl_hit",
        [COUNTER_LCL_HITM] = "lcl_hitm",
        [COUNTER_RMT_HIT] = "rmt_hit",
        [COUNTER_RMT_HITM] = "rmt_hitm",
        [COUNTER_LCL_PEER] = "lcl_peer",
        [COUNTER_RMT_PEER] = "rmt_peer",
        [COUNTER_LCL_DRAM] = "lcl_dram",
        [COUNTER_RMT_DRAM] = "rmt_dram",
        [COUNTER_MESI_EXCLUSIVE] = "mesi_exclusive",
        [COUNTER_MESI_SHARED] = "mesi_shared",
        [COUNTER_STORES] = "stores",
        [COUNTER_STORE_NO_ADDRESS] = "store_no_address",
        [COUNTER_STORE_UNCACHED] = "store_uncached",
        [COUNTER_STORE_L1_HIT] = "store_l1_hit",
        [COUNTER_STORE_L1_MISS] = "store_l1_miss",
        [COUNTER_STORE_NO_LEVEL] = "store_no_level",
        [COUNTER_UNMAPPED] = "unmapped",
        [COUNTER_UNPARSABLE] = "unparsable",
    };
    return names[counter];
}

void memory_counts_merge(struct memory_counts *counts, const struct memory_counts *more)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts->of[i] += more->of[i];
}
