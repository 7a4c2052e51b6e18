/* A kernel and a chip for the template. `break NAME` gives them a new port's usual faults. */
#include "bareperf_cortex_m.h"
#include "board.h"
#include "scheduler.h"
#include "system.h"
#include "template_kernel.h"

#include <stdio.h>
#include <string.h>

static struct kernel_task tasks[MAX_THREADS];
static uint32_t running;
static void (*timer_handler)(const struct bareperf_regs *regs);
static char fault[24];

static bool broken(const char *name)
{
    return fault[0] == name[0] && strcmp(fault, name) == 0;
}

bool system_obey(const char *line)
{
    return sscanf(line, "break %23s", fault) == 1;
}

void face_created(uint32_t thread, const char *name, uint32_t *stack, size_t words)
{
    tasks[thread] = (struct kernel_task){thread, name, thread == IDLE_THREAD, (uintptr_t)stack,
                                         (uintptr_t)(stack + words)};
    bareperf_names_changed();
}

void face_switch(uint32_t thread)
{
    if (thread != running && !broken("switch-hook")) {
        bareperf_hook_task_switch(thread, 0);
    }
    running = thread;
}

void face_interrupt(bool is_tick)
{
    if (!broken("irq-hook")) {
        bareperf_hook_irq_enter((uint32_t)board_active_irq());
        bareperf_hook_irq_exit((uint32_t)board_active_irq());
    }
    if (is_tick) {
        bareperf_poll();
    }
}

void face_allocated(void *block, size_t size)
{
    for (int calls = broken("alloc-hook") ? 2 : 1; block != NULL && calls > 0; calls--) {
        bareperf_hook_alloc(size);
    }
}

void face_lock(bool waits)
{
    if (waits || broken("mutex-hook")) {
        bareperf_hook_mutex_wait(tasks);
    }
    if (waits) {
        bareperf_hook_holder(tasks, scheduler_mutex_holder());
        bareperf_hook_block(BAREPERF_WAIT_MUTEX, tasks, "bus_lock");
    }
}

void face_queue_wait(void)
{
    bareperf_hook_block(BAREPERF_WAIT_SEMAPHORE, fault, NULL);
}

void face_delay(void)
{
    bareperf_hook_block(BAREPERF_WAIT_DELAY, NULL, NULL);
}

void face_wake(uint32_t thread)
{
    bareperf_hook_ready(thread);
}

const struct kernel_task *kernel_running_task(void)
{
    static struct kernel_task wrong;

    if (broken("unknown-stack") || broken("endless-stack")) {
        wrong = tasks[running];
        wrong.stack_start = 0;
        wrong.stack_end = broken("endless-stack") ? UINTPTR_MAX : 0;
        return &wrong;
    }
    return &tasks[running];
}

const struct kernel_task *kernel_find_task(uint32_t id)
{
    return id < MAX_THREADS && !broken("name") ? &tasks[id] : NULL;
}

int kernel_active_irq(void)
{
    return broken("context") ? 0 : board_active_irq();
}

void kernel_print(const char *text)
{
    board_write(text, strlen(text));
}

static void on_timer(const struct bareperf_regs *found)
{
    struct bareperf_regs regs = *found;

    if (broken("pc")) {
        regs.pc = regs.lr;
    } else if (broken("sp")) {
        regs.sp -= 32;
    } else if (broken("lr")) {
        regs.lr = 0xFFFFFFFDU;
    } else if (broken("irq")) {
        regs.irq = BAREPERF_IN_IRQ(24);
    }
    if (broken("timer-asleep") && running == IDLE_THREAD) {
        chip_timer_stop();
    } else {
        timer_handler(&regs);
    }
}
BAREPERF_CORTEX_M_HANDLER(timer_vector, on_timer)

bool kernel_attach_timer(void (*handler)(const struct bareperf_regs *regs))
{
    timer_handler = handler;
    if (!broken("timer-dead")) {
        board_irq_attach(BOARD_IRQ_SAMPLE, timer_vector);
    }
    return !broken("init");
}

uint64_t chip_clock(void)
{
    return broken("clock-dead") ? 0 : board_clock();
}

uint32_t chip_clock_hz(void)
{
    return broken("clock-rate") ? BOARD_CLOCK_HZ * 2 : BOARD_CLOCK_HZ;
}

uint32_t chip_timer_hz(void)
{
    return broken("timer-rate") ? BOARD_CLOCK_HZ * 2 : BOARD_CLOCK_HZ;
}

void chip_timer_once(uint32_t ticks)
{
    board_timer_start(BOARD_IRQ_SAMPLE, ticks);
}

void chip_timer_stop(void)
{
    board_timer_stop(BOARD_IRQ_SAMPLE);
}

uint32_t chip_timer_overrun(void)
{
    return 0;
}
