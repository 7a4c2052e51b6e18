#include "scheduler.h"

#include "board.h"
#include "system.h"

#define CONSOLE_THREAD 1U
#define STACK_WORDS 1024U
#define STACK_FILL 0xA5A5A5A5U
#define UNLOCKING UINT32_MAX /* in place of the tick that a thread waits for */
#define HEAP_SIZE (1U << 20)

static struct thread {
    void *context;
    uint32_t wakes_at; /* 0 while it does not wait */
    _Alignas(8) uint32_t stack[STACK_WORDS];
} threads[MAX_THREADS];

static uint32_t thread_count;
static uint32_t running = MAX_THREADS; /* main() is no thread */
static uint32_t last_peer, first_peer = CONSOLE_THREAD + 1;
static uint32_t starved_from, starved_ms;
static volatile uint32_t now, switches, interrupts;
static volatile bool locked;
static uint32_t mutex_holder;

static bool is_ready(uint32_t thread)
{
    if (thread == CONSOLE_THREAD && now - starved_from < starved_ms) {
        return false;
    }
    return thread < thread_count && threads[thread].wakes_at == 0;
}

static uint32_t pick(void)
{
    if (first_peer != CONSOLE_THREAD && is_ready(CONSOLE_THREAD)) {
        return CONSOLE_THREAD;
    }
    for (uint32_t step = 1; step <= MAX_THREADS; step++) {
        uint32_t peer = (last_peer + step) % MAX_THREADS;

        if (peer >= first_peer && is_ready(peer)) {
            return last_peer = peer;
        }
    }
    return IDLE_THREAD;
}

static void *choose(void *context)
{
    uint32_t next = pick();

    if (running < MAX_THREADS) {
        threads[running].context = context;
    }
    switches += next != running;
    face_switch(next);
    running = next;
    return threads[next].context;
}

static void wake_all_due_at(uint32_t tick)
{
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        if (threads[thread].wakes_at != 0 && threads[thread].wakes_at == tick) {
            threads[thread].wakes_at = 0;
            face_wake(thread);
        }
    }
}

static void on_tick(void)
{
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    now++;
    interrupts++;
    face_interrupt(true);
    wake_all_due_at(now);
    board_request_switch();
}

static void on_interrupt(void)
{
    interrupts++;
    face_interrupt(false);
}

/* It does not sleep: QEMU's timers lose periods when it skips over a sleep. */
static void idle_task(void)
{
    for (;;) {
    }
}

void system_spawn(const char *name, void (*entry)(void))
{
    struct thread *thread = &threads[thread_count];

    for (uint32_t i = 0; i < STACK_WORDS; i++) {
        thread->stack[i] = STACK_FILL;
    }
    thread->context = board_new_context(thread->stack + STACK_WORDS, entry);
    face_created(thread_count, name, thread->stack, STACK_WORDS);
    thread_count++;
}

void system_run(void (*console)(void))
{
    system_spawn("idle", idle_task);
    system_spawn("console", console);
    board_irq_attach(BOARD_IRQ_TICK, on_tick);
    board_irq_attach(BOARD_IRQ_SOFTWARE, on_interrupt);
    board_on_switch(choose);
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ);
    for (;;) {
    }
}

/* Ends the critical section in which the face has been told of the wait. */
static void wait_until(uint32_t tick, uintptr_t saved)
{
    threads[running].wakes_at = tick;
    board_request_switch();
    board_unlock(saved);
}

void system_sleep_ms(uint32_t ms)
{
    uintptr_t saved = board_lock();

    face_delay();
    wait_until(now + (ms > 0 ? ms : 1), saved);
}

void system_lower_console(void)
{
    first_peer = CONSOLE_THREAD;
}

void system_starve_console(uint32_t delay_ms, uint32_t ms)
{
    starved_from = now + delay_ms;
    starved_ms = ms;
}

void system_allocate(size_t size)
{
    static char block;

    face_allocated(size <= HEAP_SIZE ? &block : NULL, size);
}

/* At most one thread waits for it. */
void system_lock(void)
{
    uintptr_t saved = board_lock();

    face_lock(locked);
    if (locked) {
        wait_until(UNLOCKING, saved);
        saved = board_lock();
    }
    locked = true;
    mutex_holder = running;
    board_unlock(saved);
}

void system_unlock(void)
{
    uintptr_t saved = board_lock();

    locked = false;
    wake_all_due_at(UNLOCKING);
    board_unlock(saved);
}

uint32_t scheduler_mutex_holder(void)
{
    return mutex_holder;
}

void system_wait_in_vain(void)
{
    uintptr_t saved = board_lock();

    face_queue_wait();
    wait_until(now + 2, saved);
}

void system_interrupt(void)
{
    board_irq_raise();
}

uint32_t system_switches(void)
{
    return switches;
}

uint32_t system_interrupts(void)
{
    return interrupts;
}

size_t system_idle_stack_used(void)
{
    size_t unused = 0;

    while (threads[IDLE_THREAD].stack[unused] == STACK_FILL) {
        unused++;
    }
    return (STACK_WORDS - unused) * sizeof(uint32_t);
}
