/* Two profiles' rows, matched by functions_match() so that rebuilt programs compare. */
#ifndef BAREPERF_PROFILE_DIFF_H
#define BAREPERF_PROFILE_DIFF_H

#include "profile/change.h"
#include "profile/query.h"

struct diff_options {
    struct sort_keys keys;
    bool is_inclusive; /* compares `children`, rather than each row's own samples */
    bool is_absolute;
    bool omits_idle;
    double later_scale; /* for the periods of the later recording; 0 leaves them */
};

struct diff_side {
    const struct profile *profile;
    uint32_t event; /* which has samples, or is a heap's */
    const char *name;
    const char **labels; /* of its frames, which diff_build() sets */
};

static inline const struct event *diff_side_event(const struct diff_side *side)
{
    return &side->profile->events.items[side->event].about;
}

struct diff_row {
    const char *values[KEY_COUNT]; /* in the order of the keys */
    const char *name;              /* its function's bare name */
    struct change change;
};

struct diff {
    struct diff_options options;
    struct diff_side before, after;
    struct comparison comparison;
    struct change whole;         /* always absolute */
    TABLE(struct diff_row) rows; /* real changes first, each part by falling size */
    struct names names;
};

static inline bool diff_side_is_heap(const struct diff_side *side)
{
    return side->event != NO_ID && side->profile->events.items[side->event].about.heap_measure;
}

/* Heaps are always compared by amounts: a leak that grows tenfold may keep its share. */
void diff_build(struct diff *diff, struct diff_side before, struct diff_side after,
                const struct diff_options *options);
/* As a new leak does. Changes are then shares of the later total, and the whole has no ratio. */
static inline bool diff_starts_from_nothing(const struct diff *diff)
{
    return !diff->whole.before.period && diff->whole.after.period;
}

void diff_free(struct diff *diff);

#endif
