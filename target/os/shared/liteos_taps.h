/*
 * What LiteOS-A and LiteOS-M share: OsHookCall, redefined to call the profiler as well.
 *
 * Each of the kernels' hooks has one slot, which their trace module wants too, and the hooks exist
 * only in debug builds. A tap needs no slot and no debug build. To tap a hook, define
 * BAREPERF_TAP_<its type> as `~, macro`; the macro gets the hook's arguments.
 * The includer defines BAREPERF_KERNEL_HOOKS as 1 if the kernel's own hooks are built.
 */
#ifndef BAREPERF_LITEOS_TAPS_H
#define BAREPERF_LITEOS_TAPS_H

#include "bareperf_port.h"
#include "liteos_memory.h"

#define BAREPERF_TAP_PICK(...) BAREPERF_IS_SET_SECOND(__VA_ARGS__)
#define BAREPERF_TAP_NOTHING(...) (void)0

#undef OsHookCall
#if BAREPERF_KERNEL_HOOKS
#define OsHookCall(type, ...)                                                                      \
    do {                                                                                           \
        BAREPERF_TAP_PICK(BAREPERF_TAP_##type, BAREPERF_TAP_NOTHING, ~)(__VA_ARGS__);              \
        type##_CallHook(__VA_ARGS__);                                                              \
    } while (0)
#else
#define OsHookCall(type, ...)                                                                      \
    BAREPERF_TAP_PICK(BAREPERF_TAP_##type, BAREPERF_TAP_NOTHING, ~)(__VA_ARGS__)
#endif

#define BAREPERF_TAP_LOS_HOOK_TYPE_MEM_ALLOC ~, BAREPERF_TAP_ALLOC
#define BAREPERF_TAP_LOS_HOOK_TYPE_MEM_ALLOCALIGN ~, BAREPERF_TAP_ALLOC_ALIGN
#define BAREPERF_TAP_LOS_HOOK_TYPE_MEM_REALLOC ~, BAREPERF_TAP_REALLOC
#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_CREATE ~, BAREPERF_TAP_TASK_CREATE
#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_DELETE ~, BAREPERF_TAP_TASK_DELETE
#define BAREPERF_TAP_LOS_HOOK_TYPE_MOVEDTASKTOREADYSTATE ~, BAREPERF_TAP_READY
#define BAREPERF_TAP_LOS_HOOK_TYPE_MOVEDTASKTOSUSPENDEDLIST ~, BAREPERF_TAP_SUSPEND
#define BAREPERF_TAP_LOS_HOOK_TYPE_TASK_PRIMODIFY ~, BAREPERF_TAP_PRIORITY
#define BAREPERF_TAP_LOS_HOOK_TYPE_SEM_PEND ~, BAREPERF_TAP_SEM_PEND
#define BAREPERF_TAP_LOS_HOOK_TYPE_SEM_POST ~, BAREPERF_TAP_SEM_POST

#define BAREPERF_TAP_TIMELINE(call) (BAREPERF_TIMELINE_IS_ARMED ? (call) : (void)0)
#define BAREPERF_TAP_TASK_DELETE(task) bareperf_hook_task_end((task)->taskID)

#define BAREPERF_TAP_ALLOC(pool, block, size)                                                      \
    do {                                                                                           \
        bareperf_tap_alloc(block, size);                                                           \
        BAREPERF_TAP_HEAP_ALLOC(block, size);                                                      \
    } while (0)
#define BAREPERF_TAP_ALLOC_ALIGN(pool, block, size, boundary) BAREPERF_TAP_ALLOC(pool, block, size)
/* With no old block the kernel goes on to LOS_MemAlloc, and with no size it only frees. */
#define BAREPERF_TAP_REALLOC(pool, old, size)                                                      \
    do {                                                                                           \
        bareperf_tap_alloc((size) != 0 ? (old) : NULL, size);                                      \
        BAREPERF_TAP_HEAP_REALLOC();                                                               \
    } while (0)
#define BAREPERF_TAP_TASK_CREATE(task) bareperf_names_changed()

BAREPERF_HOOK bareperf_tap_alloc(const void *block, uintptr_t size)
{
    if (block != NULL) {
        bareperf_hook_alloc(size);
    }
}

#endif
