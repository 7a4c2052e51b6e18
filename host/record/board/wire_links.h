/* The links on which the firmware itself sends, and which carry its console. */
#ifndef BAREPERF_RECORD_BOARD_WIRE_LINKS_H
#define BAREPERF_RECORD_BOARD_WIRE_LINKS_H

#include "record/board/link.h"

extern const struct link_type serial_link, tcp_link;

#endif
