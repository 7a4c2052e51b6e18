/* Shows the results of `stat`. */
#ifndef BAREPERF_VIEW_STAT_VIEW_H
#define BAREPERF_VIEW_STAT_VIEW_H

#include "base/json.h"
#include "record/counts.h"

enum stat_format {
    STAT_TEXT,
    STAT_CSV, /* with the columns of perf stat -x */
    STAT_JSON,
};

struct stat_view {
    struct out *out;
    enum stat_format format;
    const char *separator; /* for CSV */
    size_t width;          /* for text: the terminal's, or SIZE_MAX */

    bool has_intervals;
    struct json json;
};

/* Any intervals come before the totals. `end_s` is from the start of the run. */
void stat_view_interval(struct stat_view *view, double end_s, const struct counts *counts);
void stat_view_totals(struct stat_view *view, const struct counts *counts);

#endif
