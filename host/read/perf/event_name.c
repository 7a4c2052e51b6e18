#include "read/perf/event_name.h"

#include <inttypes.h>

static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

static bool write_cache_name(struct out *name, uint64_t config)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const accesses[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint64_t cache = config & 0xff;
    uint64_t operation = config >> 8 & 0xff;
    uint64_t result = config >> 16;
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(accesses) || result > 1)
        return false;
    out_format(name, "%s-%s", caches[cache], accesses[operation][result]);
    return true;
}

/* Writes the name of a hardware, software or cache event, or returns false. */
static bool write_generic_name(struct out *name, uint32_t type, uint64_t config)
{
    uint32_t number = (uint32_t)config; /* on a hybrid CPU, the upper half picks the PMU */
    if (type == PERF_TYPE_HARDWARE && number < COUNT_OF(hardware_names))
        out_text(name, hardware_names[number]);
    else if (type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software_names))
        out_text(name, software_names[config]);
    else
        return type == PERF_TYPE_HW_CACHE && write_cache_name(name, number);
    return true;
}

void perf_write_event_name(struct out *name, const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_RAW)
        out_format(name, "r%" PRIx64, (uint64_t)attr->config);
    else if (!write_generic_name(name, attr->type, attr->config))
        out_format(name, "type=%u/config=0x%" PRIx64 "/", attr->type, (uint64_t)attr->config);
    perf_write_event_modifiers(name, attr);
}

void perf_write_event_modifiers(struct out *name, const struct perf_event_attr *attr)
{
    bool is_one_mode = attr->exclude_kernel != attr->exclude_user;
    out_repeat(name, ':', is_one_mode || attr->precise_ip);
    out_repeat(name, attr->exclude_kernel ? 'u' : 'k', is_one_mode);
    out_repeat(name, 'p', attr->precise_ip);
}
