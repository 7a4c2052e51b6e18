/*
 * The kernel's half of the port, for firmware with no kernel: one task on each core.
 * The linker script defines these symbols:
 *
 *   __bareperf_code_start, __bareperf_code_end     around all code
 *   __bareperf_stack_start, __bareperf_stack_end   around the cores' stacks, of equal sizes
 *   __bareperf_note_start, __bareperf_note_end     around .note.gnu.build-id
 */
#include "bareperf_port.h"

extern const char __bareperf_code_start[], __bareperf_code_end[];
extern const char __bareperf_stack_start[], __bareperf_stack_end[];
extern const char __bareperf_note_start[], __bareperf_note_end[];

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
    /* A table is quicker to load than four addresses are to build. */
    static const char *const table[] = {__bareperf_stack_start, __bareperf_stack_end,
                                        __bareperf_code_start, __bareperf_code_end};
    const char *const *edges = table;
    __asm__("" : "+r"(edges));
    uintptr_t start = (uintptr_t)edges[0];
    uintptr_t end = (uintptr_t)edges[1];
    uintptr_t share = (end - start) / BAREPERF_CPUS;

    bounds->code_start = (uintptr_t)edges[2];
    bounds->code_end = (uintptr_t)edges[3];
    for (unsigned cpu = 1; cpu < BAREPERF_CPUS && sp <= end - share; cpu++) {
        end -= share;
    }
    /* An sp above the end leaves nothing to read. */
    bounds->stack_end = sp >= start ? end : 0;
}
#endif

const void *bareperf_port_build_note(void)
{
    uintptr_t size = (uintptr_t)__bareperf_note_end - (uintptr_t)__bareperf_note_start;
    return size != 0 ? __bareperf_note_start : NULL;
}
