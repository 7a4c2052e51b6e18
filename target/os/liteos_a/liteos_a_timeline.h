/*
 * What LiteOS-A's tasks wait for, and their priorities. This is a part of liteos_a.c, and no source
 * file of its own, because kernels have copies of the build file that lists those.
 */
#include "bareperf_liteos_a.h"

#include "los_mux.h"
#include "los_queue_pri.h"
#include "los_sched_pri.h"
#include "los_sem_pri.h"
#include "los_task_pri.h"

#if BAREPERF_HAS_TIMELINE

#define LITEOS_A_PRIORITIES 32

/*
 * The semaphore whose last count the running task has taken, or that it is about to wait for. The
 * kernel's hook is the same for both, so only the next switch tells.
 */
static const LosSemCB *liteos_a_emptied[BAREPERF_CPUS];

/* A process's priority comes before its tasks', and deadline scheduling before both. */
void bareperf_liteos_a_tell_priority(const void *task)
{
    const LosTaskCB *control = task;
    const SchedHPF *policy = (const SchedHPF *)&control->sp;

    if (policy->policy == LOS_SCHED_DEADLINE) {
        bareperf_hook_priority(control->taskID, 1, 0);
    } else {
        bareperf_hook_priority(control->taskID,
                               -(policy->basePrio * LITEOS_A_PRIORITIES + policy->priority),
                               policy->priority);
    }
}

void bareperf_liteos_a_enqueued(const void *task)
{
    const LosTaskCB *control = task;
    const LosMux *mutex = control->taskMux;

    if ((control->taskStatus & OS_TASK_STATUS_RUNNING) != 0) { /* it is only being preempted */
        return;
    }
    bareperf_hook_ready(control->taskID);
    if (mutex != NULL && mutex->owner == control) {
        bareperf_hook_holder(mutex, control->taskID);
    }
}

static void liteos_a_tell_taker(const LosSemCB *unless)
{
    const LosSemCB **emptied = &liteos_a_emptied[ArchCurrCpuid()];

    if (*emptied != NULL && *emptied != unless) {
        bareperf_hook_holder(*emptied, OsCurrTaskGet()->taskID);
    }
    *emptied = NULL;
}

void bareperf_liteos_a_sem_pend(const void *semaphore)
{
    if (((const LosSemCB *)semaphore)->semCount == 0) {
        liteos_a_tell_taker(NULL);
        liteos_a_emptied[ArchCurrCpuid()] = semaphore;
    }
}

void bareperf_liteos_a_sem_post(const void *semaphore, const void *woken)
{
    if (woken != NULL) {
        bareperf_hook_holder(semaphore, ((const LosTaskCB *)woken)->taskID);
    } else if (liteos_a_emptied[ArchCurrCpuid()] == semaphore) {
        liteos_a_emptied[ArchCurrCpuid()] = NULL;
    }
}

static uint32_t liteos_a_find_wait(const LosTaskCB *task, const void **object)
{
    if ((task->taskStatus & OS_TASK_STATUS_PENDING) == 0) {
        return (task->taskStatus & OS_TASK_STATUS_DELAY) != 0 ? BAREPERF_WAIT_DELAY
                                                              : BAREPERF_WAIT_SUSPENSION;
    }
    switch (task->waitFlag) {
    case OS_TASK_WAIT_MUTEX:
        *object = (const void *)task->waitID;
        return BAREPERF_WAIT_MUTEX;
    case OS_TASK_WAIT_SEM:
        *object = GET_SEM(task->waitID);
        return BAREPERF_WAIT_SEMAPHORE;
    case OS_TASK_WAIT_QUEUE:
        *object = GET_QUEUE_HANDLE(task->waitID);
        return BAREPERF_WAIT_QUEUE;
    case OS_TASK_WAIT_EVENT:
        *object = task->taskEvent;
        return BAREPERF_WAIT_EVENT;
    case OS_TASK_WAIT_FUTEX:
        *object = (const void *)task->waitID;
        return BAREPERF_WAIT_FUTEX;
    case OS_TASK_WAIT_SIGNAL:
    case OS_TASK_WAIT_LITEIPC:
        return BAREPERF_WAIT_NOTIFICATION;
    case OS_TASK_WAIT_JOIN:
    case OS_TASK_WAIT_PROCESS:
    case OS_TASK_WAIT_ANYPROCESS:
    case OS_TASK_WAIT_GID:
        return BAREPERF_WAIT_JOIN;
    default:
        return BAREPERF_WAIT_UNKNOWN;
    }
}

static void liteos_a_leave(const struct bareperf_call *call, const struct bareperf_regs *regs)
{
    const uint32_t waiting =
        OS_TASK_STATUS_PENDING | OS_TASK_STATUS_DELAY | OS_TASK_STATUS_SUSPENDED;
    const LosTaskCB *task = OsCurrTaskGet();
    struct bareperf_wait wait;

    (void)call;
    if ((task->taskStatus & waiting) == 0) {
        liteos_a_tell_taker(NULL);
        return;
    }
    wait.object = NULL;
    wait.name = NULL;
    wait.kind = liteos_a_find_wait(task, &wait.object);
    liteos_a_tell_taker(wait.object);
    if (wait.kind == BAREPERF_WAIT_MUTEX) {
        const LosTaskCB *holder = ((const LosMux *)wait.object)->owner;
        bareperf_hook_holder(wait.object, holder != NULL ? holder->taskID : BAREPERF_NO_TASK);
    }
    bareperf_task_blocks(&wait.call, regs);
}

const struct bareperf_call bareperf_liteos_a_leaving = {liteos_a_leave};

#endif
