/* What `diff` shows. */
#ifndef BAREPERF_VIEW_DIFF_H
#define BAREPERF_VIEW_DIFF_H

#include "base/json.h"
#include "profile/diff.h"

/* "more", "less", "new", "gone" or "noise". */
const char *diff_verdict(const struct change *change);
/* Of the rows that are within noise, only the first `most_noisy_rows` are listed. */
void diff_write_text(const struct diff *diff, size_t most_noisy_rows, bool has_colour,
                     struct out *out);
/* Into an object that is open. */
void diff_write_json_members(const struct diff *diff, struct json *json);
/* The members that the whole and each row have. */
void diff_write_json_change(struct json *json, const struct change *change);
/* A flame graph of each side, coloured by change. The diff must suit diff_flame_build(). */
void diff_write_svg(const struct diff *diff, struct out *out);

#endif
