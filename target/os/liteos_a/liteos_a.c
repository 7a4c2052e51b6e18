/* LiteOS-A's tasks, stacks, clock and console, and the library's start at boot. */
#include "../shared/build_note.h"
#include "bareperf_memory.h"
#include "liteos_a_timeline.h"
#include "liteos_a_user.h"

#include "hal_timer.h"
#include "los_config.h"
#include "los_init.h"
#include "los_printf.h"
#include "los_process_pri.h"
#include "los_sys_stack_pri.h"
#include "los_task_pri.h"
#include "los_tick.h"

uint32_t bareperf_port_task(void)
{
    return OsCurrTaskGet()->taskID;
}

uint32_t bareperf_port_process(void)
{
    return OsCurrProcessGet()->processID;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    if (task >= g_taskMaxNum) { /* the one that boots */
        return NULL;
    }
    *idle = g_taskCBArray[task].taskEntry == (TSK_ENTRY_FUNC)OsIdleTask;
    return g_taskCBArray[task].taskName;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    const LosTaskCB *task = OsCurrTaskGet();
    uintptr_t irq_end = (uintptr_t)&__svc_stack_top - ArchCurrCpuid() * OS_EXC_SVC_STACK_SIZE;

    if (BAREPERF_MAPPINGS && bareperf_liteos_a_user_bounds(sp, bounds)) {
        return;
    }
    bounds->code_start = (uintptr_t)&__text_start;
    bounds->code_end = (uintptr_t)&__text_end;
    bounds->stack_end = 0;
    if (sp - task->topOfStack <= task->stackSize) { /* topOfStack is its lowest address */
        /* Without the last word: the kernel plants OsTaskExit there, which is no caller. */
        bounds->stack_end = task->topOfStack + task->stackSize - sizeof(uintptr_t);
    } else if (irq_end - sp <= OS_EXC_SVC_STACK_SIZE) {
        bounds->stack_end = irq_end;
    }
}

#if BAREPERF_STACK_RECORDS
uint32_t bareperf_port_stack_slots(void)
{
    return g_taskMaxNum;
}

bool bareperf_port_stack_in_slot(uint32_t slot, struct bareperf_task_stack *stack)
{
    const LosTaskCB *task = &g_taskCBArray[slot];
    /* Once, since another core may be deleting the task. */
    uintptr_t start = __atomic_load_n(&task->topOfStack, __ATOMIC_RELAXED);

    if ((task->taskStatus & OS_TASK_STATUS_UNUSED) != 0 || start == 0) {
        return false;
    }
    /* The lowest word is a guard, which the kernel counts as used. */
    bool has_overflowed = *(const UINTPTR *)start != OS_STACK_MAGIC_WORD;

    stack->task = slot;
    stack->name = bareperf_port_task_name(slot, &stack->is_idle);
    stack->start = start;
    stack->end = start + task->stackSize;
    stack->fill_start = has_overflowed ? stack->end : start + sizeof(UINTPTR);
    stack->fill = OS_STACK_INIT;
    stack->unused_below = 0;
    return true;
}

bool bareperf_port_running_stack(uintptr_t sp, struct bareperf_task_stack *stack)
{
    uint32_t task = bareperf_port_task();

    (void)sp;
    return task < g_taskMaxNum && bareperf_port_stack_in_slot(task, stack);
}
#endif

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}

uint64_t bareperf_port_time(void)
{
    return BAREPERF_CALC_TIME_BY_TICK ? LOS_TickCountGet() : HalClockGetCycles();
}

uint32_t bareperf_port_time_hz(void)
{
    return BAREPERF_CALC_TIME_BY_TICK ? LOSCFG_BASE_CORE_TICK_PER_SECOND : g_sysClock;
}

void bareperf_port_print(const char *line)
{
    PRINTK("%s", line);
}

static UINT32 liteos_a_init(VOID)
{
    UINT32 error = LOS_PerfInit(NULL, 0);

    if (error != LOS_OK) {
        PRINT_ERR("perf: initialisation failed with 0x%08x; see los_perf.h\n", error);
    }
    return error;
}

LOS_MODULE_INIT(liteos_a_init, LOS_INIT_LEVEL_KMOD_EXTENDED);
