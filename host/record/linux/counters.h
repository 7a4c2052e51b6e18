/* Counting events. */
#ifndef BAREPERF_RECORD_LINUX_COUNTERS_H
#define BAREPERF_RECORD_LINUX_COUNTERS_H

#include "record/linux/event.h"
#include "record/linux/scope.h"

struct counters;

/*
 * Opens the events, stopped. One that cannot be counted gets a `problem` and is no failure.
 * The events and the scope must outlive the result.
 */
struct error *counters_open(event_list *events, struct scope *scope, bool is_per_cpu,
                            struct counters **result);
/* Adds a row for each thread that has events of its own. It includes those that it makes later. */
void counters_split_by_thread(struct counters *counters);
void counters_close(struct counters *counters);

/* A scope that starts at exec needs no start. */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);

/* When this descriptor is readable, call counters_drain(). It is -1 if there is no need. */
int counters_wake_file(const struct counters *counters);
void counters_drain(struct counters *counters);

enum count_span {
    SINCE_OPENING,
    SINCE_LAST_INTERVAL, /* and a new interval begins */
};

/* Appends the events' rows. */
void counters_read(struct counters *counters, enum count_span span, struct counts *counts);

#endif
