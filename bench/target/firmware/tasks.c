/* A small preempting kernel, and its half of the port. The three workers take turns of one tick,
 * and the sender outranks them. */
#include "bareperf_port.h"
#include "board.h"
#include "firmware.h"
#include "os/shared/build_note.h"
#include "os/shared/linker_bounds.h"

#include <malloc.h>

#define STACK_BYTES 24576U

enum {
    CAMERA,
    CONTROL,
    SCRIPT,
    SENDER,
    MAIN,
    WORKERS = SENDER
};

static void sender_job(void);

static struct task {
    const char *name;
    void (*job)(void);
    void *context;
} tasks[] = {{"camera", camera_job, NULL},
             {"control", control_job, NULL},
             {"script", script_job, NULL},
             {"sender", sender_job, NULL},
             {"main", NULL, NULL}};

static _Alignas(8) char stacks[MAIN][STACK_BYTES];
static volatile uint32_t running = MAIN, ticks;
static volatile bool sender_is_ready;

static void sender_job(void)
{
    profiler_send();
    sender_is_ready = false;
    board_request_switch();
}

static void task_main(void)
{
    for (;;) {
        tasks[running].job();
    }
}

static void *choose(void *context)
{
    uint32_t next = sender_is_ready ? SENDER : ticks % WORKERS;

    tasks[running].context = context;
    if (next != running) {
        bareperf_hook_task_switch(next, 0);
        running = next;
    }
    return tasks[next].context;
}

static void on_tick(void)
{
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    bareperf_poll();
    if (++ticks % SEND_EVERY_TICKS == 0) {
        sender_is_ready = true;
    }
    board_request_switch();
}

void system_run(void)
{
    for (uint32_t task = 0; task < MAIN; task++) {
        tasks[task].context = board_new_context(stacks[task] + STACK_BYTES, task_main);
    }
    board_on_switch(choose);
    board_irq_attach(BOARD_IRQ_TICK, on_tick);
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    for (;;) {
    }
}

/* newlib's heap takes this lock again while it holds it. */
static uint32_t heap_lock_depth;
static uintptr_t heap_lock_saved;

void __malloc_lock(struct _reent *state)
{
    uintptr_t saved = board_lock();

    (void)state;
    if (heap_lock_depth++ == 0) {
        heap_lock_saved = saved;
    }
}

void __malloc_unlock(struct _reent *state)
{
    (void)state;
    if (--heap_lock_depth == 0) {
        board_unlock(heap_lock_saved);
    }
}

uint32_t bareperf_port_task(void)
{
    return running;
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    *idle = false;
    return tasks[task].name;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    uint32_t task = running;

    if (task == MAIN) {
        bareperf_linker_bounds(sp, 0, 0, bounds);
    } else {
        bareperf_linker_bounds(sp, (uintptr_t)stacks[task], (uintptr_t)stacks[task] + STACK_BYTES,
                               bounds);
    }
}

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}
