/* The contended cache lines of one recording, with a verdict on each. */
#ifndef BAREPERF_C2C_REPORT_H
#define BAREPERF_C2C_REPORT_H

#include "c2c/counters.h"
#include "c2c/language.h"
#include "profile/sources.h"

enum c2c_method {
    METHOD_NONE,     /* the samples say nothing about memory */
    METHOD_HARDWARE, /* the CPU gave each sample's address, and the cache that served it */
    METHOD_CLOCK,    /* addresses come from decoding the sampled instructions */
};

enum c2c_metric {
    METRIC_TOTAL_HITM,
    METRIC_LOCAL_HITM,
    METRIC_REMOTE_HITM,
    METRIC_PEER,
    METRIC_DEFAULT, /* peer for AArch64, else all HITMs */
};

/* What tells a line's rows apart, besides their offset. */
enum row_key {
    ROW_BY_PID = 1 << 0,
    ROW_BY_TID = 1 << 1,
    ROW_BY_CODE = 1 << 2,
    ROW_BY_OBJECT = 1 << 3,
};

struct c2c_options {
    enum c2c_metric metric;
    unsigned row_keys;
    bool shows_all; /* keeps the lines with a tiny cost; with hardware samples, even with none */
    bool omits_source;
    bool omits_lines; /* only the totals are wanted */
    bool with_chains;
};

#define C2C_DEFAULT_OPTIONS                                                                        \
    ((struct c2c_options){.metric = METRIC_DEFAULT, .row_keys = ROW_BY_CODE})

/*
 * An instruction that accesses memory, or a call. Of the functions inlined there, it has the name
 * and the line of the innermost that is the program's own. Strings are NULL when unknown.
 */
struct code_site {
    uint64_t offset; /* in the object; without one, the address */
    uint32_t object; /* or NO_ID */
    uint32_t source_line;
    const char *object_name, *function, *file;
    enum language language;
    bool is_kernel;
    bool is_runtime; /* none of those functions is the program's own */
};

/* The program's own call that led to an access inside its language's library. */
struct caller {
    uint32_t site;
    uint32_t depth; /* 1 for a direct call; 0 if there is no caller */
};

struct c2c_thread {
    uint32_t pid, tid;
    const char *name; /* or NULL */
};

/* Where an access lands in the program's terms. Strings are NULL when unknown. */
struct data_name {
    const char *variable; /* a static one */
    const char *pointer;  /* else the variable that led to the object */
    const char *type;     /* of the object; for an array, of its elements */
    const char *field;    /* the path within it: "slots[3].head", "[2]", or "slots[]" for any */
    bool is_element;      /* of a vector or a slice: the path starts "[2]", or "slots[2]" */
    uint64_t object_size;
    int64_t object_offset; /* from the start of the line */
    int64_t field_offset;  /* likewise; an array of characters or a lock is one field */
    uint64_t field_size;
};

/* What one instruction of one thread does to some bytes of a line. Counts are in samples. */
struct line_access {
    uint32_t offset, size;
    uint32_t site; /* index in the report */
    struct caller caller;
    struct c2c_thread thread;
    uint64_t code_address, data_address, time; /* of its last sample */
    int64_t base_distance; /* of the data from the instruction's base register */
    bool has_base_distance, is_atomic;
    uint64_t samples, reads, writes, cost;
    struct data_name name;
};

typedef VEC(struct c2c_thread) thread_list;

/* Bytes that are used as one: a variable, a member, or what instructions access together. */
struct line_field {
    uint32_t offset, size;
    const char *label; /* as "stats.hits", or the best that is known */
    size_t first_access, access_count;
    thread_list writers, readers; /* those that do so often enough to matter; none is in both */
    uint64_t samples, cost;
    uint32_t group; /* fields of different groups belong on different lines */
    uint32_t job;   /* from 1, if it passes between threads with the other fields of that number */
    bool is_seen_shared; /* by two threads within a moment of each other */
};

static inline bool field_is_contended(const struct line_field *field)
{
    return field->writers.count && field->writers.count + field->readers.count > 1 && !field->job;
}

/* Who was where in a line, and when. */
struct timed_use {
    uint64_t time;
    uint32_t tid, offset;
};

enum verdict {
    VERDICT_FALSE_SHARING,
    VERDICT_TRUE_SHARING,
    VERDICT_MIXED,
};

enum latency_kind {
    LATENCY_REMOTE_HITM,
    LATENCY_LOCAL_HITM,
    LATENCY_REMOTE_PEER,
    LATENCY_LOCAL_PEER,
    LATENCY_OTHER_LOAD,
    LATENCY_KIND_COUNT,
};

struct latency {
    uint64_t samples;
    double mean;
};

struct placement {
    id_list memory_nodes;
    uint64_t last_address;
    uint64_t address_changes; /* perf's "PA cnt" */
};

/* The accesses of a row that came from one NUMA node. */
struct node_share {
    uint32_t node;
    id_list cpus;
    uint64_t cost, stores;
};

struct call_chain {
    uint64_t samples;
    text_list functions; /* from the leaf to the root */
};

typedef VEC(struct call_chain) chain_list; /* the most frequent first */

/* A row of a line's table. Members that are not among its keys are those of its first sample. */
struct c2c_row {
    uint32_t offset;
    uint32_t site;
    struct c2c_thread thread;
    uint64_t code_address;
    uint64_t cost, reads, writes;
    struct memory_counts counts;
    struct latency latencies[LATENCY_KIND_COUNT];
    struct placement placement;
    id_list cpus;
    VEC(struct node_share) nodes;
    chain_list chains;
};

struct pair_count {
    uint64_t observed;
    double expected;
};

/* Pairs of samples that two CPUs took within a moment of each other. */
struct coincidence {
    uint64_t observed; /* both at the line, one of them writing */
    double expected;   /* if the threads went there independently */
    uint64_t window_ns;
    bool needed_watchpoint;   /* one side of each pair is a watchpoint's hit */
    struct pair_count closer; /* in a part of the window, if that is a wide one; else none */
};

struct c2c_line {
    uint64_t address;
    uint64_t cost;       /* hardware: the metric. Clock: the samples at accesses to the line. */
    uint64_t line_count; /* above 1, this stands for so many that the same code spreads over */
    enum verdict verdict;
    bool is_one_sided;  /* the samples show no two threads in conflict, so the verdict is a guess */
    const char *advice; /* a sentence or two */
    struct data_name name; /* of its busiest writing access that has one */
    uint32_t group_count;
    VEC(struct line_access) accesses; /* by offset */
    VEC(struct line_field) fields;    /* likewise */
    VEC(struct timed_use) uses;       /* in order of time */
    VEC(struct c2c_row) rows;
    chain_list chains; /* those of its rows together */

    struct memory_counts counts;    /* hardware */
    struct placement placement;     /* hardware */
    struct coincidence coincidence; /* clock */
};

/* How much a recording could have shown. In samples, unless it says otherwise. */
struct coverage {
    uint64_t samples, with_address;
    uint64_t side_by_side; /* taken while another thread ran on another CPU */
    uint64_t thread_count;
    uint64_t address_lost;   /* clock: at accesses whose address could not be found */
    uint64_t without_code;   /* clock: in code whose file is missing, or that has none */
    uint64_t taken_in_turns; /* clock: busy lines that threads wrote, but not at the same time */
    uint64_t undecided;      /* clock: such lines with too few samples to tell */
};

struct c2c_report {
    const struct source *source;
    struct c2c_options options; /* with the default metric decided */
    enum c2c_method method;
    uint32_t line_size;
    bool has_stacks;
    struct coverage coverage;
    uint64_t lost;              /* by the recorder, or to damage */
    uint64_t total_cost;        /* the whole of which each line's cost is a part */
    VEC(struct c2c_line) lines; /* the worst first */
    size_t contended_count;     /* the first so many have a cost, and so a verdict */
    VEC(struct code_site) sites;

    /* Hardware samples only. A line is shared if another core's cache served a load of it. */
    struct memory_counts totals, shared_totals;
    uint64_t shared_line_count;

    struct names names;
};

/* Looks at the first samples only. */
enum c2c_method c2c_method_of(const struct recording *recording);

/* The source must outlive the report. After a failure too, call c2c_report_free(). */
struct error *c2c_report_build(struct c2c_report *report, const struct source *source,
                               const struct c2c_options *options);
void c2c_report_free(struct c2c_report *report);

/* Where the program's own code makes the access, as far as that is known. */
static inline const struct code_site *access_own_site(const struct c2c_report *report,
                                                      const struct line_access *access)
{
    return &report->sites.items[access->caller.depth ? access->caller.site : access->site];
}

counter_set c2c_metric_counters(enum c2c_metric metric);

#endif
