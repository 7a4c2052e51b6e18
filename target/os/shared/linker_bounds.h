/* For kernels that are linked into the firmware, with a stack for each task and one for handlers.
 * The unwind table has the bounds of the code and of that stack. Without one, the linker script
 * defines the symbols, as for firmware with no kernel. */
#ifndef BAREPERF_LINKER_BOUNDS_H
#define BAREPERF_LINKER_BOUNDS_H

#include "bareperf_port.h"

extern const char __bareperf_code_start[], __bareperf_code_end[];
extern const char __bareperf_stack_start[], __bareperf_stack_end[];

/* The running task's stack is from task_start up to task_end. */
static inline void bareperf_linker_bounds(uintptr_t sp, uintptr_t task_start, uintptr_t task_end,
                                          struct bareperf_bounds *bounds)
{
    /* The task prevails, since its stack may be an array inside main()'s. */
    bool is_tasks = sp >= task_start && sp <= task_end;

#if BAREPERF_TABLE_SIZE > 0
    if (!is_tasks) {
        bareperf_table_bounds(sp, bounds);
    }
#else
    bool is_main = sp >= (uintptr_t)__bareperf_stack_start && sp <= (uintptr_t)__bareperf_stack_end;

    bounds->code_start = (uintptr_t)__bareperf_code_start;
    bounds->code_end = (uintptr_t)__bareperf_code_end;
    bounds->stack_end = is_main ? (uintptr_t)__bareperf_stack_end : 0;
#endif
    if (is_tasks) {
        bounds->stack_end = task_end;
    }
}

#endif
