/* The heap's hooks in LiteOS-A and LiteOS-M. They expand in los_memory.c, and use its names. */
#ifndef BAREPERF_LITEOS_MEMORY_H
#define BAREPERF_LITEOS_MEMORY_H

#include "bareperf_memory.h"

#if BAREPERF_HEAP_RECORDS

#define BAREPERF_LITEOS_GAP_FLAG 0x40000000U

/* LOS_MemAllocAlign leaves a gap before a block. Blocks go by the address without it, since that is
 * all that LOS_MemRealloc keeps. */
static inline const void *bareperf_liteos_without_gap(const void *block)
{
    uint32_t gap = block != NULL ? ((const uint32_t *)block)[-1] : 0;

    if ((gap & BAREPERF_LITEOS_GAP_FLAG) == 0) {
        return block;
    }
    return (const char *)block - (gap & ~BAREPERF_LITEOS_GAP_FLAG);
}

#define BAREPERF_LITEOS_NODE(block)                                                                \
    ((const struct OsMemNodeHead *)((uintptr_t)(block)-OS_MEM_NODE_HEAD_SIZE))
#define BAREPERF_LITEOS_SIZE(block, wanted)                                                        \
    ((block) != NULL ? OS_MEM_NODE_GET_SIZE(BAREPERF_LITEOS_NODE(block)->sizeAndFlag) : (wanted))

#define BAREPERF_TAP_LOS_HOOK_TYPE_MEM_FREE ~, BAREPERF_TAP_HEAP_FREE
#define BAREPERF_TAP_HEAP_FREE(pool, block)                                                        \
    bareperf_hook_heap_free(bareperf_liteos_without_gap(block))

#define BAREPERF_TAP_HEAP_ALLOC(block, wanted)                                                     \
    do {                                                                                           \
        const void *bareperf_block = bareperf_liteos_without_gap(block);                           \
        bareperf_hook_heap_alloc(bareperf_block, BAREPERF_LITEOS_SIZE(bareperf_block, wanted));    \
    } while (0)

/*
 * The kernel's hook comes before LOS_MemRealloc has a result, so the function needs this line.
 * Blocks that move would pass for leaks without it, so the label makes its absence an error.
 */
#define BAREPERF_LITEOS_REALLOCATED(old, block, wanted)                                            \
    do {                                                                                           \
    add_BAREPERF_LITEOS_REALLOCATED_to_this_function:                                              \
        bareperf_hook_heap_realloc(old, block, BAREPERF_LITEOS_SIZE(block, wanted));               \
    } while (0)
#define BAREPERF_TAP_HEAP_REALLOC()                                                                \
    do {                                                                                           \
        if (0) {                                                                                   \
            goto add_BAREPERF_LITEOS_REALLOCATED_to_this_function;                                 \
        }                                                                                          \
    } while (0)

#else

#define BAREPERF_TAP_HEAP_ALLOC(block, wanted) ((void)0)
#define BAREPERF_TAP_HEAP_REALLOC() ((void)0)
#define BAREPERF_LITEOS_REALLOCATED(old, block, wanted) ((void)0)

#endif

#endif
