/* Opening a serial device. */
#ifndef BAREPERF_RECORD_BOARD_SERIAL_H
#define BAREPERF_RECORD_BOARD_SERIAL_H

#include "record/board/port_lock.h"

/* Raw, 8N1, with no flow control. The descriptor does not block. Release the lock after closing it.
 */
struct error *serial_open(const char *path, uint64_t baud, int *file, struct port_lock **lock);

#endif
