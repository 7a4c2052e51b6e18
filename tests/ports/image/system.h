/* What the console firmware asks of the kernel under it. */
#ifndef PORTS_SYSTEM_H
#define PORTS_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Runs the function as the task "console", which outranks all others. */
_Noreturn void system_run(void (*console)(void));

/* Starts a task that takes turns with its peers. The function must not return. */
void system_spawn(const char *name, void (*entry)(void));
void system_sleep_ms(uint32_t ms);
/* From now on the console takes turns with the other tasks. */
void system_lower_console(void);
/* After a delay, keeps the console from running for that long. */
void system_starve_console(uint32_t delay_ms, uint32_t ms);

/* Each returns its block to the heap at once. A size above a megabyte fails. */
void system_allocate(size_t size);

/* The one mutex. */
void system_lock(void);
void system_unlock(void);

/* Waits for a queue or a semaphore that stays empty, which is no wait for a mutex. */
void system_wait_in_vain(void);

/* Raises an interrupt that is not the tick. */
void system_interrupt(void);

/* Obeys a line that only this kernel knows, or returns false. */
bool system_obey(const char *line);

/* The kernel's own totals, to hold the profiler's against. */
uint32_t system_switches(void);
uint32_t system_interrupts(void);
size_t system_idle_stack_used(void);

#endif
