/* Two profiles' rows, matched by name so that rebuilt programs compare. */
#ifndef BAREPERF_PROFILE_DIFF_H
#define BAREPERF_PROFILE_DIFF_H

#include "profile/change.h"
#include "profile/query.h"

struct diff_options {
    struct sort_keys keys;
    bool is_inclusive; /* compares `children`, rather than each row's own samples */
    bool is_absolute;
};

struct diff_side {
    const struct profile *profile;
    uint32_t event; /* which has samples */
    const char *name;
};

struct diff_row {
    const char *values[KEY_COUNT]; /* in the order of the keys */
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

void diff_build(struct diff *diff, struct diff_side before, struct diff_side after,
                const struct diff_options *options);
void diff_free(struct diff *diff);

#endif
