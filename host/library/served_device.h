/* LiteOS-A's /dev/perf as a FUSE file. */
#ifndef BAREPERF_LIBRARY_SERVED_DEVICE_H
#define BAREPERF_LIBRARY_SERVED_DEVICE_H

#include "base/error.h"

/* Covers an existing empty file until SIGTERM, SIGINT or SIGHUP. Only its owner can open it. */
struct error *device_serve(const char *path);

#endif
