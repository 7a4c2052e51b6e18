/* The kernel, with the hooks of a timeline and the kernel's half of the profiler's port. */
#include "kernel.h"

#include "bareperf_port.h"
#include "board.h"

#define MAX_TASKS 5U
#define STACK_WORDS 512U
#define TICK_LENGTH (BOARD_CLOCK_HZ / TICK_HZ)

struct task {
    const char *name;
    void *context;
    uint32_t priority, own_priority;
    uint32_t period;           /* while it sleeps */
    const struct mutex *wants; /* while it waits for one */
    uint32_t readied_at;
    _Alignas(8) uint32_t stack[STACK_WORDS];
};

/* The first stands for main(), which never runs again once the others do. */
static struct task tasks[MAX_TASKS] = {{.name = "main"}};
static struct task *tasks_end = tasks + 1;
static struct task *running = tasks;
static volatile uint32_t ticks;
static uint32_t next_tick;

static uint32_t id_of(const struct task *task)
{
    return (uint32_t)(task - tasks);
}

static void set_priority(struct task *task, uint32_t priority)
{
    task->priority = priority;
    bareperf_hook_priority(id_of(task), (int32_t)priority, priority);
}

static void wake(struct task *task)
{
    task->period = 0;
    task->wants = NULL;
    bareperf_hook_ready(id_of(task));
    task->readied_at = (uint32_t)board_clock();
    board_request_switch();
}

/* The most urgent task that waits for the mutex, or with NULL that is ready. */
static struct task *most_urgent(const struct mutex *wanted)
{
    struct task *best = NULL;

    for (struct task *task = tasks + 1; task != tasks_end; task++) {
        if (task->period == 0 && task->wants == wanted &&
            (best == NULL || task->priority > best->priority))
            best = task;
    }
    return best;
}

static void *choose(void *context)
{
    uintptr_t saved = board_lock();
    struct task *next = most_urgent(NULL);

    running->context = context;
    if (next != running) {
        bareperf_hook_ranked_switch(id_of(next), 0, (int32_t)next->priority, next->priority);
        running = next;
    }
    board_unlock(saved);
    return next->context;
}

static void tick_handler(void)
{
    uint32_t number = (uint32_t)board_active_irq();

    bareperf_hook_irq_enter(number);
    next_tick += TICK_LENGTH;
    board_timer_start(BOARD_IRQ_TICK, next_tick - (uint32_t)board_clock());
    ticks++;
    for (struct task *task = tasks + 1; task != tasks_end; task++) {
        if (task->period != 0 && ticks % task->period == 0)
            wake(task);
    }
    bareperf_hook_irq_exit(number);
}

void kernel_spawn(const char *name, uint32_t priority, void (*entry)(void))
{
    struct task *task = tasks_end++;

    task->name = name;
    task->priority = task->own_priority = priority;
    task->context = board_new_context(task->stack + STACK_WORDS, entry);
}

void kernel_run(void)
{
    board_irq_attach(BOARD_IRQ_TICK, tick_handler);
    board_on_switch(choose);
    next_tick = (uint32_t)board_clock() + TICK_LENGTH;
    board_timer_start(BOARD_IRQ_TICK, TICK_LENGTH);
    board_request_switch();
    for (;;) {
    }
}

uint32_t kernel_ticks(void)
{
    return ticks;
}

uint32_t kernel_readied_at(void)
{
    return running->readied_at;
}

void kernel_await_period(uint32_t period)
{
    uintptr_t saved = board_lock();

    bareperf_hook_block(BAREPERF_WAIT_DELAY, NULL, NULL);
    running->period = period;
    board_request_switch();
    board_unlock(saved);
}

void mutex_lock(struct mutex *mutex)
{
    uintptr_t saved = board_lock();

    if (mutex->holder == NULL) {
        mutex->holder = running;
    } else {
        bareperf_hook_holder(mutex, id_of(mutex->holder));
        bareperf_hook_block(BAREPERF_WAIT_MUTEX, mutex, NULL);
        running->wants = mutex;
        if (mutex->inherits && mutex->holder->priority < running->priority)
            set_priority(mutex->holder, running->priority);
        board_request_switch();
    }
    board_unlock(saved);
}

void mutex_unlock(struct mutex *mutex)
{
    uintptr_t saved = board_lock();

    mutex->holder = most_urgent(mutex);
    if (mutex->holder != NULL) {
        wake(mutex->holder);
        bareperf_hook_holder(mutex, id_of(mutex->holder));
        set_priority(running, running->own_priority);
    }
    board_unlock(saved);
}

uint32_t bareperf_port_task(void)
{
    return id_of(running);
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    *idle = task != 0 && tasks[task].own_priority == 0;
    return tasks[task].name;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    bareperf_table_bounds(sp, bounds);
    if (sp - (uintptr_t)running->stack <= sizeof running->stack)
        bounds->stack_end = (uintptr_t)(running->stack + STACK_WORDS);
}

const void *bareperf_port_build_note(void)
{
    return NULL; /* the unwind table has the id */
}
