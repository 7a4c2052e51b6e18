/* Expands each trace macro where FreeRTOS does, with the same names in scope. */
#include "FreeRTOS.h"
#include "scheduler.h"
#include "system.h"
#include "task.h"

#include <stdio.h>
#include <string.h>

typedef struct tskTaskControlBlock {
    StackType_t *pxStack;
    char pcTaskName[16];
    StackType_t *pxEndOfStack; /* its last word */
    UBaseType_t uxTCBNumber;
} TCB_t;

enum {
    queueQUEUE_TYPE_BASE,
    queueQUEUE_TYPE_MUTEX,
    queueQUEUE_TYPE_RECURSIVE_MUTEX = 4
};

struct queue {
    uint8_t ucQueueType;
};

unsigned own_allocations, own_entries;
static TCB_t tasks[MAX_THREADS];

TaskHandle_t xTaskGetIdleTaskHandle(void)
{
    return &tasks[IDLE_THREAD];
}

void face_created(uint32_t thread, const char *name, uint32_t *stack, size_t words)
{
    TCB_t *task = &tasks[thread];

    *task = (TCB_t){.pxStack = stack, .pxEndOfStack = stack + words - 1, .uxTCBNumber = thread + 1};
    (void)snprintf(task->pcTaskName, sizeof task->pcTaskName, "%s", name);
    traceTASK_CREATE(task);
}

void face_switch(uint32_t thread)
{
    TCB_t *pxCurrentTCB = &tasks[thread];

    traceTASK_SWITCHED_IN();
}

void face_interrupt(bool is_tick)
{
    traceISR_ENTER();
    if (is_tick) {
        traceTASK_INCREMENT_TICK(0);
        traceISR_EXIT_TO_SCHEDULER();
    } else {
        traceISR_EXIT();
    }
    traceISR_EXIT(); /* as from a handler that yields, but traced no entry */
}

void face_allocated(void *block, size_t size)
{
    traceMALLOC(block, size);
}

void face_lock(bool waits)
{
    static struct queue mutex;

    /* By turns, the two kinds of mutex. */
    if (waits) {
        mutex.ucQueueType = mutex.ucQueueType == queueQUEUE_TYPE_MUTEX
                                ? queueQUEUE_TYPE_RECURSIVE_MUTEX
                                : queueQUEUE_TYPE_MUTEX;
        traceBLOCKING_ON_QUEUE_RECEIVE(&mutex);
    }
}

void face_queue_wait(void)
{
    static const struct queue queue = {queueQUEUE_TYPE_BASE};

    traceBLOCKING_ON_QUEUE_RECEIVE(&queue);
}

bool system_obey(const char *line)
{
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
