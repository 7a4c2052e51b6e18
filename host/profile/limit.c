#include "profile/limit.h"

#include "base/notice.h"
#include "base/text.h"
#include "read/heap/ledger.h"

/* Loads that differ by less are the same, but for where the recordings began and ended. */
static const double LEAST_RISE_OF_LOAD = 1.02;
enum {
    LEAST_CONVINCING_SAMPLES = 10
};

static struct total busy_total(const struct diff_side *side)
{
    struct total busy = {0};
    vec_each(tally, &side->profile->tallies) {
        const struct context *context = &side->profile->contexts.items[tally->context];
        if (context->event == side->event && context->kind != TASK_IDLE)
            total_add(&busy, tally->total);
    }
    return busy;
}

static bool is_of_firmware(const struct diff_side *side)
{
    vec_each(object, &side->profile->sources->items->recording->history.objects) {
        if (object->kind == OBJECT_FIRMWARE && !text_equals(object->path, UNKNOWN_NAME))
            return true;
    }
    return false;
}

/* How many times longer the earlier recording is. A clock that stops in sleep misses idle time. */
static double length_ratio(const struct diff_side *before, const struct diff_side *after)
{
    struct time_span a = before->profile->time, b = after->profile->time;
    if (a.first < a.last && b.first < b.last)
        return (double)(a.last - a.first) / (double)(b.last - b.first);
    return (double)before->profile->events.items[before->event].total.period /
           (double)after->profile->events.items[after->event].total.period;
}

static struct error *check_rows(const struct diff *diff, const char *whole, double limit)
{
    const char *doubtful = NULL;
    vec_each(row, &diff->rows) {
        const char *name = row->values[diff->options.keys.count - 1];
        if (row->change.delta > limit && change_is_real(&row->change))
            return error_new("%s rose by %.2f%% of the %s, which is above the limit of %g%%", name,
                             row->change.delta, whole, limit);
        if (row->change.delta > limit && !doubtful)
            doubtful = name;
    }
    bool whole_rose = change_is_real(&diff->whole) && diff->whole.delta > limit;
    if (whole_rose && diff->options.is_absolute)
        return error_new("the %s rose by %.2f%%, which is above the limit of %g%%", whole,
                         diff->whole.delta, limit);
    if (whole_rose)
        notice_warning("the total rose by %.1f%%, which shares do not show; if both runs did the "
                       "same work, pass --absolute",
                       diff->whole.delta);
    if (doubtful)
        notice_warning("%s rose by more than the limit, but within noise; record for longer",
                       doubtful);
    return NULL;
}

/*
 * Firmware's costs are compared over equal times. But a recording that is shorter and no busier may
 * be the same work done faster, in which nothing rose, so that one is not scaled up.
 */
static double firmware_scale(const struct diff_side *before, const struct diff_side *after,
                             double busy_ratio, double limit)
{
    double scale = length_ratio(before, after);
    bool is_busier = busy_ratio * scale > LEAST_RISE_OF_LOAD;
    if (!is_busier && busy_ratio > 1 + limit / 100)
        notice_warning("%s is %.1f times as long, and no busier; if both runs did the same work, "
                       "pass --absolute",
                       after->name, 1 / scale);
    return scale > 1 && !is_busier ? 1 : scale;
}

/* What a gap hides would pass the gate, or on the earlier side pass for a new leak. */
static struct error *check_heap_is_whole(const struct diff_side *side)
{
    vec_each(source, side->profile->sources) {
        const struct heap_summary *heap = recording_heap(source->recording);
        if (heap && heap->has_gap)
            return error_new(
                "%s has lost some of its heap's records, so the limit cannot be checked",
                side->name);
    }
    return NULL;
}

struct error *limit_check(struct diff_side before, struct diff_side after,
                          struct diff_options options, double limit)
{
    struct total earlier = busy_total(&before), later = busy_total(&after);
    bool is_heap = diff_side_is_heap(&before);
    if (is_heap) {
        TRY(check_heap_is_whole(&before));
        TRY(check_heap_is_whole(&after));
    }
    if (!is_heap && !earlier.period && later.samples >= LEAST_CONVINCING_SAMPLES)
        return error_new("%s is all idle time, and %s is not", before.name, after.name);
    if (!is_heap && (!earlier.period || !later.period))
        return NULL;
    bool by_busy_time =
        !is_heap && !options.is_absolute && is_of_firmware(&before) && is_of_firmware(&after);
    if (by_busy_time) {
        options.is_absolute = true;
        options.later_scale =
            firmware_scale(&before, &after, (double)later.period / (double)earlier.period, limit);
    }
    options.omits_idle = !is_heap;
    struct diff diff;
    diff_build(&diff, before, after, &options);
    struct error *error = check_rows(&diff, by_busy_time ? "busy time" : "total", limit);
    diff_free(&diff);
    return error;
}
