/* Opening a serial device. */
#ifndef BAREPERF_RECORD_BOARD_SERIAL_H
#define BAREPERF_RECORD_BOARD_SERIAL_H

#include "base/error.h"

/* Raw, 8N1, with no flow control. The descriptor does not block. */
struct error *serial_open(const char *path, uint64_t baud, int *file);

#endif
