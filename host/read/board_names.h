/* Names for the events and tasks that the stream and the classic format give as numbers. */
#ifndef BAREPERF_READ_BOARD_NAMES_H
#define BAREPERF_READ_BOARD_NAMES_H

#include "read/recording.h"

/* The usual name, interned in `names`. */
NEVER_NULL const char *board_event_name(struct names *names, uint32_t type, uint32_t id);
enum event_unit board_event_unit(uint32_t type);
/* For a task that has no name. Its id may be an address. */
NEVER_NULL const char *board_task_name(struct names *names, uint32_t tid);

#endif
