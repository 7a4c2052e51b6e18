/* /dev/perf in LiteOS-A's file system. */
#include "bareperf_device.h"
#include "liteos_a_call.h"

#include <errno.h>

#include "fs/driver.h"
#include "los_init.h"
#include "los_mux.h"
#include "user_copy.h"

#ifdef LOSCFG_PERF_DEVICE_OPEN_TO_ALL
#define LITEOS_A_DEVICE_MODE 0666
#else
#define LITEOS_A_DEVICE_MODE BAREPERF_DEVICE_MODE
#endif

static LosMux liteos_a_device_mutex;

static bool liteos_a_copy_in(void *to, const void *from, size_t size)
{
    return LOS_CopyToKernel(to, size, from, size) == 0;
}

static bool liteos_a_copy_out(void *to, const void *from, size_t size)
{
    return LOS_CopyFromKernel(to, size, from, size) == 0;
}

static int liteos_a_open_or_close(struct file *file)
{
    (void)file;
    return 0;
}

static ssize_t liteos_a_read(struct file *file, char *buffer, size_t size)
{
    (void)file;
    (void)LOS_MuxLock(&liteos_a_device_mutex, LOS_WAIT_FOREVER);
    long result = bareperf_device_read(buffer, size, liteos_a_copy_out);
    (void)LOS_MuxUnlock(&liteos_a_device_mutex);
    return result;
}

static ssize_t liteos_a_write(struct file *file, const char *buffer, size_t size)
{
    (void)file;
    (void)LOS_MuxLock(&liteos_a_device_mutex, LOS_WAIT_FOREVER);
    long result = bareperf_device_write(buffer, size, liteos_a_copy_in);
    (void)LOS_MuxUnlock(&liteos_a_device_mutex);
    return result;
}

#if BAREPERF_ACCOUNTS && BAREPERF_COUNTING
static uint32_t liteos_a_configure(struct liteos_a_call *call)
{
    /* The library would keep these pointers, and they are the program's. */
    for (size_t i = 0; i < PERF_MAX_EVENT; i++) {
        call->extras.names[i] = NULL;
    }
    call->extras.task_counts = NULL;
    call->extras.task_counts_nr = 0;
    return bareperf_configure(&call->attr, &call->extras);
}

static int liteos_a_serve_call(void *argument)
{
    struct liteos_a_call call;

    if (LOS_ArchCopyFromUser(&call, argument, sizeof call) != 0) {
        return -EFAULT;
    }
    switch (call.operation) {
    case LITEOS_A_CONFIGURE:
        call.result = liteos_a_configure(&call);
        break;
    case LITEOS_A_START:
        call.result = bareperf_start(call.first);
        break;
    case LITEOS_A_STOP:
        call.result = bareperf_stop();
        break;
    case LITEOS_A_STATUS:
        call.result = bareperf_status();
        break;
    case LITEOS_A_SUPPORTS:
        call.result = bareperf_supports(call.first, call.second);
        break;
    case LITEOS_A_COUNT:
        call.result = bareperf_count(call.first, call.second, &call.number);
        break;
    case LITEOS_A_ELAPSED:
        call.number = bareperf_elapsed_us();
        break;
    case LITEOS_A_LOSSES:
        bareperf_losses(&call.losses);
        break;
    default:
        return -EINVAL;
    }
    return LOS_ArchCopyToUser(argument, &call, offsetof(struct liteos_a_call, attr)) ? -EFAULT : 0;
}
#endif

static int liteos_a_serve_ioctl(unsigned request, unsigned long argument)
{
#if BAREPERF_ACCOUNTS && BAREPERF_COUNTING
    if (request == LITEOS_A_CALL_REQUEST) {
        return liteos_a_serve_call((void *)argument);
    }
#endif
    return bareperf_device_ioctl(request, argument);
}

static int liteos_a_ioctl(struct file *file, int request, unsigned long argument)
{
    (void)file;
    (void)LOS_MuxLock(&liteos_a_device_mutex, LOS_WAIT_FOREVER);
    int result = liteos_a_serve_ioctl((unsigned)request, argument);
    (void)LOS_MuxUnlock(&liteos_a_device_mutex);
    return result;
}

static UINT32 liteos_a_register_device(VOID)
{
    static const struct file_operations_vfs operations = {
        .open = liteos_a_open_or_close,
        .close = liteos_a_open_or_close,
        .read = liteos_a_read,
        .write = liteos_a_write,
        .ioctl = liteos_a_ioctl,
    };
    UINT32 error = LOS_MuxInit(&liteos_a_device_mutex, NULL);

    if (error != LOS_OK) {
        return error;
    }
    return (UINT32)register_driver(BAREPERF_DEVICE_PATH, &operations, LITEOS_A_DEVICE_MODE, NULL);
}

LOS_MODULE_INIT(liteos_a_register_device, LOS_INIT_LEVEL_KMOD_EXTENDED);
