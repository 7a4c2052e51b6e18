/* Expands each trace macro where FreeRTOS does, with the same names in scope. It is V11, until
 * the line `v10`. After the line `mpu`, the tasks that are created run without privilege. */
#define MPU_WRAPPERS_INCLUDED_FROM_API_FILE

#include "FreeRTOS.h"
#include "board.h"
#include "scheduler.h"
#include "system.h"
#include "task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tskTaskControlBlock {
    StackType_t *pxTopOfStack;
    xMPU_SETTINGS xMPUSettings;
    StackType_t *pxStack;
    char pcTaskName[16];
    StackType_t *pxEndOfStack; /* its last word */
    UBaseType_t uxTCBNumber, uxPriority;
    uint32_t control; /* the register, whose bit 0 takes a task's privilege away */
} TCB_t;

enum {
    queueQUEUE_TYPE_BASE,
    queueQUEUE_TYPE_MUTEX,
    queueQUEUE_TYPE_RECURSIVE_MUTEX = 4
};

struct queue {
    uint8_t ucQueueType;
    UBaseType_t uxItemSize;
    union {
        struct {
            TCB_t *xMutexHolder;
        } xSemaphore;
    } u;
};

#define pcQueueGetName(queue) ((queue)->ucQueueType != queueQUEUE_TYPE_BASE ? "bus_lock" : NULL)

static volatile UBaseType_t uxSchedulerSuspended;

unsigned own_allocations, own_entries;
static TCB_t tasks[MAX_THREADS];
static bool is_v10, has_mpu, forgets_exit;

TaskHandle_t xTaskGetIdleTaskHandle(void)
{
    return &tasks[IDLE_THREAD];
}

TaskHandle_t MPU_xTaskGetIdleTaskHandle(void);
TaskHandle_t MPU_xTaskGetIdleTaskHandle(void)
{
    if (board_active_irq() >= 0) {
        __asm__ volatile("svc 0"); /* which faults here, as it does in the kernel */
    }
    return xTaskGetIdleTaskHandle();
}

void face_created(uint32_t thread, const char *name, uint32_t *stack, size_t words)
{
    TCB_t *task = &tasks[thread];

    *task = (TCB_t){.pxStack = stack, .pxEndOfStack = stack + words - 1, .uxTCBNumber = thread + 1};
    task->control = has_mpu;
    (void)snprintf(task->pcTaskName, sizeof task->pcTaskName, "%s", name);
    traceTASK_CREATE(task);
}

void face_switch(uint32_t thread)
{
    TCB_t *pxCurrentTCB = &tasks[thread];

    traceTASK_SWITCHED_IN();
    __asm__ volatile("msr control, %0" : : "r"(pxCurrentTCB->control));
}

static void tick_handler(void)
{
    if (is_v10) {
        traceTASK_INCREMENT_TICK(0);
        return;
    }
    traceISR_ENTER();
    traceTASK_INCREMENT_TICK(0);
    traceISR_EXIT_TO_SCHEDULER();
}

static void portYIELD_FROM_ISR(void)
{
    if (!is_v10) {
        traceISR_EXIT();
    }
}

/* As docs/ports/freertos.md has it. */
static void application_handler(void)
{
    traceISR_ENTER();
    if (!forgets_exit) {
        traceISR_EXIT();
    }
    portYIELD_FROM_ISR();
}

void face_interrupt(bool is_tick)
{
    if (is_tick) {
        tick_handler();
    } else {
        application_handler();
    }
}

void face_allocated(void *block, size_t xWantedSize)
{
    traceMALLOC(block, xWantedSize);
}

void face_lock(bool waits)
{
    static struct queue mutex;

    /* By turns, the two kinds of mutex. */
    if (waits) {
        mutex.ucQueueType = mutex.ucQueueType == queueQUEUE_TYPE_MUTEX
                                ? queueQUEUE_TYPE_RECURSIVE_MUTEX
                                : queueQUEUE_TYPE_MUTEX;
        mutex.u.xSemaphore.xMutexHolder = &tasks[scheduler_mutex_holder()];
        traceBLOCKING_ON_QUEUE_RECEIVE(&mutex);
    }
}

void face_queue_wait(void)
{
    static const struct queue queue = {.ucQueueType = queueQUEUE_TYPE_BASE};

    traceBLOCKING_ON_QUEUE_RECEIVE(&queue);
}

void face_delay(void)
{
    traceTASK_DELAY();
}

void face_wake(uint32_t thread)
{
    tracePOST_MOVED_TASK_TO_READY_STATE(&tasks[thread]);
}

/* Raises the application's interrupt at every other tick. */
static void device_task(void)
{
    for (;;) {
        system_sleep_ms(2);
        system_interrupt();
    }
}

__attribute__((used)) static void kernel_work(void)
{
    for (volatile int turn = 0; turn < 20000; turn++) {
    }
}

static xSYSTEM_CALL_STACK_INFO *current_call __attribute__((used));

/* As the kernel's SVC handler does, this runs kernel_work() on the task's other stack, with a
 * return address that no call has left. */
__attribute__((naked)) static void system_call(__attribute__((unused))
                                               xSYSTEM_CALL_STACK_INFO *call)
{
    __asm__("str lr, [r0, #264]\n"
            "str sp, [r0, #260]\n"
            "ldr sp, [r0, #256]\n"
            "ldr lr, =vRequestSystemCallExit\n"
            "b kernel_work\n"
            ".ltorg");
}

__attribute__((naked, used)) static void vRequestSystemCallExit(void)
{
    __asm__("ldr r0, =current_call\n"
            "ldr r0, [r0]\n"
            "ldr sp, [r0, #260]\n"
            "ldr pc, [r0, #264]\n"
            ".ltorg");
}

static __attribute__((noinline)) void ask_kernel(void)
{
    system_call(current_call);
    current_call->pulTaskStack = NULL;
}

/* Does what only privileged code may, over and over. */
static void trespasser_task(void)
{
    for (;;) {
        char byte;
        bareperf_hook_alloc(1);
        bareperf_freeze(NULL);
        if (bareperf_stop() != LOS_ERRNO_PERF_STATUS_INVALID || LOS_PerfDataRead(&byte, 1) != 0) {
            abort();
        }
    }
}

static void caller_task(void)
{
    TCB_t *self = (TCB_t *)(uintptr_t)bareperf_freertos_running;

    current_call = &self->xMPUSettings.xSystemCallStackInfo;
    current_call->pulSystemCallStack = &current_call->ulSystemCallStackBuffer[63];
    for (;;) {
        ask_kernel();
    }
}

static bool sets(const char *line, const char *word, bool *flag)
{
    bool matches = strncmp(line, word, strlen(word)) == 0;

    *flag |= matches;
    return matches;
}

bool system_obey(const char *line)
{
    if (sets(line, "v10", &is_v10) || sets(line, "mpu", &has_mpu) ||
        sets(line, "forget", &forgets_exit)) {
        return true;
    }
    if (strncmp(line, "caller", 6) == 0) {
        system_spawn("caller", caller_task);
        return true;
    }
    if (strncmp(line, "trespasser", 10) == 0) {
        system_spawn("trespasser", trespasser_task);
        return true;
    }
    if (strncmp(line, "device", 6) == 0) {
        system_spawn("device", device_task);
        return true;
    }
    if (strncmp(line, "own", 3) == 0) {
        printf("own macros: %u allocations, %u entries\n", own_allocations, own_entries);
        return true;
    }
    if (strncmp(line, "tickless", 8) == 0) {
        TickType_t xExpectedIdleTime = 1000000;

        configPRE_SUPPRESS_TICKS_AND_SLEEP_PROCESSING(xExpectedIdleTime);
        traceLOW_POWER_IDLE_END();
        printf("would sleep %u ticks\n", (unsigned)xExpectedIdleTime);
        return true;
    }
    return false;
}
