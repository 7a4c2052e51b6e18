/*
 * Who holds the memory: an allocator's hooks, with BAREPERF_HEAP_RECORDS, and what a port tells of
 * its tasks' stacks, with BAREPERF_STACK_RECORDS. Without those options this adds nothing to a
 * build.
 */
#ifndef BAREPERF_MEMORY_H
#define BAREPERF_MEMORY_H

#include "bareperf_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The heap ---- */

/*
 * The id of the software event `heap`, which records every allocation and release whatever its
 * period. To configure it, give bareperf_configure() extras, even if they are all zero.
 */
#define BAREPERF_HEAP_EVENT 6U

/* Not for direct use. Interrupts are masked from the first call to the second. */
uintptr_t bareperf_heap_begin_allocation(const void *block);
void bareperf_heap_end_allocation(uintptr_t saved);
void bareperf_heap_release(const void *block);

/*
 * Once the block is the caller's. size is what it takes from the heap, with its header and padding.
 * For a failure, block is NULL and size is what was wanted. This does not raise `mem-alloc`.
 */
BAREPERF_HOOK bareperf_hook_heap_alloc(const void *block, uintptr_t size)
{
    if (BAREPERF_HEAP_RECORDS) {
        uintptr_t saved = bareperf_heap_begin_allocation(block);
        bareperf_event(BAREPERF_HEAP_EVENT, size);
        bareperf_heap_end_allocation(saved);
    }
}

/* Before anyone else can be given the block: before it is freed, or under the allocator's lock. */
BAREPERF_HOOK bareperf_hook_heap_free(const void *block)
{
    if (BAREPERF_HEAP_RECORDS && block != NULL) {
        bareperf_heap_release(block);
    }
}

/* Under the allocator's lock. If block is NULL, the call has failed and the old one is still held.
 */
BAREPERF_HOOK bareperf_hook_heap_realloc(const void *old, const void *block, uintptr_t size)
{
    if (block == old) {
        bareperf_hook_heap_free(old);
    }
    bareperf_hook_heap_alloc(block, size);
    /* While the contents were copied, the heap held both. */
    if (block != old && block != NULL) {
        bareperf_hook_heap_free(old);
    }
}

/* ---- Stacks ---- */

/* A task's stack, which grows down from end. */
struct bareperf_task_stack {
    uint32_t task;
    const char *name;
    bool is_idle;
    uintptr_t start; /* 0 if it is not known */
    uintptr_t end;
    /* The high-water mark: the kernel takes the words from fill_start up that still hold `fill` as
     * never used, and unused_below bytes more. fill_start is 0 if the kernel keeps no mark. */
    uintptr_t fill_start;
    uint32_t fill;
    uint32_t unused_below;
};

/*
 * The port provides these three. They are called with interrupts masked, and must not wait or
 * fault. The first gives the stack of the task that runs on this core, or false if there is none.
 * The others list the tasks that have a high-water mark: a slot holds one, or is empty and gives
 * false.
 */
bool bareperf_port_running_stack(uintptr_t sp, struct bareperf_task_stack *stack);
uint32_t bareperf_port_stack_slots(void);
bool bareperf_port_stack_in_slot(uint32_t slot, struct bareperf_task_stack *stack);

/* For a port, just before it empties a slot: records that task's last high-water mark. */
void bareperf_stack_ending(uint32_t slot);

#ifdef __cplusplus
}
#endif

#endif
