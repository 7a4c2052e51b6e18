/* Leads the `perf` program's calls on /dev/perf to the stand-in kernel. The link wraps them. */
#include "standin.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#define DEVICE_FILE INT_MAX
#define ALLOCATIONS_PER_NAP 40U

int __real_open(const char *path, int flags, mode_t mode);
int __real_nanosleep(const struct timespec *time, struct timespec *left);

static long result_of(long returned)
{
    if (returned < 0) {
        errno = (int)-returned;
        return -1;
    }
    return returned;
}

int __wrap_open(const char *path, int flags, mode_t mode)
{
    return strcmp(path, kernel_device()->path) == 0 ? DEVICE_FILE : __real_open(path, flags, mode);
}

/* The program reads and controls nothing else. */
ssize_t __wrap_read(int file, void *buffer, size_t size)
{
    return result_of(file == DEVICE_FILE ? kernel_device()->operations->read(NULL, buffer, size)
                                         : -EBADF);
}

int __wrap_ioctl(int file, int request, unsigned long argument)
{
    return (int)result_of(
        file == DEVICE_FILE ? kernel_device()->operations->ioctl(NULL, request, argument) : -EBADF);
}

/* The kernel is busy whenever the program sleeps. */
int __wrap_nanosleep(const struct timespec *time, struct timespec *left)
{
    kernel_allocate(ALLOCATIONS_PER_NAP);
    return __real_nanosleep(time, left);
}
