#include "record/halt/kernels.h"

#include "symbol/elf_symbols.h"

static const struct kernel kernels[] = {
    {"FreeRTOS", "pxCurrentTCB|pxCurrentTCBs", "pcTaskName",
     .idle = "xIdleTaskHandles|xIdleTaskHandle", .started = "xSchedulerRunning"},
    {"LiteOS-M", "g_losTask.runTask", "taskName", "taskID", .idle = "g_idleTaskID",
     .started = "g_taskScheduled"},
    {"NuttX", "g_running_tasks", "name", "pid", .idle = "g_idletcb", .started = "g_nx_initstate",
     .last_early_stage = 4},
    {"ThreadX", "_tx_thread_current_ptr", "tx_thread_name", .starting = "_tx_thread_system_state",
     .idles_without_task = true},
    {"Zephyr", "_kernel.cpus.current", "name", .idle = "z_idle_threads"},
};

const struct kernel *kernel_of(struct binary *binary)
{
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        if (variable_path_find(binary, kernels[i].current).kind == VALUE_POINTER)
            return &kernels[i];
    }
    return NULL;
}

const struct kernel *kernel_by_symbols(const struct elf_file *file)
{
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const char *path = kernels[i].current;
        char *name = mem_format("%.*s", (int)strcspn(path, ".|"), path);
        bool is_there = elf_symbols_value(file, name, &(uint64_t){0});
        free(name);
        if (is_there)
            return &kernels[i];
    }
    return NULL;
}
