/*
 * The operations of /dev/perf, with LiteOS-A's protocol and results, for any driver to wrap.
 * They need only the calls of los_perf.h. The driver lets one run at a time.
 */
#ifndef BAREPERF_DEVICE_H
#define BAREPERF_DEVICE_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BAREPERF_DEVICE_PATH "/dev/perf"
#define BAREPERF_DEVICE_MODE 0600 /* samples give away addresses, the kernel's too */

#define BAREPERF_DEVICE_START 0x5401U /* the argument is the section id, by value */
#define BAREPERF_DEVICE_STOP 0x5402U

#define BAREPERF_DEVICE_REFUSED (-22) /* -EINVAL */

/* Copies between the caller's memory and the driver's; false if the caller's is not there. Pass
 * NULL in its place if both are in one address space. */
typedef bool bareperf_device_copy(void *to, const void *from, size_t size);

/* Configures from exactly one PerfConfigAttr. Returns 0, not the size, or is refused. */
long bareperf_device_write(const void *buffer, size_t size, bareperf_device_copy *copy_in);

/* Moves up to size bytes of the recording and returns how many. Is refused if there are none or
 * the buffer is bad, which costs no data. The rest of the buffer may be overwritten. */
long bareperf_device_read(void *buffer, size_t size, bareperf_device_copy *copy_out);

/* Starts or stops, and returns 0 whatever the state. Other requests are refused. */
int bareperf_device_ioctl(unsigned long request, unsigned long argument);

#ifdef __cplusplus
}
#endif

#endif
