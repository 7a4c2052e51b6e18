/* A small preemptive kernel. The ready task of the highest priority runs. */
#ifndef KERNEL_H
#define KERNEL_H

#include <stdbool.h>
#include <stdint.h>

#define TICK_HZ 1000U

struct mutex {
    struct task *holder;
    bool inherits; /* its holder runs at the priority of the task that waits for it */
};

/* The function must not return. One task, the idle one, has priority 0 and never waits. */
void kernel_spawn(const char *name, uint32_t priority, void (*entry)(void));
_Noreturn void kernel_run(void);

uint32_t kernel_ticks(void);
/* Sleeps until the ticks reach a multiple of the period. */
void kernel_await_period(uint32_t period);
/* The board's clock when the running task last became ready. */
uint32_t kernel_readied_at(void);

void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

#endif
