/* `record` and `stat` on a board. */
#ifndef BAREPERF_RECORD_BOARD_BOARD_H
#define BAREPERF_RECORD_BOARD_BOARD_H

#include "record/board/link.h"
#include "record/run/counting.h"

struct board_setup {
    struct link_options link;
    bool ends_at_stop; /* of the firmware's own measurement */
};

/*
 * Runs the board's perf command if the options ask for a measurement, and otherwise saves what the
 * firmware sends. Once there is something to save, a link that ends early is only a warning.
 */
struct error *board_record(const struct board_setup *setup, const struct measure_options *options,
                           int *status);
/* As counting_run(), through the board's `perf stat`. */
struct error *board_count(const struct link_options *link, const struct counting_setup *setup,
                          struct counts *counts, int *status);

#endif
