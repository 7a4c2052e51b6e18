/*
 * Holds back the description of each process and kernel module until a sample needs it. That of a
 * whole system is far larger than what a client written for a board reads.
 */
#ifndef BAREPERF_LIBRARY_ON_DEMAND_H
#define BAREPERF_LIBRARY_ON_DEMAND_H

#include "base/id_map.h"
#include "base/vec.h"
#include "library/backlog.h"
#include "write/records.h"

struct held_process {
    struct out records;
    bool is_released; /* so its later records pass straight through */
};

/* All zeros is one that holds nothing. */
struct on_demand {
    struct id_map index_by_pid;
    VEC(struct held_process) processes;
    VEC(struct out) kernel_maps; /* one record each */
    size_t bytes_taken;
};

/* Holds the record back, or adds it to the backlog after all that it needs. */
void on_demand_add(struct on_demand *held, const struct perf_event_header *record,
                   struct backlog *backlog);
/* Leaves it holding nothing. */
void on_demand_clear(struct on_demand *held);

#endif
