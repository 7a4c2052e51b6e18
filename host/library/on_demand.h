/*
 * Holds back the description of each process and kernel module until a record needs it. That of a
 * whole system is far larger than what a client written for a board reads.
 */
#ifndef BAREPERF_LIBRARY_ON_DEMAND_H
#define BAREPERF_LIBRARY_ON_DEMAND_H

#include "base/id_map.h"
#include "base/vec.h"
#include "library/backlog.h"
#include "write/records.h"

/* All zeros is one that holds nothing. */
struct on_demand {
    struct id_map index_by_pid;
    VEC(struct out) processes;   /* each one's records */
    VEC(struct out) kernel_maps; /* one record each */
};

/* Keeps a name or a map that describes what ran before the start. */
void on_demand_hold(struct on_demand *held, const struct perf_event_header *record);
/* Adds, once, what has to come before this record. */
void on_demand_release(struct on_demand *held, const struct perf_event_header *record,
                       struct backlog *backlog);
/* Leaves it holding nothing. */
void on_demand_clear(struct on_demand *held);

#endif
