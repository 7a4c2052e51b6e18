#include "profile/timing/span_diff.h"

#include "base/notice.h"

#include <math.h>

/* That noise gives a verdict for any percentile of any span. */
static const double FALSE_ALARM_RATE = 0.01;

struct error *span_diff_read(struct span_diff *diff, size_t side, const source_list *sources,
                             const struct filter *filter)
{
    return timing_build(&diff->sides[side], sources, &(struct timing_options){.filter = *filter});
}

/*
 * Where the true percentile lies, whatever the distribution: the number of instances below it is
 * binomial. Each end is wrong with a chance of at most `risk`. Too few instances leave it open.
 */
static struct time_span percentile_range(const struct distribution *set, unsigned percent,
                                         double risk)
{
    double count = (double)set->count, share = percent / 100.0;
    double reach = 10 * sqrt(count * share * (1 - share)) + 10;
    int64_t first = (int64_t)MAX(0, count * share - reach);
    int64_t last = (int64_t)MIN(count, count * share + reach);
    int64_t low = 0, high = (int64_t)set->count + 1;
    double below = 0;
    for (int64_t rank = first; rank <= last; rank++) {
        double k = (double)rank;
        if (below <= risk)
            low = rank;
        below += exp(lgamma(count + 1) - lgamma(k + 1) - lgamma(count - k + 1) + k * log(share) +
                     (count - k) * log1p(-share));
        if (below >= 1 - risk) {
            high = rank + 1;
            break;
        }
    }
    return (struct time_span){low < 1 ? 0 : distribution_at_rank(set, low),
                              high > (int64_t)set->count ? UINT64_MAX
                                                         : distribution_at_rank(set, high)};
}

static struct span_change judge(const struct span_diff_row *row, unsigned percent, double risk)
{
    struct span_change change = {distribution_percentile(row->before, percent),
                                 distribution_percentile(row->after, percent), .percent = 0};
    if (change.after != change.before)
        change.percent = change.before ? 100 * ((double)change.after / (double)change.before - 1)
                                       : (double)INFINITY;
    struct time_span before = percentile_range(row->before, percent, risk);
    struct time_span after = percentile_range(row->after, percent, risk);
    /* Ranks are rough in a very large set. */
    double margin = row->before->buckets || row->after->buckets ? 100.0 / 128 : 0;
    bool is_open = before.last == UINT64_MAX || after.last == UINT64_MAX;
    change.verdict = after.first > before.last && change.percent > margin    ? SPAN_SLOWER
                     : before.first > after.last && change.percent < -margin ? SPAN_FASTER
                     : is_open                                               ? SPAN_TOO_FEW
                                                                             : SPAN_NOISE;
    return change;
}

static int compare_rows(const void *left, const void *right)
{
    const struct span_diff_row *a = left, *b = right;
    int order = COMPARE(a->verdict, b->verdict);
    if (!order)
        order = COMPARE(fabs(b->median.percent), fabs(a->median.percent));
    return order ? order : strcmp(a->name, b->name);
}

void span_diff_compare(struct span_diff *diff)
{
    struct names names = {0};
    for (size_t side = 0; side < 2; side++) {
        vec_each(span, &diff->sides[side].tables[EPISODE_SPAN].rows) {
            uint32_t id = names_id(&names, span->name, strlen(span->name));
            if (id == diff->rows.count)
                vec_push(&diff->rows, (struct span_diff_row){.name = span->name});
            *(side ? &diff->rows.items[id].after : &diff->rows.items[id].before) = &span->durations;
        }
    }
    names_free(&names);
    /* Each span has two percentiles, which may each move in two directions. */
    double risk = FALSE_ALARM_RATE / 4 / (double)MAX(diff->rows.count, 1);
    vec_each(row, &diff->rows) {
        if (!row->before || !row->after) {
            row->verdict = row->before ? SPAN_GONE : SPAN_NEW;
            continue;
        }
        row->median = judge(row, 50, risk);
        row->tail = judge(row, 99, risk);
        row->verdict = row->tail.verdict == SPAN_TOO_FEW
                           ? row->median.verdict
                           : MIN(row->median.verdict, row->tail.verdict);
    }
    vec_sort(&diff->rows, compare_rows);
}

struct error *span_diff_check(const struct span_diff *diff, double limit)
{
    bool is_any_compared = false;
    vec_each(row, &diff->rows) {
        if (row->verdict == SPAN_GONE)
            notice_warning("the later recording has no complete span '%s' to compare", row->name);
        if (!row->before || !row->after)
            continue;
        is_any_compared = true;
        const struct span_change *changes[] = {&row->median, &row->tail};
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            const char *what = i ? "99th percentile" : "median";
            if (changes[i]->percent <= limit)
                continue;
            if (changes[i]->verdict == SPAN_SLOWER)
                return error_new("the %s of the span '%s' rose by %.1f%%, which is above the limit "
                                 "of %g%%",
                                 what, row->name, changes[i]->percent, limit);
            notice_warning("the %s of the span '%s' rose by more than the limit, but within noise; "
                           "record more instances",
                           what, row->name);
        }
    }
    return is_any_compared ? NULL : error_new("the recordings have no span in common to compare");
}

void span_diff_free(struct span_diff *diff)
{
    timing_free(&diff->sides[0]);
    timing_free(&diff->sides[1]);
    vec_free(&diff->rows);
}
