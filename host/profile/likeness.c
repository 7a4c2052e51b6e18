#include "profile/likeness.h"

#include "bareperf_stream.h"
#include "base/notice.h"
#include "base/text.h"

#include <inttypes.h>

/* A recording that does not state its period has only a mean, which jitter moves a little. */
static const double MOST_PERIOD_RATIO = 1.5;

static const struct profile_event *event_of(const struct diff_side *side)
{
    return &side->profile->events.items[side->event];
}

static const char *modes_of(const struct diff_side *side)
{
    static const char *const words[] = {
        [MODES_ALL] = "user and kernel mode",
        [MODES_USER] = "only user mode",
        [MODES_KERNEL] = "only kernel mode",
    };
    return words[event_of(side)->about.modes];
}

/* NULL if the recording does not say. */
static const char *stacks_of(const struct diff_side *side)
{
    static const char *const words[] = {
        [STACKS_WALKED] = "stacks by frame pointers",
        [STACKS_SHALLOW] = "stacks in the classic format",
        [STACKS_SLICED] = "stacks from slices",
        [STACKS_BY_TABLE] = "stacks by an unwind table",
        [STACKS_BY_DEBUGGER] = "stacks through a debugger",
        [STACKS_BY_KERNEL] = "stacks by frame pointers",
        [STACKS_COPIED] = "stacks from copied memory",
        [STACKS_OF_BRANCHES] = "stacks from branch records",
        [STACKS_UNWOUND] = "unwound stacks",
        [STACKS_BY_SIMPLEPERF] = "simpleperf's stacks",
    };
    return event_of(side)->fields & HAS_CHAIN
               ? words[side->profile->sources->items->recording->stacks.method]
               : "no stacks";
}

static const char *precision_of(const struct diff_side *side)
{
    return event_of(side)->about.is_estimate ? "estimates" : "every allocation";
}

static void warn_if_unlike(const struct diff_side *before, const struct diff_side *after,
                           const char *earlier, const char *later)
{
    if (earlier && later && !text_equals(earlier, later))
        notice_warning("the recordings were made differently: %s has %s, and %s has %s; record "
                       "both in the same way",
                       before->name, earlier, after->name, later);
}

static double mean_period(const struct profile_event *event)
{
    return (double)event->total.period / (double)event->total.samples;
}

static char *describe_rate(const struct profile_event *event)
{
    if (event->about.frequency)
        return mem_format("%" PRIu64 " samples a second", event->about.frequency);
    return mem_format("a period of %.0f", mean_period(event));
}

static bool have_like_rates(const struct profile_event *a, const struct profile_event *b)
{
    if (a->about.frequency && b->about.frequency)
        return a->about.frequency == b->about.frequency;
    if (a->about.period && b->about.period)
        return a->about.period == b->about.period;
    /* The periods of waits are their lengths, and at a frequency, those of most events vary. */
    bool is_steady = a->about.kind == EVENT_CLOCK ||
                     (a->about.kind == EVENT_CYCLES && !a->about.frequency && !b->about.frequency);
    if (!is_steady)
        return !(a->about.frequency && b->about.period) && !(a->about.period && b->about.frequency);
    return MAX(mean_period(a), mean_period(b)) <
           MOST_PERIOD_RATIO * MIN(mean_period(a), mean_period(b));
}

/* Then the period is the one that the debugger achieved, which no flag can make the same. */
static bool has_measured_period(const struct diff_side *side)
{
    uint32_t observer = side->profile->sources->items->recording->observer;
    return observer && observer != BAREPERF_OBSERVER_SWO;
}

void likeness_warn(const struct diff_side *before, const struct diff_side *after)
{
    if (diff_side_is_heap(before)) {
        warn_if_unlike(before, after, precision_of(before), precision_of(after));
        return;
    }
    warn_if_unlike(before, after, modes_of(before), modes_of(after));
    warn_if_unlike(before, after, stacks_of(before), stacks_of(after));
    if ((has_measured_period(before) && has_measured_period(after)) ||
        have_like_rates(event_of(before), event_of(after)))
        return;
    char *earlier = describe_rate(event_of(before)), *later = describe_rate(event_of(after));
    warn_if_unlike(before, after, earlier, later);
    free(earlier);
    free(later);
}
