/* A program written for LiteOS-A's /dev/perf: only open, write, ioctl and read. */
#include <errno.h>
#include <fcntl.h>
#include <los_perf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "split.h"

int main(int word_count, char **words)
{
    static char data[1 << 20];
    PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_TIMED, {{PERF_COUNT_CPU_CLOCK, 500}}, 1, FALSE},
        .sampleType = PERF_RECORD_IP | PERF_RECORD_CALLCHAIN,
        .needSample = TRUE};
    int device = word_count == 2 ? open(words[1], O_RDWR) : -1;
    if (device < 0)
        return 10;
    if (write(device, &attr, sizeof attr - 1) != -1 || errno != EINVAL)
        return 11;
    if (read(device, data, sizeof data) != -1 || errno != EINVAL)
        return 12;
    if (write(device, &attr, sizeof attr) != 0 || ioctl(device, _IO('T', 1), 5) != 0)
        return 13;
    wanted_ms = 600;
    void *(*volatile uncloned)(void *) = work;
    uncloned(NULL);
    if (ioctl(device, _IO('T', 2), 0) != 0 || ioctl(device, _IO('T', 99), 0) != -1)
        return 14;
    for (ssize_t size; (size = read(device, data, sizeof data)) > 0;)
        fwrite(data, 1, size, stdout);
    return 0;
}
