/* The sizes of FreeRTOS's blocks, and the list of its tasks' stacks. */
#include "FreeRTOS.h"

#if BAREPERF_HEAP_RECORDS

/* A heap hands out a whole free block if the rest would be under twice a header's size. */
#define FREERTOS_MOST_SURPLUS 64U

/* heap_3.c lacks it. */
#pragma weak xPortGetFreeHeapSize

/* The kernel traces under its heap's lock. 0 until the first call, which creates the heap. */
static size_t freertos_free_bytes;

/* heap_3.c leaves the work to malloc(), which then has hooks of its own. */
static bool freertos_heap_is_newlibs(void)
{
    return BAREPERF_NEWLIB_HEAP && xPortGetFreeHeapSize == NULL;
}

/* Returns by how much the heap's free bytes have fallen since the last call. */
static size_t freertos_bytes_taken(void)
{
    size_t before = freertos_free_bytes;

    freertos_free_bytes = xPortGetFreeHeapSize != NULL ? xPortGetFreeHeapSize() : 0;
    return before - freertos_free_bytes;
}

/* Before V11.2 the kernel traces the size that it looked for, and the block may be larger. */
bool bareperf_freertos_measure_block(const void *block, uintptr_t *size)
{
    size_t taken = freertos_bytes_taken();

    if (block != NULL && taken - *size <= FREERTOS_MOST_SURPLUS) {
        *size = taken;
    }
    return !freertos_heap_is_newlibs();
}

void bareperf_freertos_block_freed(const void *block)
{
    (void)freertos_bytes_taken();
    if (!freertos_heap_is_newlibs()) {
        bareperf_hook_heap_free(block);
    }
}

#endif

#if BAREPERF_STACK_RECORDS

/* So many tasks at a time have their high-water marks recorded. */
#ifndef BAREPERF_FREERTOS_MAX_TASKS
#define BAREPERF_FREERTOS_MAX_TASKS 32
#endif

/* The kernel fills new stacks with this, since configUSE_TRACE_FACILITY is on. */
#define FREERTOS_STACK_FILL 0xA5A5A5A5U

static struct bareperf_freertos_layout freertos_stack_layout;
static const void *freertos_listed[BAREPERF_FREERTOS_MAX_TASKS];

static uint32_t freertos_slot_of(const void *task)
{
    uint32_t slot = 0;

    while (slot < BAREPERF_FREERTOS_MAX_TASKS && freertos_listed[slot] != task) {
        slot++;
    }
    return slot;
}

void bareperf_freertos_stack_created(const void *task,
                                     const struct bareperf_freertos_layout *layout)
{
    uint32_t slot = freertos_slot_of(NULL);

    freertos_stack_layout = *layout;
    if (slot < BAREPERF_FREERTOS_MAX_TASKS) {
        freertos_listed[slot] = task;
    }
}

void bareperf_freertos_stack_deleted(const void *task)
{
    uint32_t slot = freertos_slot_of(task);

    if (slot < BAREPERF_FREERTOS_MAX_TASKS) {
        bareperf_stack_ending(slot);
        freertos_listed[slot] = NULL;
    }
}

static const void *freertos_member_at(const void *task, uint16_t offset)
{
    return (const char *)task + offset;
}

static bool freertos_describe_stack(const void *task, struct bareperf_task_stack *stack)
{
    const struct bareperf_freertos_layout *layout = &freertos_stack_layout;

    if (task == NULL) {
        return false;
    }
    const UBaseType_t *number = freertos_member_at(task, layout->number);
    StackType_t *const *first = freertos_member_at(task, layout->stack);
    StackType_t *const *last = freertos_member_at(task, layout->stack_end);
    uintptr_t size = (uintptr_t)(*last + 1) - (uintptr_t)*first;

    stack->task = (uint32_t)*number;
    stack->name = freertos_member_at(task, layout->name);
    stack->is_idle = task == bareperf_freertos_idle;
    stack->start = (uintptr_t)*first;
    /* The kernel has rounded the last word's address down, and keeps no other trace of the size. */
    stack->end = stack->start + ((size + portBYTE_ALIGNMENT - 1) & -(uintptr_t)portBYTE_ALIGNMENT);
    stack->fill_start = stack->start;
    stack->fill = FREERTOS_STACK_FILL;
    stack->unused_below = 0;
    return true;
}

bool bareperf_port_running_stack(uintptr_t sp, struct bareperf_task_stack *stack)
{
    (void)sp;
    return freertos_describe_stack(bareperf_freertos_running, stack);
}

uint32_t bareperf_port_stack_slots(void)
{
    return BAREPERF_FREERTOS_MAX_TASKS;
}

bool bareperf_port_stack_in_slot(uint32_t slot, struct bareperf_task_stack *stack)
{
    return freertos_describe_stack(freertos_listed[slot], stack);
}

#endif
