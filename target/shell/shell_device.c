#include "bareperf_device.h"

#include <stdint.h>

#include "los_perf.h"

#define DEVICE_PIECE 256U /* bytes of stack, in place of a heap copy of the whole read */

static bool device_copy_directly(void *to, const void *from, size_t size)
{
    if (to == NULL || from == NULL) {
        return false;
    }
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = ((const char *)from)[i];
    }
    return true;
}

long bareperf_device_write(const void *buffer, size_t size, bareperf_device_copy *copy_in)
{
    PerfConfigAttr attr;

    if (copy_in == NULL) {
        copy_in = device_copy_directly;
    }
    if (size != sizeof attr || !copy_in(&attr, buffer, size) || LOS_PerfConfig(&attr) != LOS_OK) {
        return BAREPERF_DEVICE_REFUSED;
    }
    return 0;
}

long bareperf_device_read(void *buffer, size_t size, bareperf_device_copy *copy_out)
{
    char piece[DEVICE_PIECE] = {0};
    char *to = buffer;
    size_t left = size < INT32_MAX ? size : INT32_MAX;
    long moved = 0;

    if (copy_out == NULL) {
        copy_out = device_copy_directly;
    }
    while (left > 0) {
        UINT32 wanted = left < sizeof piece ? (UINT32)left : sizeof piece;

        /* Reading consumes, so first find out whether the bytes will have a place. */
        if (!copy_out(to, piece, wanted)) {
            break;
        }
        UINT32 got = LOS_PerfDataRead(piece, wanted);
        if (got == 0 || !copy_out(to, piece, got)) {
            break;
        }
        to += got;
        left -= got;
        moved += (long)got;
    }
    return moved > 0 ? moved : BAREPERF_DEVICE_REFUSED;
}

int bareperf_device_ioctl(unsigned long request, unsigned long argument)
{
    switch (request) {
    case BAREPERF_DEVICE_START:
        LOS_PerfStart((UINT32)argument);
        return 0;
    case BAREPERF_DEVICE_STOP:
        LOS_PerfStop();
        return 0;
    default:
        return BAREPERF_DEVICE_REFUSED;
    }
}
