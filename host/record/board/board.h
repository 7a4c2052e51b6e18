/* `record`, `top` and `stat` on a board. */
#ifndef BAREPERF_RECORD_BOARD_BOARD_H
#define BAREPERF_RECORD_BOARD_BOARD_H

#include "record/board/link.h"
#include "record/run/counting.h"
#include "record/source.h"

/*
 * Runs the board's perf command if the options ask for a measurement, and otherwise takes what the
 * firmware sends. Once there is something to save, a link that ends early is only a warning.
 */
struct error *board_open(const struct source_setup *setup, const struct link_options *link,
                         struct live_source **source);
/* As counting_run(), through the board's `perf stat`. */
struct error *board_count(const struct link_options *link, const struct counting_setup *setup,
                          struct counts *counts, int *status);

#endif
