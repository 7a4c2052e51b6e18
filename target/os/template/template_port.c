/*
 * A port to copy. Replace each kernel_* and chip_* call with your own; until you do, the link
 * fails. bareperf_port.h has each function's contract, and docs/porting.md the steps.
 */
#include "bareperf_port.h"
#include "template_kernel.h"

/* From the linker script. */
extern const char __bareperf_code_start[], __bareperf_code_end[];
extern const char __bareperf_stack_start[], __bareperf_stack_end[];
extern const char __bareperf_note_start[];

/* ---- Tasks. The sampling interrupt may come in the middle of the scheduler: take no lock. ---- */

uint32_t bareperf_port_task(void)
{
    return kernel_running_task()->id;
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    const struct kernel_task *found = kernel_find_task(task);

    if (found == NULL) {
        return NULL;
    }
    *idle = found->is_idle;
    return found->name;
}

/* A backtrace reads all from sp to stack_end, so give 0 for a stack that you do not know. */
void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    const struct kernel_task *task = kernel_running_task();

    /* First the code, and the handlers' stack. */
#if BAREPERF_TABLE_SIZE > 0
    bareperf_table_bounds(sp, bounds);
#else
    bool is_main = sp >= (uintptr_t)__bareperf_stack_start && sp <= (uintptr_t)__bareperf_stack_end;

    bounds->code_start = (uintptr_t)__bareperf_code_start;
    bounds->code_end = (uintptr_t)__bareperf_code_end;
    bounds->stack_end = is_main ? (uintptr_t)__bareperf_stack_end : 0;
#endif
    if (sp >= task->stack_start && sp <= task->stack_end) {
        bounds->stack_end = task->stack_end;
    }
}

const void *bareperf_port_build_note(void)
{
#if BAREPERF_TABLE_SIZE > 0
    return NULL; /* the table has the id */
#else
    return __bareperf_note_start;
#endif
}

uint32_t bareperf_port_irq(void)
{
    int number = kernel_active_irq();

    return number < 0 ? BAREPERF_IN_TASK : BAREPERF_IN_IRQ(number);
}

void bareperf_port_print(const char *line)
{
    kernel_print(line);
}

/* ---- The clock. If it has under 64 bits, set CLOCK_BITS and call bareperf_poll(). ---- */

uint64_t bareperf_port_time(void)
{
    return chip_clock();
}

uint32_t bareperf_port_time_hz(void)
{
    return chip_clock_hz();
}

/* ---- The sampling timer: a spare one, not the tick. ---- */

uint32_t bareperf_port_timer_hz(void)
{
    return chip_timer_hz();
}

void bareperf_port_timer_start(uint32_t ticks)
{
    chip_timer_once(ticks);
}

void bareperf_port_timer_stop(void)
{
    chip_timer_stop();
}

/* regs describes the code that the interrupt stopped. On Cortex-M, BAREPERF_CORTEX_M_HANDLER finds
 * it; elsewhere, take it from the frame that the kernel's interrupt entry saves. */
static void template_on_timer(const struct bareperf_regs *regs)
{
    uint32_t late = chip_timer_overrun();

    chip_timer_stop();
    bareperf_timer_interrupt(regs, late);
}

uint32_t bareperf_port_init(void)
{
    /* With a PMU, also lead its interrupt to bareperf_pmu_interrupt(). */
    return kernel_attach_timer(template_on_timer) ? LOS_OK : LOS_ERRNO_PERF_TIMED_INIT_ERROR;
}
