#include "record/counts.h"

#include <math.h>

struct count_row *counts_add(struct counts *counts, const char *name)
{
    struct count_row *row = vec_add(&counts->rows);
    row->name = arena_string(&counts->texts, name);
    row->cpu = NO_ID;
    return row;
}

/* Welford's running mean and variance. */
struct moments {
    double count, mean, squares;
};

static void moments_add(struct moments *moments, double value)
{
    double distance = value - moments->mean;
    moments->mean += distance / ++moments->count;
    moments->squares += distance * (value - moments->mean);
}

static double moments_deviation(const struct moments *moments)
{
    return moments->count > 1 ? sqrt(moments->squares / (moments->count - 1)) : 0;
}

static const char *copy_text(struct counts *counts, const char *text)
{
    return text ? arena_string(&counts->texts, text) : NULL;
}

/* A run in which the event has no count stays out of its mean. */
static void average_row(const counts_list *runs, size_t index, struct counts *mean)
{
    struct moments counted = {0};
    struct moments missed = {0};
    const struct count_row *model = &runs->items[0].rows.items[index];
    vec_each(run, runs) {
        if (index >= run->rows.count || run->rows.items[index].reason)
            continue;
        model = &run->rows.items[index];
        moments_add(&counted, (double)model->count);
        moments_add(&missed, model->missed_share);
    }
    struct count_row row = *model;
    row.name = copy_text(mean, row.name);
    row.reason = copy_text(mean, row.reason);
    row.task = copy_text(mean, row.task);
    row.unit = copy_text(mean, row.unit);
    if (counted.count > 1)
        row.count = (uint64_t)(counted.mean + 0.5);
    row.missed_share = missed.mean;
    row.spread = moments_deviation(&counted);
    vec_push(&mean->rows, row);
}

void counts_average(const counts_list *runs, struct counts *mean)
{
    *mean = (struct counts){.run_count = (unsigned)runs->count};
    struct moments elapsed = {0};
    vec_each(run, runs) {
        moments_add(&elapsed, run->elapsed_s);
        mean->has_cpu_times = run->has_cpu_times;
        mean->user_s += run->user_s / (double)runs->count;
        mean->system_s += run->system_s / (double)runs->count;
    }
    mean->elapsed_s = elapsed.mean;
    mean->elapsed_spread_s = moments_deviation(&elapsed);
    for (size_t i = 0; i < runs->items[0].rows.count; i++)
        average_row(runs, i, mean);
}

static const char *modifiers_of(const struct count_row *row)
{
    const char *colon = strrchr(row->name, ':');
    return colon ? colon : "";
}

/* The count of the row with this role on the same CPU or thread and, but for a clock, in the same
 * modes. */
static double partner_count(const struct counts *counts, const struct count_row *row,
                            enum count_role role)
{
    vec_each(other, &counts->rows) {
        if (other->role != role || other->cpu != row->cpu || other->tid != row->tid ||
            other->reason)
            continue;
        if (role == ROLE_CPU_TIME)
            return count_seconds(other);
        if (strcmp(modifiers_of(other), modifiers_of(row)) == 0)
            return (double)other->count;
    }
    return 0;
}

struct count_metric counts_metric(const struct counts *counts, const struct count_row *row)
{
    static const struct {
        enum count_role divisor;
        double factor;
        const char *unit;
    } ratios[ROLE_COUNT] = {
        [ROLE_CYCLES] = {ROLE_CPU_TIME, 1e-9, "GHz"},
        [ROLE_INSTRUCTIONS] = {ROLE_CYCLES, 1, "per cycle"},
        [ROLE_BRANCH_MISSES] = {ROLE_BRANCHES, 100, "% of branches"},
        [ROLE_CACHE_MISSES] = {ROLE_CACHE, 100, "% of cache references"},
        [ROLE_DCACHE_MISSES] = {ROLE_DCACHE, 100, "% of dcache accesses"},
        [ROLE_ICACHE_MISSES] = {ROLE_ICACHE, 100, "% of icache accesses"},
    };
    if (row->reason || counts->elapsed_s <= 0)
        return (struct count_metric){0};
    if (row->role == ROLE_CPU_TIME)
        return (struct count_metric){count_seconds(row) / counts->elapsed_s, "CPUs busy"};
    double divisor =
        ratios[row->role].unit ? partner_count(counts, row, ratios[row->role].divisor) : 0;
    if (divisor > 0)
        return (struct count_metric){(double)row->count / divisor * ratios[row->role].factor,
                                     ratios[row->role].unit};
    return (struct count_metric){count_value(row) / counts->elapsed_s, "/s"};
}

void counts_free(struct counts *counts)
{
    vec_free(&counts->rows);
    arena_free(&counts->texts);
    *counts = (struct counts){0};
}
