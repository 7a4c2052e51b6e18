/*
 * Turns on the spans of processes that were not started with the recorder's address, by setting the
 * switch in their copy of libbareperf. That takes the right to debug them, but stops nothing.
 */
#ifndef BAREPERF_RECORD_TIMELINE_SPAN_SWITCHES_H
#define BAREPERF_RECORD_TIMELINE_SPAN_SWITCHES_H

#include "record/timeline/shared_memory.h"
#include "write/records.h"

struct found_switch {
    uint32_t pid;
    uint32_t tries_left; /* the loader may not have mapped the library's data yet */
    uint64_t address;
};

/* Set the first two, and leave the rest zeros. */
struct span_switches {
    struct shared_memory_listener *listener;
    bool is_address_inherited; /* so a process that is out of reach needs no warning */
    VEC(struct found_switch) pending, turned_on;
    bool has_warned;
};

void span_switches_take_map(struct span_switches *switches, const struct mmap2_record *map);
void span_switches_turn_on(struct span_switches *switches);
/* Turns off those that it turned on. */
void span_switches_close(struct span_switches *switches);

#endif
