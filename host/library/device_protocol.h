/*
 * /dev/perf's operations for clients on Linux. Each says why it refuses. A client is one open file,
 * named by a number above 0. Call them from one thread.
 */
#ifndef BAREPERF_LIBRARY_DEVICE_PROTOCOL_H
#define BAREPERF_LIBRARY_DEVICE_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

int device_configure(uint64_t client, const void *bytes, size_t size);
int device_control(unsigned request, uintptr_t argument);
int device_read(uint64_t client, void *buffer, size_t size);
void device_close(uint64_t client);

#endif
