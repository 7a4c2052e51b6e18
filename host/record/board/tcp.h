/* Connecting to a TCP port. */
#ifndef BAREPERF_RECORD_BOARD_TCP_H
#define BAREPERF_RECORD_BOARD_TCP_H

#include "base/error.h"

/* `address` is HOST:PORT or [IPV6]:PORT; no HOST is this machine. The descriptor does not block. */
struct error *tcp_connect(const char *address, int *file);

#endif
