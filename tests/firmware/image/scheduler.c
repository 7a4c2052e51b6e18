#include "scheduler.h"

#include "bareperf_port.h"
#include "board.h"

#include <stdlib.h>

#define MAX_TASKS 6
#define STACK_SIZE 16384
#define SECOND_CORE_TASK 100u

struct task {
    const char *name;
    void (*entry)(void);
    void *context;
    const void *awaits; /* NULL if ready */
    unsigned priority;
    bool hidden;
};

extern const char __bareperf_code_start[], __bareperf_code_end[];
extern const char __bareperf_stack_start[], __bareperf_stack_end[], __bareperf_note_start[];

static struct task tasks[MAX_TASKS] = {{.name = "main", .priority = 1}};
static _Alignas(16) char stacks[MAX_TASKS][STACK_SIZE];
static struct task *const idle_task = &tasks[1];
static struct task *running = tasks;
static unsigned task_count = 1, live_tasks;

static void (*tick_work)(void);
static uint32_t next_tick;
static volatile unsigned software_interrupts;

/* Their addresses name what a task can wait for, besides a mutex. */
static const char the_tick, the_start, the_end, nothing;

static uint32_t id_of(const struct task *task)
{
    return (uint32_t)(task - tasks);
}

static void *switch_tasks(void *context)
{
    struct task *next = idle_task;

    for (unsigned step = 1; step <= task_count; step++) {
        struct task *task = &tasks[(id_of(running) + step) % task_count];

        if (task->awaits == NULL && task->priority > next->priority)
            next = task;
    }
    running->context = context;
    if (next != running) {
        bareperf_hook_task_switch(id_of(next), 0);
        running = next;
    }
    return running->context;
}

/* These two need the board's lock, and take effect once it is released. */
static void wait_for(const void *cause)
{
    running->awaits = cause;
    board_request_switch();
}

static void wake(const void *cause)
{
    for (unsigned i = 0; i < task_count; i++) {
        if (tasks[i].awaits == cause)
            tasks[i].awaits = NULL;
    }
}

static void run_task(void)
{
    running->entry();

    uintptr_t saved = board_lock();
    if (--live_tasks == 0)
        wake(&the_end);
    wait_for(&nothing);
    board_unlock(saved);
    for (;;) {
    }
}

static void idle(void)
{
    for (;;)
        board_wait_for_interrupt();
}

void task_create(const char *name, unsigned priority, void (*entry)(void))
{
    if (task_count == MAX_TASKS)
        board_exit(EXIT_FAILURE);
    tasks[task_count] = (struct task){
        .name = name,
        .priority = priority,
        .entry = entry,
        .context = board_new_context(stacks[task_count] + STACK_SIZE, run_task),
        .awaits = &the_start,
    };
    task_count++;
    live_tasks += entry != idle;
    bareperf_names_changed();
}

void scheduler_run(void)
{
    uintptr_t saved = board_lock();

    wake(&the_start);
    wait_for(&the_end);
    board_unlock(saved);
}

void task_yield(void)
{
    board_request_switch();
}

void task_wait_for_tick(void)
{
    uintptr_t saved = board_lock();

    wait_for(&the_tick);
    board_unlock(saved);
}

void task_hide_stack(void)
{
    running->hidden = true;
}

void mutex_lock(struct mutex *mutex)
{
    uintptr_t saved = board_lock();

    while (mutex->owner != NULL) {
        bareperf_hook_mutex_wait(mutex);
        wait_for(mutex);
        board_unlock(saved);
        saved = board_lock();
    }
    mutex->owner = running;
    board_unlock(saved);
}

void mutex_unlock(struct mutex *mutex)
{
    uintptr_t saved = board_lock();

    mutex->owner = NULL;
    wake(mutex);
    board_unlock(saved);
}

void *kernel_allocate(size_t size)
{
    uintptr_t saved = board_lock();
    void *memory = malloc(size);

    board_unlock(saved);
    bareperf_hook_alloc(size);
    return memory;
}

static void arm_tick(void)
{
    uint32_t now = (uint32_t)board_clock();

    do {
        next_tick += BOARD_CLOCK_HZ / TICK_HZ;
    } while ((int32_t)(next_tick - now) <= 0);
    board_timer_start(BOARD_IRQ_TICK, next_tick - now);
}

static void tick_handler(void)
{
    uint32_t irq = (uint32_t)board_active_irq();

    bareperf_hook_irq_enter(irq);
    arm_tick();
    bareperf_poll();
    if (tick_work != NULL)
        tick_work();
    wake(&the_tick);
    board_request_switch();
    bareperf_hook_irq_exit(irq);
}

void scheduler_start_tick(void (*work)(void))
{
    tick_work = work;
    next_tick = (uint32_t)board_clock();
    arm_tick();
}

void scheduler_stop_tick(void)
{
    board_timer_stop(BOARD_IRQ_TICK);
}

static void software_handler(void)
{
    uint32_t irq = (uint32_t)board_active_irq();

    bareperf_hook_irq_enter(irq);
    software_interrupts++;
    bareperf_hook_irq_exit(irq);
}

void kernel_interrupt(void)
{
    unsigned before = software_interrupts;

    board_irq_raise();
    while (software_interrupts == before) {
    }
}

void scheduler_init(void)
{
    task_create("idle", 0, idle);
    board_on_switch(switch_tasks);
    board_irq_attach(BOARD_IRQ_TICK, tick_handler);
    board_irq_attach(BOARD_IRQ_SOFTWARE, software_handler);
}

uint32_t bareperf_port_task(void)
{
    return board_cpu() == 0 ? id_of(running) : SECOND_CORE_TASK;
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *is_idle)
{
    *is_idle = task == id_of(idle_task);
    return task == SECOND_CORE_TASK ? "second" : tasks[task].name;
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    uintptr_t in_tasks = sp - 1 - (uintptr_t)stacks;
    uintptr_t in_board = sp - 1 - (uintptr_t)__bareperf_stack_start;

    bounds->code_start = (uintptr_t)__bareperf_code_start;
    bounds->code_end = (uintptr_t)__bareperf_code_end;
    bounds->stack_end = 0;
    /* The board's stacks have the same size as the tasks'. */
    if (in_tasks < sizeof(stacks) && !tasks[in_tasks / STACK_SIZE].hidden)
        bounds->stack_end = sp - 1 - in_tasks % STACK_SIZE + STACK_SIZE;
    else if (in_board < (uintptr_t)__bareperf_stack_end - (uintptr_t)__bareperf_stack_start)
        bounds->stack_end = sp - 1 - in_board % STACK_SIZE + STACK_SIZE;
}

const void *bareperf_port_build_note(void)
{
    return __bareperf_note_start;
}
