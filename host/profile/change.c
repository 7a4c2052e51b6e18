#include "profile/change.h"

#include <math.h>

static const double false_alarm_rate = 0.01;

struct comparison comparison_of(struct total before, struct total after, bool is_absolute,
                                size_t cost_count)
{
    double deviations = 2;
    while (erfc(deviations / M_SQRT2) * (double)MAX(cost_count, 1) > false_alarm_rate)
        deviations += 0.01;
    return (struct comparison){before, after, is_absolute, deviations, NULL, NULL};
}

/* Of a sum of periods whose number is Poisson. */
static double period_variance(double period, uint64_t samples)
{
    return samples ? period * period / (double)samples : 0;
}

static double share_of(struct total part, struct total whole)
{
    return whole.period ? (double)part.period / (double)whole.period : 0;
}

static double share_variance(struct total part, struct total whole)
{
    double share = share_of(part, whole);
    double rest = 1 - share;
    return rest * rest * period_variance(share, part.samples) +
           share * share * period_variance(rest, whole.samples - part.samples);
}

/*
 * Each takes the larger of two estimates of variance. That from the cost's own samples allows for
 * uneven periods. That from both recordings pooled allows for a side with few samples or none.
 */
static void judge_shares(const struct comparison *whole, struct change *change)
{
    double before = share_of(change->before, whole->before);
    double after = share_of(change->after, whole->after);
    double count_before = (double)whole->before.samples;
    double count_after = (double)whole->after.samples;
    double pooled = (before * count_before + after * count_after) / (count_before + count_after);
    double own =
        share_variance(change->before, whole->before) + share_variance(change->after, whole->after);
    change->delta = after - before;
    change->noise = sqrt(MAX(own, pooled * (1 - pooled) * (1 / count_before + 1 / count_after)));
}

static void judge_periods(const struct comparison *whole, struct change *change)
{
    double before = share_of(change->before, whole->before);
    double after = share_of(change->after, whole->before);
    double step_before = 1 / (double)whole->before.samples;
    double step_after = share_of(whole->after, whole->before) / (double)whole->after.samples;
    double own = period_variance(before, change->before.samples) +
                 period_variance(after, change->after.samples);
    change->delta = after - before;
    change->noise = sqrt(MAX(own, before * step_after + after * step_before));
}

/* A large block is always recorded, so no sample's bytes are off by much more than the interval. */
static double heap_variance(const struct event *event, struct total total)
{
    if (!event->is_estimate)
        return 0;
    double interval = (double)event->period;
    return event->period ? (double)total.samples * interval * interval
                         : period_variance((double)total.period, total.samples);
}

static void judge_heaps(const struct comparison *whole, struct change *change)
{
    double base = (double)MAX(comparison_base(whole), 1);
    change->delta = ((double)change->after.period - (double)change->before.period) / base;
    change->noise = sqrt(heap_variance(whole->heap_before, change->before) +
                         heap_variance(whole->heap_after, change->after)) /
                    base;
}

struct change comparison_judge(const struct comparison *comparison, struct total before,
                               struct total after)
{
    struct change change = {.before = before, .after = after};
    if (comparison->heap_before)
        judge_heaps(comparison, &change);
    else
        (comparison->is_absolute ? judge_periods : judge_shares)(comparison, &change);
    change.delta *= 100;
    change.noise *= 100 * comparison->deviations;
    return change;
}
