/* The core behind an OpenOCD server, for as long as it runs. */
#ifndef BAREPERF_RECORD_BOARD_OPENOCD_TARGET_H
#define BAREPERF_RECORD_BOARD_OPENOCD_TARGET_H

#include "record/board/fault_watch.h"
#include "record/board/openocd_client.h"

struct openocd_target {
    struct openocd_client client;
    const char *name;
    bool is_cortex_m;

    /* As of the last look. A core that reboots is out of reach for a moment. */
    bool is_running, is_in_reset;
    struct core_status status;

    struct fault_watch faults;
    uint64_t running_ms; /* when it was last seen to run */
};

/* What to do where a core cannot be read while it runs. */
extern const char OPENOCD_HALTING_ADVICE[];

/* Changes nothing in the target. After a failure there is nothing to close. */
struct error *openocd_target_open(const char *address, struct openocd_target *target);
/* Fails if the core has halted or faulted, or has been out of reach for longer than a reboot. */
struct error *openocd_target_look(struct openocd_target *target);
/* Why the core was not running at the last look. */
NEVER_NULL struct error *openocd_target_absence(const struct openocd_target *target);
void openocd_target_close(struct openocd_target *target);

#endif
