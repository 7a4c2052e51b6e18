/* `stat` on Linux: runs the command or attaches, and counts. */
#ifndef BAREPERF_RECORD_RUN_COUNTING_H
#define BAREPERF_RECORD_RUN_COUNTING_H

#include "base/error.h"
#include "record/counts.h"
#include "record/options.h"

struct counting_setup {
    const struct measure_options *options;
    bool is_per_cpu;
    uint64_t run_count;   /* 0 means 1 */
    uint64_t interval_ms; /* 0: none */
    /* `end_s` is from the start of the run. Returning false ends the run. */
    bool (*show_interval)(void *context, double end_s, const struct counts *counts);
    void *context;
};

/* `command_status` is that of the last run that failed. */
struct error *counting_run(const struct counting_setup *setup, struct counts *counts,
                           int *command_status);

#endif
