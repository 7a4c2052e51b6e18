/* Names for the events and tasks that the stream and the classic format give as numbers. */
#ifndef BAREPERF_READ_BOARD_NAMES_H
#define BAREPERF_READ_BOARD_NAMES_H

#include "read/recording.h"

/* The usual name, interned in `names`. */
NEVER_NULL const char *board_event_name(struct names *names, uint32_t type, uint32_t id);
/* All but the name. */
struct event board_event(uint32_t type, uint32_t id);
/* For a task that has no name. Its id may be an address. */
NEVER_NULL const char *board_task_name(struct names *names, uint32_t tid);
/* Such as "irq/9" or "irq/SysTick". On Cortex-M, `number` is that of the exception. */
NEVER_NULL const char *board_interrupt_name(struct names *names, enum arch arch, uint32_t number);

#endif
