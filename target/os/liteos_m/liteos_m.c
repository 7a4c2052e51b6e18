/*
 * The port for LiteOS-M on Cortex-M. The board provides the timer, bareperf_port_init() and the
 * clock: LOS_SysCycleGet() is a whole period behind from SysTick's wrap until its handler has run.
 */
#include "../shared/build_note.h"
#include "../shared/linker_bounds.h"
#include "bareperf_liteos_m.h"
#include "liteos_m_timeline.h"

#include "los_arch_interrupt.h"
#include "los_debug.h"
#include "los_interrupt.h"
#include "los_task.h"

#if BAREPERF_CPUS != 1
#error "LiteOS-M has one core"
#endif

uint32_t bareperf_port_task(void)
{
    return g_losTask.runTask != NULL ? g_losTask.runTask->taskID : g_taskMaxNum;
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    if (task >= g_taskMaxNum) { /* before LOS_Start() */
        return "main";
    }
    *idle = task == g_idleTaskID;
    return g_taskCBArray[task].taskName;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    const LosTaskCB *task = g_losTask.runTask;
    uintptr_t start = task != NULL ? task->topOfStack : 0; /* its lowest address */

    bareperf_linker_bounds(sp, start, task != NULL ? start + task->stackSize : 0, bounds);
}

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}

uint32_t bareperf_port_irq(void)
{
    uint32_t exception = LOS_HwiCurIrqNum();

    return exception != 0 ? BAREPERF_IN_IRQ(exception) : BAREPERF_IN_TASK;
}

void bareperf_port_print(const char *line)
{
    PRINTK("%s", line);
}

#if LOSCFG_USE_SYSTEM_DEFINED_INTERRUPT == 1
uint32_t bareperf_liteos_m_attach_timer(uint32_t irq, void (*vector)(void))
{
    UINT32 saved = LOS_IntLock();
    UINT32 error = LOS_HwiCreate(irq, 0, 0, (HWI_PROC_FUNC)vector, NULL);

    if (error == LOS_OK) {
        ((HWI_PROC_FUNC *)ArchGetHwiFrom())[OS_SYS_VECTOR_CNT + irq] = (HWI_PROC_FUNC)vector;
    }
    LOS_IntRestore(saved);
    return error == LOS_OK ? LOS_OK : LOS_ERRNO_PERF_TIMED_INIT_ERROR;
}
#endif

#if BAREPERF_STACK_RECORDS
uint32_t bareperf_port_stack_slots(void)
{
    return g_taskMaxNum;
}

bool bareperf_port_stack_in_slot(uint32_t slot, struct bareperf_task_stack *stack)
{
    const LosTaskCB *task = &g_taskCBArray[slot];

    if ((task->taskStatus & OS_TASK_STATUS_UNUSED) != 0 || task->topOfStack == 0) {
        return false;
    }
    /* The lowest word is a guard, which the kernel counts as unused for as long as it is intact. */
    bool has_overflowed = *(const UINT32 *)task->topOfStack != OS_TASK_MAGIC_WORD;

    stack->task = slot;
    stack->name = task->taskName;
    stack->is_idle = slot == g_idleTaskID;
    stack->start = task->topOfStack;
    stack->end = stack->start + task->stackSize;
    stack->fill_start = has_overflowed ? stack->end : stack->start + sizeof(UINT32);
    stack->fill = OS_TASK_STACK_INIT;
    stack->unused_below = has_overflowed ? 0 : sizeof(UINT32);
    return true;
}

bool bareperf_port_running_stack(uintptr_t sp, struct bareperf_task_stack *stack)
{
    uint32_t task = bareperf_port_task();

    (void)sp;
    return task < g_taskMaxNum && bareperf_port_stack_in_slot(task, stack);
}
#endif
