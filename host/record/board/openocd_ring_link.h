/* Empties the target's buffer through OpenOCD's Tcl port, while the core runs. */
#ifndef BAREPERF_RECORD_BOARD_OPENOCD_RING_LINK_H
#define BAREPERF_RECORD_BOARD_OPENOCD_RING_LINK_H

#include "record/board/link.h"

extern const struct link_type openocd_ring_link;

#endif
