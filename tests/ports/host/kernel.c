/* As much of a kernel as the library and LiteOS-A's driver need in order to run in a process. */
#include "core/arch.h"
#include "standin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct device_node node;

int register_driver(const char *path, const struct file_operations_vfs *operations, mode_t mode,
                    void *data)
{
    (void)data;
    node = (struct device_node){path, mode, operations};
    return 0;
}

const struct device_node *kernel_device(void)
{
    return &node;
}

void kernel_allocate(unsigned times)
{
    for (unsigned i = 0; i < times; i++) {
        bareperf_hook_alloc(1000 + i);
    }
}

UINT32 LOS_MuxInit(LosMux *mutex, const void *attributes)
{
    (void)attributes;
    *mutex = false;
    return LOS_OK;
}

UINT32 LOS_MuxLock(LosMux *mutex, UINT32 timeout)
{
    (void)timeout;
    if (*mutex) {
        abort(); /* some path did not unlock it */
    }
    *mutex = true;
    return LOS_OK;
}

UINT32 LOS_MuxUnlock(LosMux *mutex)
{
    *mutex = false;
    return LOS_OK;
}

int standin_copy(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to < FIRST_MAPPED_ADDRESS || (uintptr_t)from < FIRST_MAPPED_ADDRESS) {
        return 1;
    }
    memcpy(to, from, size);
    return 0;
}

void bareperf_arch_event(uint32_t armed, uintptr_t value)
{
    bareperf_software_event(armed, value, 0, 0);
}

uint32_t bareperf_port_task(void)
{
    return 1;
}

uint32_t bareperf_port_process(void)
{
    return 2;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    (void)task;
    *idle = false;
    return "allocator";
}

const void *bareperf_port_build_note(void)
{
    return NULL;
}

uint32_t bareperf_port_init(void)
{
    return LOS_OK;
}

uint64_t bareperf_port_time(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint32_t bareperf_port_time_hz(void)
{
    return 1000000;
}

uint32_t bareperf_port_irq(void)
{
    return BAREPERF_IN_TASK;
}

void bareperf_port_print(const char *line)
{
    (void)fputs(line, stdout);
}
