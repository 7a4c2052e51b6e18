/* Workloads with tasks and interrupts. */
#include "bareperf.h"
#include "board.h"
#include "scheduler.h"
#include "workloads.h"

#include <math.h>
#include <stdlib.h>

static uint32_t task_rounds;

static DISTINCT float handler_maths(float angle)
{
    float sum = 0;

    for (int i = 0; i < 4; i++)
        sum += cosf(angle + (float)i);
    return sum;
}

/* Takes a fifth of the time. It uses the FPU, if there is one, which lengthens exception frames. */
static DISTINCT void handler_work(void)
{
    static volatile float level;
    uint32_t start = (uint32_t)board_clock();

    while ((uint32_t)board_clock() - start < BOARD_CLOCK_HZ / TICK_HZ / 5)
        level = handler_maths(level);
}

void run_interrupted_main(uint32_t rounds)
{
    scheduler_start_tick(handler_work);
    run_library(rounds);
    scheduler_stop_tick();
}

static void library_task(void)
{
    run_library(task_rounds);
    NO_TAIL_CALL();
}

/* On Cortex-M, the handler and the task under it then have different stacks. */
void run_interrupted_task(uint32_t rounds)
{
    task_rounds = rounds;
    task_create("worker", 1, library_task);
    scheduler_start_tick(handler_work);
    scheduler_run();
    scheduler_stop_tick();
}

static void hidden_task(void)
{
    task_hide_stack();
    run_split(task_rounds);
}

void run_hidden_stack(uint32_t rounds)
{
    task_rounds = rounds;
    task_create("hidden", 1, hidden_task);
    scheduler_run();
}

static DISTINCT void tick_share(void)
{
    SPIN(TURNS_IN_US(100));
}

static void control_task(void)
{
    for (uint32_t round = 0; round < 4 * task_rounds; round++) {
        task_wait_for_tick();
        SPIN(TURNS_IN_US(400));
    }
}

/* Its work does not fit between two ticks, so the control task preempts it. */
static void logger_task(void)
{
    for (uint32_t round = 0; round < task_rounds; round++) {
        task_wait_for_tick();
        SPIN(TURNS_IN_US(800));
        task_wait_for_tick();
        task_wait_for_tick();
    }
}

/* In each round of four ticks: control 40%, logger 20%, the tick's handler 10% and idle 30%. */
void run_shares(uint32_t rounds)
{
    task_rounds = rounds;
    task_create("control", 3, control_task);
    task_create("logger", 2, logger_task);
    scheduler_start_tick(tick_share);
    scheduler_run();
    scheduler_stop_tick();
}

static struct mutex shared;

static void producer_task(void)
{
    for (uint32_t round = 0; round < task_rounds; round++) {
        mutex_lock(&shared);
        task_yield();
        free(kernel_allocate(24));
        free(kernel_allocate(24));
        kernel_interrupt();
        mutex_unlock(&shared);
        task_yield();
    }
}

static void consumer_task(void)
{
    for (uint32_t round = 0; round < task_rounds; round++) {
        mutex_lock(&shared);
        free(kernel_allocate(100));
        for (uint32_t item = 0; item < 5; item++)
            bareperf_event(BAREPERF_USER_EVENT(0), item);
        mutex_unlock(&shared);
        task_yield();
    }
}

/*
 * With no tick, the two tasks keep in step. In each round the producer allocates twice and takes
 * an interrupt; the consumer waits for the mutex, allocates once and raises five events of its
 * own; and each is switched out twice.
 */
void run_kernel_calls(uint32_t rounds)
{
    task_rounds = rounds;
    task_create("producer", 2, producer_task);
    task_create("consumer", 2, consumer_task);
    scheduler_run();
}
