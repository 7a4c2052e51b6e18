/* Turns the library's messages into the records of names and maps that the kernel would write. */
#ifndef BAREPERF_RECORD_HEAP_SIDEBAND_H
#define BAREPERF_RECORD_HEAP_SIDEBAND_H

#include "record/heap/receiver.h"
#include "write/records.h"

/* For MESSAGE_START, MESSAGE_NAME and MESSAGE_CODE. */
void heap_send_sideband(const struct received *received, uint32_t pid, struct record_sink *sink);

#endif
