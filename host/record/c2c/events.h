/* The events that `c2c record` samples: the CPU's own, or else the clock. */
#ifndef BAREPERF_RECORD_C2C_EVENTS_H
#define BAREPERF_RECORD_C2C_EVENTS_H

#include "base/out.h"
#include "record/linux/event.h"
#include "record/options.h"

#define CLOCK_EVENT_NAME "clock"

struct memory_request {
    text_list names;       /* as memory_events_list() gives them; empty for the usual ones */
    uint64_t least_cycles; /* of the loads to sample */
    uint64_t period;       /* or 0 */
    bool only_user, only_kernel;
    bool rules_out_spe; /* call chains or whole CPUs are wanted */
    bool may_see_physical_addresses;
    bool is_amd_family_19h;
    const char *pmu_root;
};

/* For this machine and this user. */
struct memory_request memory_request_default(void);

/* Every name that -e takes, and whether the machine has it. */
void memory_events_list(const struct memory_request *request, struct out *out);
/* Appends hardware events. If none was named and none suits, it appends none and sets `why_not`. */
struct error *memory_events_add(event_list *events, const struct memory_request *request,
                                const char **why_not);

/* The positions of what clock_events_add() appends to an empty list. */
enum clock_event {
    CLOCK_TICKS,
    CLOCK_BREAKPOINTS,
    CLOCK_WATCHPOINTS,
    CLOCK_THREAD_POINTERS,
};

struct error *clock_events_add(event_list *events, const struct measure_options *options);

#endif
