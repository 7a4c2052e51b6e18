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

/* How many of each side's instances are longer than some duration. */
struct split {
    uint64_t before, after;
};

static struct split split_at(const struct span_diff_row *row, uint64_t duration)
{
    return (struct split){distribution_count_above(row->before, duration),
                          distribution_count_above(row->after, duration)};
}

/* The split that leaves about `wanted` instances above it, as nearly as equal durations allow. */
static struct split split_for(const struct span_diff_row *row, uint64_t wanted)
{
    uint64_t low = 0;
    for (uint64_t high = MAX(row->before->max, row->after->max); low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct split split = split_at(row, middle);
        if (split.before + split.after <= wanted)
            high = middle;
        else
            low = middle + 1;
    }
    struct split upper = split_at(row, low), lower = split_at(row, low - (low > 0));
    uint64_t fewer = upper.before + upper.after, more = lower.before + lower.after;
    bool is_lower_useful = more < row->before->count + row->after->count;
    return !fewer || (is_lower_useful && more - wanted < wanted - fewer) ? lower : upper;
}

static double log_choices(uint64_t count, uint64_t chosen)
{
    return lgamma((double)count + 1) - lgamma((double)chosen + 1) -
           lgamma((double)(count - chosen) + 1);
}

/* Fisher's exact test: the chance that at least `seen` of `drawn` instances are one side's own. */
static double chance_of(uint64_t seen, uint64_t drawn, uint64_t own, uint64_t others)
{
    if ((double)seen <= (double)drawn * (double)own / (double)(own + others))
        return 1;
    double chance = 0;
    for (; seen <= MIN(drawn, own); seen++) {
        double term = exp(log_choices(own, seen) + log_choices(others, drawn - seen) -
                          log_choices(own + others, drawn));
        chance += term;
        if (term <= chance * 1e-9)
            break;
    }
    return chance;
}

/* If the sides are alike, the instances above their joint percentile fall to either by chance. */
static struct span_change judge(const struct span_diff_row *row, unsigned percent, double risk)
{
    struct span_change change = {distribution_percentile(row->before, percent),
                                 distribution_percentile(row->after, percent), .percent = 0};
    if (change.after != change.before)
        change.percent = change.before ? 100 * ((double)change.after / (double)change.before - 1)
                                       : (double)INFINITY;
    uint64_t before = row->before->count, after = row->after->count;
    uint64_t wanted = ((before + after) * (100 - percent) + 50) / 100;
    struct split split = split_for(row, wanted);
    uint64_t drawn = split.before + split.after;
    /* Ranks are rough in a very large set. */
    double margin = row->before->buckets || row->after->buckets ? 100.0 / 128 : 0;
    if (change.percent > margin && chance_of(split.after, drawn, after, before) <= risk)
        change.verdict = SPAN_SLOWER;
    else if (change.percent < -margin && chance_of(split.before, drawn, before, after) <= risk)
        change.verdict = SPAN_FASTER;
    else if (chance_of(MIN(wanted, after), wanted, after, before) > risk)
        change.verdict = SPAN_TOO_FEW;
    else
        change.verdict = SPAN_NOISE;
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
