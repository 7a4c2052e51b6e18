/* The results of `stat`, from Linux or from a board. */
#ifndef BAREPERF_RECORD_COUNTS_H
#define BAREPERF_RECORD_COUNTS_H

#include "base/arena.h"
#include "base/id_map.h"
#include "base/vec.h"

/* The events that take part in a ratio. */
enum count_role {
    ROLE_NONE,
    ROLE_CPU_TIME,
    ROLE_CYCLES,
    ROLE_INSTRUCTIONS,
    ROLE_BRANCHES,
    ROLE_BRANCH_MISSES,
    ROLE_CACHE,
    ROLE_CACHE_MISSES,
    ROLE_DCACHE,
    ROLE_DCACHE_MISSES,
    ROLE_ICACHE,
    ROLE_ICACHE_MISSES,
    ROLE_COUNT,
};

struct count_row {
    const char *name;
    uint32_t cpu;     /* NO_ID: all of them */
    const char *task; /* with `tid`, the one thread that it is about; or NULL */
    uint32_t tid;
    const char *reason; /* why there is no count; NULL if there is one */
    uint64_t count;     /* an estimate, if `missed_share` is not 0 */
    enum count_role role;

    /* These may be left 0. */
    const char *unit;    /* "ns", "us", or what a PMU names */
    double scale;        /* `count` times this is in `unit` */
    double missed_share; /* of the time, in which other events had the counter */
    bool omits_kernel;   /* for lack of privilege */
    double spread;       /* the standard deviation over the runs */
};

static inline bool count_is_total(const struct count_row *row)
{
    return row->cpu == NO_ID && !row->task;
}

/* In the row's unit. */
static inline double count_value(const struct count_row *row)
{
    return (double)row->count * (row->scale > 0 ? row->scale : 1);
}

/* For a row whose role is ROLE_CPU_TIME. */
static inline double count_seconds(const struct count_row *row)
{
    return (double)row->count / (row->unit && strcmp(row->unit, "us") == 0 ? 1e6 : 1e9);
}

/* Each event has a row for its total, which any rows for single CPUs or threads follow. */
struct counts {
    VEC(struct count_row) rows;
    double elapsed_s, elapsed_spread_s;
    bool has_cpu_times;
    double user_s, system_s;
    unsigned run_count; /* 0 means 1 */
    struct arena texts; /* for the rows' strings */
};

typedef VEC(struct counts) counts_list;

/* Adds a zeroed row for all CPUs, with a copy of the name. */
NEVER_NULL struct count_row *counts_add(struct counts *counts, const char *name);
/* The mean and spread of one or more runs that have the same rows. */
void counts_average(const counts_list *runs, struct counts *mean);
/* A rate or a ratio that a row gives, with other rows. */
struct count_metric {
    double value;
    const char *unit; /* NULL if there is none */
};

struct count_metric counts_metric(const struct counts *counts, const struct count_row *row);
void counts_free(struct counts *counts);

#endif
