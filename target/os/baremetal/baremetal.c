/*
 * The kernel's half of the port, for firmware with no kernel: one task on each core.
 * Unless the build has an unwind table, the linker script defines these symbols:
 *
 *   __bareperf_code_start, __bareperf_code_end     around all code
 *   __bareperf_stack_start, __bareperf_stack_end   around the cores' stacks, of equal sizes
 *   __bareperf_note_start, __bareperf_note_end     around .note.gnu.build-id
 */
#include "../shared/build_note.h"
#include "bareperf_port.h"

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

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}
