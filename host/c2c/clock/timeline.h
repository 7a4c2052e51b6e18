/* A recording's clock samples in order of time, each with the memory that it shows in use. */
#ifndef BAREPERF_C2C_CLOCK_TIMELINE_H
#define BAREPERF_C2C_CLOCK_TIMELINE_H

#include "c2c/line_sample.h"

enum tick_kind {
    TICK_CLOCK,
    TICK_BREAKPOINT, /* its first touch is that of the instruction where it stopped */
    TICK_WATCHPOINT,
};

struct tick {
    uint64_t time;
    uint64_t identity;     /* sample_identity() */
    uint64_t code_address; /* of a breakpoint, or of a stalled access without its data address */
    uint32_t pid, tid, cpu;
    uint32_t thread; /* counts from 0 */
    uint32_t first_touch;
    uint8_t touch_count;
    uint8_t kind;
};

typedef VEC(struct tick) tick_list;

/* All zeros is an empty one. */
struct timeline {
    tick_list ticks;
    VEC(struct touch) touches;
    VEC(uint64_t) clock_ticks_by_thread;
};

/* Also fills in the report's coverage. Breakpoints lend their touches, and are not kept. */
struct error *timeline_read(struct timeline *timeline, struct c2c_report *report);
void timeline_free(struct timeline *timeline);

#endif
