/* Samples a running Cortex-M by reading its DWT_PCSR register through OpenOCD's Tcl port. */
#ifndef BAREPERF_RECORD_BOARD_PCSR_LINK_H
#define BAREPERF_RECORD_BOARD_PCSR_LINK_H

#include "record/board/link.h"

extern const struct link_type pcsr_link;

#endif
