/* Empties the target's buffer through a GDB server, halting the target for each visit. */
#ifndef BAREPERF_RECORD_BOARD_GDB_LINK_H
#define BAREPERF_RECORD_BOARD_GDB_LINK_H

#include "record/board/link.h"

extern const struct link_type gdb_link;

#endif
