/* A stand-in for the names of LiteOS-A that the driver of /dev/perf uses. */
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#include "los_perf.h"

#include <stdbool.h>
#include <sys/types.h>

struct file;

struct file_operations_vfs {
    int (*open)(struct file *file);
    int (*close)(struct file *file);
    ssize_t (*read)(struct file *file, char *buffer, size_t size);
    ssize_t (*write)(struct file *file, const char *buffer, size_t size);
    int (*ioctl)(struct file *file, int request, unsigned long argument);
};

int register_driver(const char *path, const struct file_operations_vfs *operations, mode_t mode,
                    void *data);

#define LOS_MODULE_INIT(function, level)                                                           \
    static __attribute__((constructor)) void run_##function(void)                                  \
    {                                                                                              \
        (void)function();                                                                          \
    }                                                                                              \
    extern int module_is_initialised

#define LOS_WAIT_FOREVER 0xFFFFFFFFU
typedef bool LosMux;
UINT32 LOS_MuxInit(LosMux *mutex, const void *attributes);
UINT32 LOS_MuxLock(LosMux *mutex, UINT32 timeout);
UINT32 LOS_MuxUnlock(LosMux *mutex);

/* The caller's addresses below this are not mapped. */
#define FIRST_MAPPED_ADDRESS 4096U
int standin_copy(void *to, const void *from, size_t size);
#define LOS_CopyToKernel(to, room, from, size) standin_copy(to, from, size)
#define LOS_CopyFromKernel(to, room, from, size) standin_copy(to, from, size)
#define LOS_ArchCopyFromUser standin_copy
#define LOS_ArchCopyToUser standin_copy

/* ---- All that the tests see of this kernel, which is a shared library ---- */

struct device_node {
    const char *path;
    mode_t mode;
    const struct file_operations_vfs *operations;
};

__attribute__((visibility("default"))) const struct device_node *kernel_device(void);
__attribute__((visibility("default"))) void kernel_allocate(unsigned times);

#endif
