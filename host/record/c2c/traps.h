/* A hardware breakpoint or watchpoint on one thread, which turns itself off after a few hits. */
#ifndef BAREPERF_RECORD_C2C_TRAPS_H
#define BAREPERF_RECORD_C2C_TRAPS_H

#include "write/records.h"

enum {
    /* x86-64 has four for each thread, and AArch64 at least two of each kind. */
    TRAPS_PER_THREAD = 4,
    MOST_TRAP_HITS = 8,
};

struct trap {
    int file;
    struct perf_event_mmap_page *ring;
    uint64_t armed_ns;
};

/*
 * `kind` is one of HW_BREAKPOINT_X, _W and _RW, and `fields` says what a hit's sample holds.
 * False if the thread is gone, or the machine or the user can have no more traps.
 */
bool trap_arm(struct trap *trap, const struct perf_event_attr *fields, uint32_t tid, uint32_t kind,
              uint64_t address, unsigned hits);
/* The hits so far, which last until the trap is closed. */
size_t trap_read(struct trap *trap, const struct sample_head *hits[MOST_TRAP_HITS]);
void trap_close(struct trap *trap);

/* The time from one hit of a watchpoint to the next, with nothing in between. 0 if unknown. */
uint64_t trap_measure_hit_ns(const struct perf_event_attr *fields);

#endif
