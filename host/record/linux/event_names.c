#include "record/linux/event_names.h"

#include "record/linux/allocator_probe.h"
#include "record/linux/kernel_files.h"
#include "record/linux/tracefs.h"

#include <ctype.h>
#include <linux/futex.h>

static struct error *count_microseconds(struct linux_event *event)
{
    event->divisor = 1000;
    event->unit = mem_string("us");
    return NULL;
}

static struct error *count_nanoseconds(struct linux_event *event)
{
    event->unit = mem_string("ns");
    return NULL;
}

static struct error *use_tracepoint(struct linux_event *event, const char *tracepoint,
                                    const char **root)
{
    uint64_t id;
    TRY(tracefs_root(root));
    TRY(tracefs_id(*root, tracepoint, &id));
    event->attr.config = id;
    event->tracepoint = mem_string(tracepoint);
    return NULL;
}

/* On x86, timer and inter-processor interrupts bypass the handlers, and have tracepoints apart. */
static struct error *watch_interrupts(struct linux_event *event)
{
    const char *root;
    TRY(use_tracepoint(event, "irq/irq_handler_entry", &root));
    vec_push(&event->parts, (struct event_part){PERF_TYPE_TRACEPOINT, event->attr.config, {0}});

    struct arena texts = {0};
    text_list vectors = {0};
    tracefs_match(root, "irq_vectors", "*_entry", &vectors, &texts);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < vectors.count; i++) {
        struct event_part *part = vec_add(&event->parts);
        part->type = PERF_TYPE_TRACEPOINT;
        error = tracefs_id(root, vectors.items[i], &part->config);
    }
    vec_free(&vectors);
    arena_free(&texts);
    return error;
}

static struct error *watch_futex_waits(struct linux_event *event)
{
    static const int waits[] = {FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_LOCK_PI, FUTEX_LOCK_PI2,
                                FUTEX_WAIT_REQUEUE_PI};
    static const int options[] = {0, FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME,
                                  FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME};
    const char *root;
    TRY(use_tracepoint(event, "syscalls/sys_enter_futex", &root));
    /* The kernel's filters cannot mask a field before they compare it. */
    for (size_t i = 0; i < COUNT_OF(waits) * COUNT_OF(options); i++) {
        int operation = waits[i / COUNT_OF(options)] | options[i % COUNT_OF(options)];
        char *longer = i ? mem_format("%s || op == %d", event->filter, operation)
                         : mem_format("op == %d", operation);
        free(event->filter);
        event->filter = longer;
    }
    return NULL;
}

static struct error *watch_allocator(struct linux_event *event)
{
    const char *root;
    event->is_allocator = true;
    TRY(tracefs_root(&root));
    return allocator_probe_check(root);
}

#define HARDWARE(id) FAMILY_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define TIMED(id) FAMILY_TIMED, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define SOFTWARE(id) FAMILY_SOFTWARE, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define TRACED FAMILY_SOFTWARE, PERF_TYPE_TRACEPOINT, 0
#define CACHE(family, cache, operation, result)                                                    \
    family, PERF_TYPE_HW_CACHE,                                                                    \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                    \
            PERF_COUNT_HW_CACHE_RESULT_##result << 16

// clang-format off
#define CACHE_PAIR(cache, operation, accesses, misses)                                             \
    {{accesses}, CACHE(FAMILY_CACHE, cache, operation, ACCESS), ROLE_NONE, NULL},                  \
    {{misses}, CACHE(FAMILY_CACHE, cache, operation, MISS), ROLE_NONE, NULL}
#define LOADS(cache, name) CACHE_PAIR(cache, READ, name "-loads", name "-load-misses")
#define STORES(cache, name) CACHE_PAIR(cache, WRITE, name "-stores", name "-store-misses")
#define PREFETCHES(cache, name)                                                                    \
    CACHE_PAIR(cache, PREFETCH, name "-prefetches", name "-prefetch-misses")

const struct event_name event_names[] = {
    {{"cycles", "cpu-cycles"}, HARDWARE(CPU_CYCLES), ROLE_CYCLES, NULL},
    {{"instructions", "instruction"}, HARDWARE(INSTRUCTIONS), ROLE_INSTRUCTIONS, NULL},
    {{"dcache", "L1-dcache-loads"},
        CACHE(FAMILY_HARDWARE, L1D, READ, ACCESS), ROLE_DCACHE, NULL},
    {{"dcache-miss", "dcache-misses", "L1-dcache-load-misses"},
        CACHE(FAMILY_HARDWARE, L1D, READ, MISS), ROLE_DCACHE_MISSES, NULL},
    {{"icache", "L1-icache-loads"},
        CACHE(FAMILY_HARDWARE, L1I, READ, ACCESS), ROLE_ICACHE, NULL},
    {{"icache-miss", "icache-misses", "L1-icache-load-misses"},
        CACHE(FAMILY_HARDWARE, L1I, READ, MISS), ROLE_ICACHE_MISSES, NULL},
    {{"branches", "branch", "branch-instructions"},
        HARDWARE(BRANCH_INSTRUCTIONS), ROLE_BRANCHES, NULL},
    {{"branch-misses", "branch-miss", "branches-misses"},
        HARDWARE(BRANCH_MISSES), ROLE_BRANCH_MISSES, NULL},
    {{"cache-references"}, HARDWARE(CACHE_REFERENCES), ROLE_CACHE, NULL},
    {{"cache-misses"}, HARDWARE(CACHE_MISSES), ROLE_CACHE_MISSES, NULL},
    {{"bus-cycles"}, HARDWARE(BUS_CYCLES), ROLE_NONE, NULL},
    {{"ref-cycles"}, HARDWARE(REF_CPU_CYCLES), ROLE_NONE, NULL},
    {{"stalled-cycles-frontend", "idle-cycles-frontend"},
        HARDWARE(STALLED_CYCLES_FRONTEND), ROLE_NONE, NULL},
    {{"stalled-cycles-backend", "idle-cycles-backend"},
        HARDWARE(STALLED_CYCLES_BACKEND), ROLE_NONE, NULL},

    {{"clock", "timed"}, TIMED(CPU_CLOCK), ROLE_CPU_TIME, count_microseconds},
    {{"cpu-clock"}, TIMED(CPU_CLOCK), ROLE_CPU_TIME, count_nanoseconds},
    {{"task-clock"}, TIMED(TASK_CLOCK), ROLE_CPU_TIME, count_nanoseconds},

    {{"task-switch", "context-switches", "cs"}, SOFTWARE(CONTEXT_SWITCHES), ROLE_NONE, NULL},
    {{"irq-in", "irq-response"}, TRACED, ROLE_NONE, watch_interrupts},
    {{"mem-alloc"}, TRACED, ROLE_NONE, watch_allocator},
    {{"mux-pend"}, TRACED, ROLE_NONE, watch_futex_waits},
    {{"cpu-migrations", "migrations"}, SOFTWARE(CPU_MIGRATIONS), ROLE_NONE, NULL},
    {{"page-faults", "faults"}, SOFTWARE(PAGE_FAULTS), ROLE_NONE, NULL},
    {{"minor-faults"}, SOFTWARE(PAGE_FAULTS_MIN), ROLE_NONE, NULL},
    {{"major-faults"}, SOFTWARE(PAGE_FAULTS_MAJ), ROLE_NONE, NULL},
    {{"alignment-faults"}, SOFTWARE(ALIGNMENT_FAULTS), ROLE_NONE, NULL},
    {{"emulation-faults"}, SOFTWARE(EMULATION_FAULTS), ROLE_NONE, NULL},
    {{"cgroup-switches"}, SOFTWARE(CGROUP_SWITCHES), ROLE_NONE, NULL},
    {{"dummy"}, SOFTWARE(DUMMY), ROLE_NONE, NULL},

    STORES(L1D, "L1-dcache"), PREFETCHES(L1D, "L1-dcache"), PREFETCHES(L1I, "L1-icache"),
    LOADS(LL, "LLC"), STORES(LL, "LLC"), PREFETCHES(LL, "LLC"),
    LOADS(DTLB, "dTLB"), STORES(DTLB, "dTLB"), PREFETCHES(DTLB, "dTLB"), LOADS(ITLB, "iTLB"),
    LOADS(BPU, "branch"), LOADS(NODE, "node"), STORES(NODE, "node"), PREFETCHES(NODE, "node"),
    {{NULL}, TRACED, ROLE_NONE, NULL},
};
// clang-format on

static bool spells(const char *typed, const char *name)
{
    for (; *typed && *name; typed++, name++) {
        if (tolower(*typed == ' ' ? '-' : (unsigned char)*typed) != tolower((unsigned char)*name))
            return false;
    }
    return *typed == *name;
}

const struct event_name *event_name_find(const char *spelling)
{
    for (const struct event_name *known = event_names; known->spellings[0]; known++) {
        for (size_t i = 0; i < COUNT_OF(known->spellings) && known->spellings[i]; i++) {
            if (spells(spelling, known->spellings[i]))
                return known;
        }
    }
    return NULL;
}

/* A hybrid CPU has a PMU for each kind of core, and a plain event would count on only one. */
static void cover_hybrid_cores(struct linux_event *event, const char *pmu_root)
{
    static const char *const pmus[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    for (size_t i = 0; i < COUNT_OF(pmus); i++) {
        int64_t type = kernel_number(-1, "%s/%s/type", pmu_root, pmus[i]);
        if (type < 0)
            continue;
        struct event_part *part = vec_add(&event->parts);
        part->type = event->attr.type;
        part->config = event->attr.config | (uint64_t)type << PERF_PMU_TYPE_SHIFT;
        kernel_id_ranges(&part->cpus, "%s/%s/cpus", pmu_root, pmus[i]);
    }
}

void events_add_named(event_list *events, const struct event_name *known, const char *name,
                      const char *pmu_root)
{
    struct perf_event_attr attr = {.type = known->type, .config = known->config};
    struct linux_event *event = events_add(events, name, &attr);
    event->role = known->role;
    if (event_is_hardware(event))
        cover_hybrid_cores(event, pmu_root);
    if (known->complete)
        event_set_problem(event, known->complete(event));
}
