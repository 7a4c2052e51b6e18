/* Bytes to and from a serial device or a socket, whose descriptor does not block. */
#ifndef BAREPERF_RECORD_BOARD_WIRE_H
#define BAREPERF_RECORD_BOARD_WIRE_H

#include "base/out.h"

/* As link_receive(). */
struct error *wire_receive(int file, int timeout_ms, int wake_file, struct out *received);
struct error *wire_send(int file, const void *bytes, size_t size);

#endif
