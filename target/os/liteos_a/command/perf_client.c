/* The library's calls that the command makes, carried out by the kernel. */
#include "../device/liteos_a_call.h"
#include "bareperf_device.h"
#include "perf_program.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int device = -1;

static bool call_kernel(struct liteos_a_call *call)
{
    call->result = LOS_ERRNO_PERF_STATUS_INVALID;
    return ioctl(device, LITEOS_A_CALL_REQUEST, call) == 0;
}

static struct liteos_a_call ask(uint32_t operation, uint32_t first, uint32_t second)
{
    struct liteos_a_call call = {.operation = operation, .first = first, .second = second};

    (void)call_kernel(&call);
    return call;
}

const char *perf_connect(void)
{
    struct liteos_a_call call = {.operation = LITEOS_A_STATUS};

    device = open(BAREPERF_DEVICE_PATH, O_RDWR | O_CLOEXEC);
    if (device < 0) {
        return strerror(errno);
    }
    return call_kernel(&call) ? NULL : "the kernel and this program come from different builds";
}

uint32_t bareperf_configure(const PerfConfigAttr *attr, const struct bareperf_extras *extras)
{
    struct liteos_a_call call = {.operation = LITEOS_A_CONFIGURE, .attr = *attr, .extras = *extras};

    (void)call_kernel(&call);
    return call.result;
}

uint32_t bareperf_start(uint32_t section)
{
    return ask(LITEOS_A_START, section, 0).result;
}

uint32_t bareperf_stop(void)
{
    return ask(LITEOS_A_STOP, 0, 0).result;
}

enum PerfStatus bareperf_status(void)
{
    return (enum PerfStatus)ask(LITEOS_A_STATUS, 0, 0).result;
}

bool bareperf_supports(uint32_t type, uint32_t id)
{
    return ask(LITEOS_A_SUPPORTS, type, id).result == 1;
}

uint32_t bareperf_count(uint32_t event, uint32_t cpu, uint64_t *count)
{
    struct liteos_a_call call = ask(LITEOS_A_COUNT, event, cpu);

    *count = call.number;
    return call.result;
}

uint64_t bareperf_elapsed_us(void)
{
    return ask(LITEOS_A_ELAPSED, 0, 0).number;
}

void bareperf_losses(struct bareperf_losses *losses)
{
    *losses = ask(LITEOS_A_LOSSES, 0, 0).losses;
}

VOID LOS_PerfStop(VOID)
{
    (void)ioctl(device, BAREPERF_DEVICE_STOP, NULL);
}

UINT32 LOS_PerfDataRead(CHAR *dest, UINT32 size)
{
    ssize_t got = read(device, dest, size);

    return got > 0 ? (UINT32)got : 0;
}
