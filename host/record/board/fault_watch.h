/*
 * Notices a Cortex-M that has faulted. Servers let such a core spin in its handler, and a vector
 * catch would keep that handler from making the device safe, or from calling bareperf_freeze().
 */
#ifndef BAREPERF_RECORD_BOARD_FAULT_WATCH_H
#define BAREPERF_RECORD_BOARD_FAULT_WATCH_H

#include "record/board/target_memory.h"

/* All zeros to begin with. */
struct fault_watch {
    uint32_t exception, looks;
    uint64_t since_ms;
};

/* Takes the number of the active exception. Fails once the core has stayed in a fault's handler. */
struct error *fault_watch_see(struct fault_watch *watch, uint32_t exception);

/* What the system control block says. All zeros if the server refuses to read it. */
struct core_status {
    bool is_known;
    uint32_t exception;
    bool has_data_cache; /* and it is enabled */
};

/* Bits of the Debug Halting Control and Status Register. The last is cleared by reading it. */
#define DHCSR_ADDRESS 0xE000EDF0U
#define DHCSR_HALTED 0x00020000U
#define DHCSR_ASLEEP 0x00040000U
#define DHCSR_RESET 0x02000000U

struct error *core_status_read(struct target_memory *memory, struct core_status *status);
/* For a Cortex-M that a server calls halted, as OpenOCD does with one that is held in reset. */
struct error *core_check_reset(struct target_memory *memory);

#endif
