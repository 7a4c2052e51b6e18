/*
 * What LiteOS-M's tasks wait for. This is a part of liteos_m.c, and no source file of its own,
 * because kernels have copies of the build file that lists those.
 */
#include "bareperf_liteos_m.h"

#include "los_interrupt.h"
#include "los_mux.h"
#include "los_task.h"

#if BAREPERF_HAS_TIMELINE

#define LITEOS_M_WAITING (OS_TASK_STATUS_PEND | OS_TASK_STATUS_DELAY | OS_TASK_STATUS_SUSPEND)

static bool liteos_m_wait_is_told; /* that of the running task, which has yet to be switched out */

/* The last queue or event that was used. No hook tells whether that leads to a wait. */
static struct {
    enum bareperf_wait_kind kind;
    const void *object;
    size_t size;
} liteos_m_noted;

void bareperf_liteos_m_note_object(enum bareperf_wait_kind kind, const void *object, size_t size)
{
    UINT32 saved = LOS_IntLock();

    if (!OS_INT_ACTIVE) {
        liteos_m_noted.kind = kind;
        liteos_m_noted.object = object;
        liteos_m_noted.size = size;
    }
    LOS_IntRestore(saved);
}

static uint32_t liteos_m_find_wait(const LosTaskCB *task, const void **object)
{
    if ((task->taskStatus & OS_TASK_STATUS_PEND) == 0) {
        return (task->taskStatus & OS_TASK_STATUS_DELAY) != 0 ? BAREPERF_WAIT_DELAY
                                                              : BAREPERF_WAIT_SUSPENSION;
    }
    if (task->taskMux != NULL) {
        *object = task->taskMux;
        return BAREPERF_WAIT_MUTEX;
    }
    if (task->taskSem != NULL) {
        *object = task->taskSem;
        return BAREPERF_WAIT_SEMAPHORE;
    }
    /* The task is the last in its list, so the head comes next, and that is inside the object. */
    if ((uintptr_t)task->pendList.pstNext - (uintptr_t)liteos_m_noted.object <
        liteos_m_noted.size) {
        *object = liteos_m_noted.object;
        return liteos_m_noted.kind;
    }
    return BAREPERF_WAIT_UNKNOWN;
}

static void liteos_m_tell_holder(const LosMuxCB *mutex)
{
    const LosTaskCB *holder = mutex->owner;

    bareperf_hook_holder(mutex, holder != NULL ? holder->taskID : BAREPERF_NO_TASK);
}

/* The kernel's hooks come after it has unmasked interrupts, so the wait may be over already. */
static void liteos_m_tell_wait(const struct bareperf_call *call, const struct bareperf_regs *regs)
{
    UINT32 saved = LOS_IntLock();
    const LosTaskCB *task = g_losTask.runTask;
    struct bareperf_wait wait;

    (void)call;
    if (!liteos_m_wait_is_told && (task->taskStatus & LITEOS_M_WAITING) != 0) {
        liteos_m_wait_is_told = true;
        wait.object = NULL;
        wait.name = NULL;
        wait.kind = liteos_m_find_wait(task, &wait.object);
        if (wait.kind == BAREPERF_WAIT_MUTEX) {
            liteos_m_tell_holder(wait.object);
        }
        bareperf_task_blocks(&wait.call, regs);
    }
    LOS_IntRestore(saved);
}

const struct bareperf_call bareperf_liteos_m_waiting = {liteos_m_tell_wait};

/* This runs in PendSV, from which no walk reaches the task's stack. */
void bareperf_liteos_m_leave(void)
{
    if (g_losTask.runTask != NULL) {
        liteos_m_tell_wait(NULL, NULL);
    }
    liteos_m_wait_is_told = false;
}

/* The running task comes here when it is preempted, or was woken before it could leave. */
void bareperf_liteos_m_enqueued(const void *task)
{
    const LosTaskCB *control = task;

    if (control != g_losTask.runTask) {
        bareperf_hook_ready(control->taskID);
    } else if (liteos_m_wait_is_told) {
        liteos_m_wait_is_told = false;
        bareperf_hook_ready(control->taskID);
    }
    BAREPERF_TAP_PRIORITY(control, control->priority);
}

void bareperf_liteos_m_mux_post(const void *mutex)
{
    if (((const LosMuxCB *)mutex)->owner != g_losTask.runTask) {
        liteos_m_tell_holder(mutex);
    }
}

#endif
