/* What `latency` shows, and the spans in `diff`. */
#ifndef BAREPERF_VIEW_LATENCY_VIEW_H
#define BAREPERF_VIEW_LATENCY_VIEW_H

#include "base/json.h"
#include "profile/timing/span_diff.h"

struct latency_style {
    size_t most_rows;  /* of each table */
    size_t most_cases; /* of each row that is explained */
    size_t width;
    bool has_colour;
};

void latency_write_text(struct out *out, const struct timing *timing,
                        const struct latency_style *style);
void latency_write_json(struct json *json, const char *key, const struct timing *timing);
/* Its count, total, minimum, median, 99th percentile and maximum. */
void latency_write_durations(struct json *json, const char *key, const struct distribution *set);
/* False if there is no terminal to browse on. */
bool latency_browse(const char *title, const struct timing *timing, const text_list *warnings);

/* Writes nothing if there are no spans. */
void span_diff_write_text(struct out *out, const struct span_diff *diff, bool has_colour);
void span_diff_write_json(struct json *json, const char *key, const struct span_diff *diff);

#endif
