/*
 * The kernel's half of the port, for firmware with no kernel: one task on each core.
 * Unless the build has an unwind table, the linker script defines these symbols:
 *
 *   __bareperf_code_start, __bareperf_code_end     around all code
 *   __bareperf_stack_start, __bareperf_stack_end   around the cores' stacks, of equal sizes
 *   __bareperf_note_start, __bareperf_note_end     around .note.gnu.build-id
 */
#include "../shared/build_note.h"
#include "bareperf_memory.h"

extern const char __bareperf_code_start[], __bareperf_code_end[];
extern const char __bareperf_stack_start[], __bareperf_stack_end[];

#if BAREPERF_TASKS
uint32_t bareperf_port_task(void)
{
    return BAREPERF_CPUS > 1 ? bareperf_port_cpu() : 0;
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    (void)task;
    *idle = false;
    return "main";
}
#endif

#if BAREPERF_BACKTRACE
void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
#if BAREPERF_TABLE_SIZE > 0
    bareperf_table_bounds(sp, bounds);
#else
    uintptr_t start = (uintptr_t)__bareperf_stack_start;
    uintptr_t end = (uintptr_t)__bareperf_stack_end;
    uintptr_t share = (end - start) / BAREPERF_CPUS;

    bounds->code_start = (uintptr_t)__bareperf_code_start;
    bounds->code_end = (uintptr_t)__bareperf_code_end;
    for (unsigned cpu = 1; cpu < BAREPERF_CPUS && sp <= end - share; cpu++) {
        end -= share;
    }
    /* An sp above the end leaves nothing to read. */
    bounds->stack_end = sp >= start ? end : 0;
#endif
}
#endif

#if BAREPERF_STACK_RECORDS
/* The unwind table knows where the stack ends, but only these symbols tell its size. */
#if BAREPERF_TABLE_SIZE > 0
#pragma weak __bareperf_stack_start
#pragma weak __bareperf_stack_end
#endif

bool bareperf_port_running_stack(uintptr_t sp, struct bareperf_task_stack *stack)
{
    uintptr_t start = (uintptr_t)__bareperf_stack_start;
    uintptr_t end = (uintptr_t)__bareperf_stack_end;
    uintptr_t share = (end - start) / BAREPERF_CPUS;
    struct bareperf_bounds bounds;

    bareperf_port_bounds(sp, &bounds);
    stack->task = bareperf_port_task();
    stack->start = 0;
    stack->end = bounds.stack_end;
    if (start != 0 && sp > start && sp <= end) {
        stack->end = end - (end - sp) / share * share;
        stack->start = stack->end - share;
    }
    return stack->end != 0;
}

/* Nothing fills the stack, so it has no high-water mark. */
uint32_t bareperf_port_stack_slots(void)
{
    return 0;
}

bool bareperf_port_stack_in_slot(uint32_t slot, struct bareperf_task_stack *stack)
{
    (void)slot;
    (void)stack;
    return false;
}
#endif

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}
