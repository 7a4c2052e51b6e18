/* What `diff` shows. */
#ifndef BAREPERF_VIEW_DIFF_H
#define BAREPERF_VIEW_DIFF_H

#include "profile/diff.h"

/* Of the rows that are within noise, only the first `most_noisy_rows` are listed. */
void diff_write_text(const struct diff *diff, size_t most_noisy_rows, bool has_colour,
                     struct out *out);
void diff_write_json(const struct diff *diff, struct out *out);
/* A flame graph of the later profile, coloured by change. The profiles must have stacks. */
void diff_write_svg(const struct diff *diff, struct out *out);

#endif
