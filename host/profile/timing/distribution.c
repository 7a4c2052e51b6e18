#include "profile/timing/distribution.h"

#include "base/sort.h"

#include <math.h>

/* A bucket holds the durations that agree in their highest bit and this many below it. */
enum {
    BUCKET_BITS = 8,
    BUCKET_COUNT = (64 - BUCKET_BITS + 1) << BUCKET_BITS,
};

static size_t bucket_of(uint64_t duration)
{
    unsigned shift = 63 - BUCKET_BITS - (unsigned)__builtin_clzll(duration | 1U << BUCKET_BITS);
    return ((size_t)shift << BUCKET_BITS) + (duration >> shift);
}

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

static void add_to_bucket(struct duration_bucket *bucket, uint64_t count, uint64_t total)
{
    bucket->count += count;
    bucket->total = saturated_sum(bucket->total, total);
}

static void use_buckets(struct distribution *set)
{
    if (!set->buckets)
        set->buckets = mem_array(struct duration_bucket, BUCKET_COUNT);
    vec_each(value, &set->values)
        add_to_bucket(&set->buckets[bucket_of(*value)], 1, *value);
    vec_free(&set->values);
}

static void add_totals(struct distribution *set, uint64_t count, uint64_t total, uint64_t min,
                       uint64_t max)
{
    set->min = set->count ? MIN(set->min, min) : min;
    set->max = MAX(set->max, max);
    set->count += count;
    set->total = saturated_sum(set->total, total);
}

void distribution_add(struct distribution *set, uint64_t duration)
{
    add_totals(set, 1, duration, duration, duration);
    if (set->buckets) {
        add_to_bucket(&set->buckets[bucket_of(duration)], 1, duration);
        return;
    }
    vec_push(&set->values, duration);
    if (set->count > MOST_EXACT_DURATIONS)
        use_buckets(set);
}

void distribution_merge(struct distribution *set, struct distribution *other)
{
    vec_each(value, &other->values)
        distribution_add(set, *value);
    if (other->buckets) {
        use_buckets(set);
        add_totals(set, other->count, other->total, other->min, other->max);
        for (size_t i = 0; i < BUCKET_COUNT; i++)
            add_to_bucket(&set->buckets[i], other->buckets[i].count, other->buckets[i].total);
    }
    distribution_free(other);
}

void distribution_finish(struct distribution *set)
{
    sort_by_number(set->values.items, set->values.count, sizeof(uint64_t), 0, sizeof(uint64_t));
}

void distribution_free(struct distribution *set)
{
    vec_free(&set->values);
    free(set->buckets);
    *set = (struct distribution){0};
}

/* The mean is exact where a clock's steps are wider than the bucket. */
static uint64_t bucket_value(const struct distribution *set, const struct duration_bucket *bucket)
{
    return MAX(bucket->total / bucket->count, set->min);
}

uint64_t distribution_at_rank(const struct distribution *set, int64_t rank)
{
    if (rank <= 1)
        return set->min;
    if ((uint64_t)rank >= set->count)
        return set->max;
    if (!set->buckets)
        return set->values.items[rank - 1];
    const struct duration_bucket *bucket = set->buckets;
    for (uint64_t left = (uint64_t)rank; left > bucket->count; bucket++)
        left -= bucket->count;
    return bucket_value(set, bucket);
}

uint64_t distribution_percentile(const struct distribution *set, unsigned percent)
{
    return distribution_at_rank(set, (int64_t)((set->count * percent + 99) / 100));
}

uint64_t distribution_count_above(const struct distribution *set, uint64_t duration)
{
    if (set->buckets) {
        uint64_t count = 0;
        for (size_t i = bucket_of(duration) + 1; i < BUCKET_COUNT; i++)
            count += set->buckets[i].count;
        const struct duration_bucket *shared = &set->buckets[bucket_of(duration)];
        return count + (shared->count && bucket_value(set, shared) > duration ? shared->count : 0);
    }
    size_t low = 0;
    for (size_t high = set->values.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->values.items[middle] > duration)
            high = middle;
        else
            low = middle + 1;
    }
    return set->values.count - low;
}

static size_t lay_out_bins(const struct distribution *set, struct histogram_bin *bins)
{
    double first = (double)MAX(set->min, 1);
    double ratio = (double)set->max / first;
    size_t count = 0;
    uint64_t from = set->min;
    for (unsigned step = 1; step < HISTOGRAM_BINS; step++) {
        double edge = ceil(first * pow(ratio, (double)step / HISTOGRAM_BINS));
        if (edge <= (double)from || edge >= (double)set->max)
            continue;
        bins[count++] = (struct histogram_bin){from, (uint64_t)edge - 1, 0};
        from = (uint64_t)edge;
    }
    bins[count] = (struct histogram_bin){from, set->max, 0};
    return count + 1;
}

size_t distribution_histogram(const struct distribution *set,
                              struct histogram_bin bins[HISTOGRAM_BINS])
{
    size_t count = lay_out_bins(set, bins);
    size_t at = 0;
    for (size_t i = 0; i < (set->buckets ? BUCKET_COUNT : set->values.count); i++) {
        if (set->buckets && !set->buckets[i].count)
            continue;
        uint64_t value = set->buckets ? bucket_value(set, &set->buckets[i]) : set->values.items[i];
        while (at + 1 < count && value > bins[at].to)
            at++;
        bins[at].count += set->buckets ? set->buckets[i].count : 1;
    }
    return count;
}
