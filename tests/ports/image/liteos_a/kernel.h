/* What the test's own code asks of the stand-in for LiteOS-A. */
#ifndef STANDIN_KERNEL_H
#define STANDIN_KERNEL_H

#include "standin.h"

#define SPARE_IRQ 5U

extern LosVmSpace user_space;
/* Calls that reached the kernel's own hooks, which belong to its trace module. */
extern unsigned traced_calls;

/* Takes over the interrupts, initialises the modules, and starts the other cores. */
void kernel_boot(void);

/* Switch to the task "worker" or to the process "app", run the function there, and switch back. */
void run_in_kernel_task(void (*entry)(void));
void run_in_user_mode(void (*entry)(void));

/* The worker runs the function while it holds a mutex, for which the console waits. */
void kernel_wait_for_worker(void (*entry)(void));

void kernel_allocate(size_t size);

/* The process "app" becomes "other", whose file takes the same addresses. */
void kernel_exec(void);

#endif
