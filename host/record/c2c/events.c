#include "record/c2c/events.h"

#include "access/probe_events.h"
#include "base/text.h"
#include "record/c2c/spe_samples.h"
#include "record/clock.h"
#include "record/linux/access.h"
#include "record/linux/kernel_files.h"
#include "record/linux/pmu.h"
#include "record/linux/sampling.h"
#include "write/records.h"

#include <inttypes.h>

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_DECODER true
#else
#define HAS_DECODER false
#endif

#define SPE_LIMIT "SPE is recorded only for given tasks, and without call chains"

enum {
    USUAL_LEAST_CYCLES = 30,
    IBS_LEAST_CYCLES = 128,
    /* A sample costs a virtual machine about 12 microseconds. */
    USUAL_CLOCK_PERIOD_NS = 500 * 1000,
    /* Enough to get from inside a lock to the code that takes it. */
    CALLER_STACK_BYTES = 256,
    SPE_PERIOD = 4096,
};

enum technique {
    INTEL_LOADS,
    INTEL_STORES,
    AMD_IBS,
    SPE_LOADS,
    SPE_STORES,
    SPE_BOTH,
    TECHNIQUE_COUNT,
};

/* The names are perf's. */
static const struct {
    const char *name, *meaning;
    const char *pmu_prefix, *needed_file;
    bool is_usual;
} techniques[TECHNIQUE_COUNT] = {
    [INTEL_LOADS] = {"ldlat-loads", "Intel: slow loads", "cpu", "events/mem-loads", true},
    [INTEL_STORES] = {"ldlat-stores", "Intel: stores", "cpu", "events/mem-stores", true},
    [AMD_IBS] = {"mem-ldst", "AMD IBS: loads and stores", "ibs_op", "type", true},
    [SPE_LOADS] = {"spe-load", "Arm SPE: slow loads", "arm_spe_", "type", false},
    [SPE_STORES] = {"spe-store", "Arm SPE: stores", "arm_spe_", "type", false},
    [SPE_BOTH] = {"spe-ldst", "Arm SPE: slow loads and stores", "arm_spe_", "type", true},
};

struct memory_request memory_request_default(void)
{
    struct error *refusal = access_check(ACCESS_KERNEL);
    struct memory_request request = {.least_cycles = USUAL_LEAST_CYCLES,
                                     .may_see_physical_addresses = !refusal,
                                     .pmu_root = PMU_ROOT};
    error_free(refusal);
#ifdef __x86_64__
    request.is_amd_family_19h = __builtin_cpu_is("amdfam19h");
#endif
    return request;
}

static bool has_file(const struct memory_request *request, const char *pmu, const char *name)
{
    char *text = kernel_text("%s/%s/%s", request->pmu_root, pmu, name);
    bool exists = text != NULL;
    free(text);
    return exists;
}

/* A hybrid CPU has one for each kind of core. */
static text_list find_pmus(const struct memory_request *request, enum technique technique,
                           struct arena *texts)
{
    text_list all = {0}, found = {0};
    kernel_entries(&all, texts, "%s", request->pmu_root);
    vec_each(pmu, &all) {
        if (text_starts_with(*pmu, techniques[technique].pmu_prefix) &&
            has_file(request, *pmu, techniques[technique].needed_file))
            vec_push(&found, *pmu);
    }
    vec_free(&all);
    return found;
}

static bool is_present(const struct memory_request *request, enum technique technique)
{
    struct arena texts = {0};
    text_list pmus = find_pmus(request, technique, &texts);
    bool has_pmu = pmus.count > 0;
    vec_free(&pmus);
    arena_free(&texts);
    return has_pmu;
}

void memory_events_list(const struct memory_request *request, struct out *out)
{
    static const char row[] = "%-14s%-13s%s\n";
    for (enum technique technique = 0; technique < TECHNIQUE_COUNT; technique++)
        out_format(out, row, techniques[technique].name,
                   is_present(request, technique) ? "available" : "absent",
                   techniques[technique].meaning);
    out_format(out, row, CLOCK_EVENT_NAME, HAS_DECODER ? "available" : "absent",
               "any x86-64 or AArch64 machine: the clock, with registers");
}

static void write_event(struct out *text, const struct memory_request *request,
                        enum technique technique, const char *pmu)
{
    const char *modes = request->only_user ? "u" : request->only_kernel ? "k" : "";
    uint64_t cycles = request->least_cycles;
    if (technique == INTEL_LOADS && has_file(request, pmu, "events/mem-loads-aux")) {
        /* From Sapphire Rapids on, loads have a data source only in a group with this leader. */
        out_format(text, "{%s/mem-loads-aux/,%s/mem-loads,ldlat=%" PRIu64 "/}:P", pmu, pmu, cycles);
    } else if (technique == INTEL_LOADS) {
        out_format(text, "%s/mem-loads,ldlat=%" PRIu64 "/P", pmu, cycles);
    } else if (technique == INTEL_STORES) {
        out_format(text, "%s/mem-stores/P", pmu);
    } else if (technique == AMD_IBS) {
        /* IBS cannot tell the modes apart, so the kernel must be asked to. */
        bool filters = (*modes || !request->may_see_physical_addresses) &&
                       has_file(request, pmu, "format/swfilt");
        out_format(text, "%s/%s", pmu, filters ? "swfilt=1" : "");
        if (cycles >= IBS_LEAST_CYCLES && has_file(request, pmu, "format/ldlat"))
            out_format(text, "%sldlat=%" PRIu64, filters ? "," : "", cycles);
        out_char(text, '/');
    } else {
        out_format(text, "%s/ts_enable=1,pa_enable=%d,load_filter=%d,store_filter=%d", pmu,
                   request->may_see_physical_addresses, technique != SPE_STORES,
                   technique != SPE_LOADS);
        if (technique != SPE_STORES)
            out_format(text, ",min_latency=%" PRIu64, cycles);
        out_char(text, '/');
    }
    out_text(text, modes);
}

static struct error *add_technique(event_list *events, const struct memory_request *request,
                                   enum technique technique)
{
    struct arena texts = {0};
    text_list pmus = find_pmus(request, technique, &texts);
    struct out text = {0};
    struct error *error = NULL;
    size_t first = events->count;
    for (size_t i = 0; !error && i < pmus.count; i++) {
        text.size = 0;
        write_event(&text, request, technique, pmus.items[i]);
        error = events_parse(events, out_string(&text), request->pmu_root);
    }
    for (size_t i = first; i < events->count; i++) {
        struct linux_event *event = &events->items[i];
        event->attr.mmap_data = true;
        event->attr.sample_type |=
            PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
            (request->may_see_physical_addresses ? PERF_SAMPLE_PHYS_ADDR : 0);
        if (technique < SPE_LOADS)
            continue;
        event->is_uncore = false; /* SPE lists its CPUs in the way that a socket's PMU does */
        event->decode_trace = spe_send_samples;
        event->attr.sample_period = request->period ? request->period : SPE_PERIOD;
    }
    out_abandon(&text);
    vec_free(&pmus);
    arena_free(&texts);
    return error;
}

static struct error *add_named(event_list *events, const struct memory_request *request,
                               const char *name)
{
    for (enum technique technique = 0; technique < TECHNIQUE_COUNT; technique++) {
        if (!text_equals(name, techniques[technique].name))
            continue;
        if (!is_present(request, technique))
            return error_new(
                "this machine cannot sample %s (%s); see 'bareperf c2c record -e list'", name,
                techniques[technique].meaning);
        if (technique >= SPE_LOADS && request->rules_out_spe)
            return error_usage(SPE_LIMIT);
        return add_technique(events, request, technique);
    }
    if (text_equals(name, CLOCK_EVENT_NAME))
        return error_usage("the clock cannot be sampled together with other events");
    return error_usage("unknown event '%s'; see 'bareperf c2c record -e list'", name);
}

static const char *reason_against_hardware(const struct memory_request *request)
{
    if (request->is_amd_family_19h && is_present(request, AMD_IBS) &&
        !has_file(request, "ibs_op", "caps/zen4_ibs_extensions"))
        return "IBS on Zen 3 does not report transfers between caches";
    return request->rules_out_spe && is_present(request, SPE_BOTH) ? SPE_LIMIT : NULL;
}

struct error *memory_events_add(event_list *events, const struct memory_request *request,
                                const char **why_not)
{
    vec_each(name, &request->names)
        TRY(add_named(events, request, *name));
    *why_not = request->names.count ? NULL : reason_against_hardware(request);
    if (request->names.count || *why_not)
        return NULL;
    for (enum technique technique = 0; technique < TECHNIQUE_COUNT; technique++) {
        if (techniques[technique].is_usual)
            TRY(add_technique(events, request, technique));
    }
    *why_not = events->count ? NULL : "this machine has no memory-sampling hardware";
    return NULL;
}

struct error *clock_events_add(event_list *events, const struct measure_options *options)
{
    if (!HAS_DECODER)
        return error_new(
            "without memory-sampling hardware, only x86-64 and AArch64 can be recorded");
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = options->period      ? options->period
                         : options->frequency ? MAX(NS_PER_SECOND / options->frequency, 1)
                                              : USUAL_CLOCK_PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER,
        .sample_regs_user = UNWIND_REGISTERS,
        .exclude_kernel = true,
        .exclude_hv = true,
        .mmap_data = true,
    };
    if (!options->call_graph) {
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = CALLER_STACK_BYTES;
    }
    struct linux_event *clock = events_add(events, "cpu-clock:u", &attr);
    clock->has_modes = clock->staggers_period = true;

    attr = dummy_attr();
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = UNWIND_REGISTERS;
    events_add(events, BREAKPOINT_EVENT, &attr)->is_injected = true;
    events_add(events, WATCHPOINT_EVENT, &attr)->is_injected = true;
    attr.sample_type = PERF_SAMPLE_ADDR;
    attr.sample_regs_user = 0;
    events_add(events, THREAD_POINTER_EVENT, &attr)->is_injected = true;
    return NULL;
}
