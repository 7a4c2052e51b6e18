/*
 * A small preemptive scheduler for the tests, with the kernel's half of bareperf_port.h.
 * The most urgent task that is ready runs; equals take turns at each tick. It runs on the first
 * core only. main() is task 0, the idle task 1, and new tasks count on from 2.
 */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <stddef.h>
#include <stdint.h>

#define TICK_HZ 1000u

struct mutex {
    const struct task *owner;
};

void scheduler_init(void);

/* `work`, if not NULL, runs in each tick's interrupt. */
void scheduler_start_tick(void (*work)(void));
void scheduler_stop_tick(void);

/* New tasks wait for scheduler_run(), which returns once all have ended. Priorities start at 1. */
void task_create(const char *name, unsigned priority, void (*entry)(void));
void scheduler_run(void);

void task_yield(void);
void task_wait_for_tick(void);

void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

void *kernel_allocate(size_t size);

/* Takes the software interrupt once, before it returns. */
void kernel_interrupt(void);

/* Makes bareperf_port_bounds() deny all knowledge of the running task's stack. */
void task_hide_stack(void);

#endif
