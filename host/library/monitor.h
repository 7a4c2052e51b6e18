/*
 * Events that stay open, and count or sample between each start and stop. This header leaves out
 * <linux/perf_event.h>, whose names clash with those of los_perf.h.
 */
#ifndef BAREPERF_LIBRARY_MONITOR_H
#define BAREPERF_LIBRARY_MONITOR_H

#include "library/backlog.h"
#include "record/counts.h"
#include "record/options.h"

struct monitor_request {
    struct measure_options options; /* each item of `events` names exactly one */
    VEC(uint64_t) periods;          /* one for each event, in its own unit */
    bool is_sampling;
    struct arena texts;
};

void monitor_request_free(struct monitor_request *request);

struct monitor;

/* An event that this machine or user cannot have fails with the error number ENODEV. */
struct error *monitor_open(const struct monitor_request *request, struct backlog *backlog,
                           struct monitor **result);
void monitor_close(struct monitor *monitor);

/* Each section adds a whole perf.data, in the pipe form, to the backlog. */
void monitor_start(struct monitor *monitor, uint32_t section);
void monitor_stop(struct monitor *monitor);

/* While it runs, call monitor_drain() when this is readable, and now and then. -1: never. */
int monitor_wake_file(const struct monitor *monitor);
void monitor_drain(struct monitor *monitor);

/* Appends the counts since the last start. A monitor that samples has none. */
void monitor_read_counts(struct monitor *monitor, struct counts *counts);

#endif
