/* The trace of a Cortex-M's SWO pin, from a file, a TCP port or a serial device. */
#ifndef BAREPERF_RECORD_BOARD_SWO_LINK_H
#define BAREPERF_RECORD_BOARD_SWO_LINK_H

#include "record/board/link.h"

extern const struct link_type swo_link;

#endif
