/*
 * What template_port.c asks of a kernel and a chip. In return, the kernel calls:
 *
 *   bareperf_hook_task_switch(id, 0)   when it is about to run a different task
 *   bareperf_hook_irq_enter(n)         first in each interrupt, except the profiler's own
 *   bareperf_hook_irq_exit(n)          last in it
 *   bareperf_hook_alloc(size)          after an allocation succeeds
 *   bareperf_hook_mutex_wait(mutex)    when a task finds a mutex taken and will wait
 *   bareperf_names_changed()           after it creates or renames a task
 *   bareperf_poll()                    from its tick
 *
 * With these as well, a timeline tells why a task was late:
 *
 *   bareperf_hook_block(kind, object, name)      in a task that is about to wait or sleep
 *   bareperf_hook_ready(id)                      when it ends a task's wait
 *   bareperf_hook_holder(mutex, id)              before a wait for a mutex, and at a hand-over
 *   bareperf_hook_priority(id, urgency, number)  when a priority changes
 *   bareperf_hook_ranked_switch(id, 0, urgency, number)   in place of bareperf_hook_task_switch()
 *   bareperf_hook_suspend(id)                    when it suspends a task that is not running
 *   bareperf_hook_task_end(id)                   when it deletes a task
 */
#ifndef BAREPERF_TEMPLATE_KERNEL_H
#define BAREPERF_TEMPLATE_KERNEL_H

#include "bareperf_port.h"

struct kernel_task {
    uint32_t id;
    const char *name;
    bool is_idle;
    uintptr_t stack_start, stack_end;
};

const struct kernel_task *kernel_running_task(void);
const struct kernel_task *kernel_find_task(uint32_t id);
int kernel_active_irq(void); /* -1 in a task */
void kernel_print(const char *text);
bool kernel_attach_timer(void (*handler)(const struct bareperf_regs *regs));

uint64_t chip_clock(void);
uint32_t chip_clock_hz(void);

uint32_t chip_timer_hz(void);
void chip_timer_once(uint32_t ticks);
void chip_timer_stop(void);        /* acknowledges its interrupt too */
uint32_t chip_timer_overrun(void); /* ticks since it expired, or 0 if it cannot tell */

#endif
