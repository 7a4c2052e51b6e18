/* Calls the hooks as LiteOS-M does, in a build without its own, and is the board's half too. */
#include "bareperf_cortex_m.h"
#include "bareperf_liteos_m.h"
#include "board.h"
#include "scheduler.h"
#include "standin.h"
#include "system.h"

#include <string.h>

#define VTOR (*(void *volatile *)0xE000ED08U)

static LosTaskCB tasks[MAX_THREADS];
static CmdCallBackFunc command;
static bool shell_is_ready;

struct running_tasks g_losTask;
LosTaskCB *g_taskCBArray = tasks;
UINT32 g_taskMaxNum = MAX_THREADS;
UINT32 g_idleTaskID = IDLE_THREAD;

void face_created(uint32_t thread, const char *name, uint32_t *stack, size_t words)
{
    tasks[thread] = (LosTaskCB){.taskID = thread,
                                .taskName = name,
                                .topOfStack = (uintptr_t)stack,
                                .stackSize = words * sizeof *stack};
    OsHookCall(LOS_HOOK_TYPE_TASK_CREATE, &tasks[thread]);
}

void face_switch(uint32_t thread)
{
    g_losTask.newTask = &tasks[thread];
    if (g_losTask.newTask != g_losTask.runTask) {
        OsHookCall(LOS_HOOK_TYPE_TASK_SWITCHEDIN);
    }
    g_losTask.runTask = g_losTask.newTask;
}

void face_interrupt(bool is_tick)
{
    UINT32 number = LOS_HwiCurIrqNum();

    (void)is_tick;
    OsHookCall(LOS_HOOK_TYPE_ISR_ENTER, number);
    OsHookCall(LOS_HOOK_TYPE_ISR_EXIT, number);
}

/* By turns, each of the ways to get a block, or to fail to. */
void face_allocated(void *block, size_t size)
{
    static unsigned turn;

    if (block == NULL) {
        OsHookCall(LOS_HOOK_TYPE_MEM_ALLOC, tasks, block, size);
        OsHookCall(LOS_HOOK_TYPE_MEM_REALLOC, tasks, (void *)tasks, 0);
    } else if (++turn % 3 == 0) {
        OsHookCall(LOS_HOOK_TYPE_MEM_REALLOC, tasks, block, size);
    } else if (turn % 3 == 1) {
        OsHookCall(LOS_HOOK_TYPE_MEM_ALLOCALIGN, tasks, block, size, 64);
    } else {
        OsHookCall(LOS_HOOK_TYPE_MEM_REALLOC, tasks, NULL, size);
        OsHookCall(LOS_HOOK_TYPE_MEM_ALLOC, tasks, block, size);
    }
}

void face_lock(bool waits)
{
    static LosMuxCB bus_lock;

    if (waits) {
        bareperf_hook_mutex_wait(&bus_lock);
        bus_lock.owner = &tasks[scheduler_mutex_holder()];
        g_losTask.runTask->taskMux = &bus_lock;
        g_losTask.runTask->taskStatus = OS_TASK_STATUS_PEND;
    }
    OsHookCall(LOS_HOOK_TYPE_MUX_PEND, &bus_lock, 0);
}

void face_queue_wait(void)
{
    static struct {
        UINT16 semCount;
    } semaphore;

    g_losTask.runTask->taskSem = &semaphore;
    g_losTask.runTask->taskStatus = OS_TASK_STATUS_PEND;
    OsHookCall(LOS_HOOK_TYPE_SEM_PEND, &semaphore, g_losTask.runTask, 2);
}

void face_delay(void)
{
    g_losTask.runTask->taskStatus = OS_TASK_STATUS_DELAY;
    OsHookCall(LOS_HOOK_TYPE_MOVEDTASKTODELAYEDLIST, g_losTask.runTask);
}

void face_wake(uint32_t thread)
{
    tasks[thread].taskMux = tasks[thread].taskSem = NULL;
    tasks[thread].taskStatus = 0;
    OsHookCall(LOS_HOOK_TYPE_MOVEDTASKTOREADYSTATE, &tasks[thread]);
}

UINT32 LOS_TaskDelay(UINT32 ticks)
{
    system_sleep_ms(ticks);
    return LOS_OK;
}

UINT32 LOS_MS2Tick(UINT32 ms)
{
    return ms;
}

UINT32 LOS_IntLock(void)
{
    return board_mask_all();
}

void LOS_IntRestore(UINT32 saved)
{
    board_unmask_all(saved);
}

UINT32 LOS_HwiCurIrqNum(void)
{
    return (UINT32)(board_active_irq() < 0 ? 0 : board_active_irq());
}

/* The kernel's dispatcher would hide the exception frame from the profiler. */
static void dispatcher(void)
{
    board_exit(1);
}

UINT32 LOS_HwiCreate(UINT32 irq, UINT16 priority, UINT16 mode, HWI_PROC_FUNC handler, void *param)
{
    (void)mode;
    (void)handler;
    (void)param;
    board_irq_attach(BOARD_IRQ_SAMPLE, dispatcher);
    return irq == BOARD_TIMER0_IRQ && priority == 0 ? LOS_OK : 1;
}

void *ArchGetHwiFrom(void)
{
    return VTOR;
}

UINT32 OsShellInit(void)
{
    shell_is_ready = true;
    return LOS_OK;
}

UINT32 osCmdReg(int type, const CHAR *name, UINT32 arguments, CmdCallBackFunc function)
{
    if (!shell_is_ready || type != CMD_TYPE_EX || strcmp(name, "perf") != 0 || arguments != XARGS) {
        return 1;
    }
    command = function;
    return LOS_OK;
}

INT32 UartGetc(void)
{
    return 0;
}

/* The kernel's shell passes the words after the command's name. */
bool system_obey(const char *line)
{
    static const char *words[] = {"stat", "-e", "clock", "sleep", "0.05"};

    return strncmp(line, "shell", 5) == 0 && bareperf_liteos_m_add_command() == LOS_OK &&
           command(sizeof words / sizeof words[0], words) == 0;
}

/* Narrow, so that it wraps within a test. */
uint64_t bareperf_port_time(void)
{
    return board_clock() & ((1U << BAREPERF_CLOCK_BITS) - 1);
}

uint32_t bareperf_port_time_hz(void)
{
    return BOARD_CLOCK_HZ;
}

uint32_t bareperf_port_timer_hz(void)
{
    return BOARD_CLOCK_HZ;
}

void bareperf_port_timer_start(uint32_t ticks)
{
    board_timer_start(BOARD_IRQ_SAMPLE, ticks);
}

void bareperf_port_timer_stop(void)
{
    board_timer_stop(BOARD_IRQ_SAMPLE);
}

static void on_timer(const struct bareperf_regs *regs)
{
    bareperf_port_timer_stop();
    bareperf_timer_interrupt(regs, 0);
}
BAREPERF_CORTEX_M_HANDLER(timer_vector, on_timer)

uint32_t bareperf_port_init(void)
{
    return bareperf_liteos_m_attach_timer(BOARD_TIMER0_IRQ, timer_vector);
}
