/* The part of bareperf_freertos.h that follows the heap and the tasks' stacks. */
#ifndef BAREPERF_FREERTOS_MEMORY_H
#define BAREPERF_FREERTOS_MEMORY_H

#include "bareperf_memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Not for direct use. */
struct bareperf_freertos_layout;
bool bareperf_freertos_measure_block(const void *block, uintptr_t *size);
void bareperf_freertos_block_freed(const void *block);
void bareperf_freertos_stack_created(const void *task,
                                     const struct bareperf_freertos_layout *layout);
void bareperf_freertos_stack_deleted(const void *task);

#ifdef __cplusplus
}
#endif

#if (BAREPERF_HEAP_RECORDS && defined(traceFREE)) ||                                               \
    (BAREPERF_STACK_RECORDS && defined(traceTASK_DELETE))
#error "bareperf uses one of your trace macros: to keep yours, start its name with BAREPERF_ALSO_"
#endif

#if BAREPERF_HEAP_RECORDS
/* From V11.2 on, traceMALLOC gets no size for a failure. This names the parameter that has it. */
#ifndef BAREPERF_FREERTOS_WANTED_SIZE
#define BAREPERF_FREERTOS_WANTED_SIZE xWantedSize
#endif
#define BAREPERF_FREERTOS_ALLOCATED(block, size)                                                   \
    do {                                                                                           \
        uintptr_t bareperf_size = (size) != 0 ? (size) : BAREPERF_FREERTOS_WANTED_SIZE;            \
        if (bareperf_freertos_measure_block(block, &bareperf_size)) {                              \
            bareperf_hook_heap_alloc(block, bareperf_size);                                        \
        }                                                                                          \
    } while (0)
#ifndef BAREPERF_ALSO_traceFREE
#define BAREPERF_ALSO_traceFREE(block, size)
#endif
#define traceFREE(block, size)                                                                     \
    do {                                                                                           \
        bareperf_freertos_block_freed(block);                                                      \
        BAREPERF_ALSO_traceFREE(block, size);                                                      \
    } while (0)
#else
#define BAREPERF_FREERTOS_ALLOCATED(block, size) ((void)0)
#if defined(BAREPERF_ALSO_traceFREE) && !defined(traceFREE)
#define traceFREE(block, size) BAREPERF_ALSO_traceFREE(block, size)
#endif
#endif

#if BAREPERF_STACK_RECORDS
#define BAREPERF_FREERTOS_STACK_CREATED(task, layout) bareperf_freertos_stack_created(task, layout)
#define BAREPERF_FREERTOS_STACK_DELETED(task) bareperf_freertos_stack_deleted(task)
#else
#define BAREPERF_FREERTOS_STACK_CREATED(task, layout) ((void)0)
#define BAREPERF_FREERTOS_STACK_DELETED(task) ((void)0)
#endif

#endif
