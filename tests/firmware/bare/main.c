/*
 * Firmware without the library, for sampling from outside. It runs until QEMU is ended. The first
 * word of its command line chooses the work, which is by default the split on every core.
 */
#include "board.h"

#include <string.h>

/* So that GCC neither inlines a function nor merges it with its like. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif

enum {
    UNIT = 3000,
    TICK_HZ = 500,
    EXIT_STATUS = 7,
    STACK_BYTES = 4096,
};

static volatile uint32_t calls;

static inline __attribute__((always_inline)) void work(uint32_t units)
{
    for (uint32_t left = units * UNIT; left > 0; left--)
        __asm__ volatile("");
}

/* Each is aligned, since a loop that crosses a page takes an emulator longer. */
#define LEAF(name, units)                                                                          \
    DISTINCT __attribute__((aligned(64))) static void name(void)                                   \
    {                                                                                              \
        work(units);                                                                               \
    }

#define CALLER(name, callee)                                                                       \
    DISTINCT static void name(void)                                                                \
    {                                                                                              \
        callee();                                                                                  \
        calls++;                                                                                   \
    }

LEAF(leaf_60, 60)
LEAF(leaf_30, 30)
LEAF(leaf_10, 10)
CALLER(inner_60, leaf_60)
CALLER(caller_60, inner_60)
CALLER(caller_30, leaf_30)
CALLER(caller_10, leaf_10)

DISTINCT static void split(void)
{
    for (;;) {
        caller_60();
        caller_30();
        caller_10();
    }
}

/* A kernel with FreeRTOS's names for its variables. Its tasks take turns of one tick. */
struct task_block {
    void *context;
    char pcTaskName[12];
};

static struct task_block blocks[] = {{NULL, "control"}, {NULL, "logger"}, {NULL, "background"}};
struct task_block *volatile pxCurrentTCB;
static struct task_block *volatile xIdleTaskHandle;
static volatile int xSchedulerRunning;
static _Alignas(16) char stacks[3][STACK_BYTES];
static volatile uint32_t ticks;

LEAF(handler_work, 30)

DISTINCT static void on_tick(void)
{
    handler_work();
    ticks++;
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    board_request_switch();
}

DISTINCT static void control_task(void)
{
    for (;;)
        caller_60();
}

DISTINCT static void logger_task(void)
{
    for (;;)
        caller_30();
}

/* It spins in every other turn, and sleeps in the rest. */
DISTINCT static void idle_task(void)
{
    for (;;) {
        if (ticks % 2 != 0)
            board_wait_for_interrupt();
    }
}

static void *choose(void *context)
{
    if (pxCurrentTCB != NULL)
        pxCurrentTCB->context = context;
    pxCurrentTCB = &blocks[ticks % 3];
    xSchedulerRunning = 1;
    return pxCurrentTCB->context;
}

static void run_tasks(void)
{
    void (*const entries[])(void) = {control_task, logger_task, idle_task};

    for (size_t i = 0; i < 3; i++)
        blocks[i].context = board_new_context(stacks[i] + STACK_BYTES, entries[i]);
    xIdleTaskHandle = &blocks[2];
    board_on_switch(choose);
    board_irq_attach(BOARD_IRQ_TICK, on_tick);
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    for (;;) {
    }
}

int main(int count, char **words)
{
    const char *choice = count > 1 ? words[1] : "split";

    if (strcmp(choice, "tasks") == 0)
        run_tasks();
    if (strcmp(choice, "exit") == 0) {
        for (int round = 0; round < 300; round++)
            caller_60();
        return EXIT_STATUS;
    }
    board_start_cpu(1, split);
    split();
    return 0;
}
