/*
 * The port interface: what the library needs from a kernel and a board, and what they call in it.
 * A missing function is a link error. One that the build's options do not use need not exist.
 * Unless it says otherwise, each may be called from any interrupt, and must not wait or fault.
 */
#ifndef BAREPERF_PORT_H
#define BAREPERF_PORT_H

#include "bareperf.h"

#ifdef __cplusplus
extern "C" {
#endif

/* bareperf_regs.irq and bareperf_port_irq(): a task, or the handler of interrupt n. */
#define BAREPERF_IN_TASK 0U
#define BAREPERF_IN_IRQ(n) ((uint32_t)(n) + 1U)

/* The code that an interrupt stopped. */
struct bareperf_regs {
    uintptr_t pc; /* the instruction that was about to run; bit 0 may mark Thumb state */
    uintptr_t sp;
    uintptr_t fp; /* r11 in firmware built for ARM state, r7 for Thumb state, x29, s0 */
    uintptr_t lr; /* the link register of that code, not of the interrupt */
    /* If that code is itself a handler on a stack of its own: the stack pointer of the task under
     * it (PSP on Cortex-M), so that the host can unwind into the task. Otherwise 0. */
    uintptr_t outer_sp;
    uint32_t irq;
};

/* What a backtrace may read, and what it may take for a return address. Ends are exclusive. */
struct bareperf_bounds {
    uintptr_t stack_end; /* all from sp up to here is readable; 0 if sp is in no known stack */
    uintptr_t code_start;
    uintptr_t code_end;
#if BAREPERF_TABLE_SIZE > 0
    /* If sp is in a stack that a task uses only during system calls: the call's return address and
     * the task's own sp, from which the unwind table goes on. Otherwise leave them alone. */
    uintptr_t caller_pc;
    uintptr_t caller_sp;
#endif
};

/* A range of the running process's address space. */
struct bareperf_mapping {
    uintptr_t start;
    uintptr_t end;
    /* Of start, in the file. The classic format stores address - start + offset. */
    uintptr_t offset;
    const char *path; /* or the name of a region with no file; never NULL */
};

/* ---- The kernel provides these. target/os/baremetal has them for firmware with no kernel. ---- */

/* The task and process that run on this core. Asked at start; bareperf_hook_task_switch() keeps
 * them up to date. With BAREPERF_TASKS. */
uint32_t bareperf_port_task(void);
uint32_t bareperf_port_process(void);

/* The name of the task that runs on this core or is being switched in, or NULL. Sets *idle if it
 * is an idle task. With BAREPERF_TASKS. */
const char *bareperf_port_task_name(uint32_t task, bool *idle);

/* Fills in bounds for the stack that holds sp. The unwind table needs none for the code. With
 * BAREPERF_BACKTRACE. */
void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds);

/* Finds the mapping that holds the address, or returns false for the kernel's own addresses. With
 * BAREPERF_MAPPINGS. */
bool bareperf_port_mapping(uintptr_t address, struct bareperf_mapping *mapping);

/* Whether reading the code at this address cannot fault. With BAREPERF_MAPPINGS and
 * BAREPERF_CLASSIC_FORMAT, which reads the interrupted code to find a leaf's caller. */
bool bareperf_port_is_readable(uintptr_t address);

/* The image's .note.gnu.build-id section (link with --build-id), or NULL. */
const void *bareperf_port_build_note(void);

/* ---- The kernel or the board provides these. ---- */

/* Connects interrupts and hooks. Called from a task at the library's first use, and again at the
 * next if it fails. Returns LOS_OK or one of the LOS_ERRNO_PERF_*_INIT_ERROR codes. */
uint32_t bareperf_port_init(void);

/* A clock that rises, is the same on all cores and is BAREPERF_CLOCK_BITS wide; and its rate. */
uint64_t bareperf_port_time(void);
uint32_t bareperf_port_time_hz(void);

/* What is running on this core, as in bareperf_regs.irq. With BAREPERF_SW_PMU. */
uint32_t bareperf_port_irq(void);

/* Shows one line, which ends in a newline. Called by LOS_PerfStop, and by a LOS_PerfStart that
 * fails. With BAREPERF_COUNTING. */
void bareperf_port_print(const char *line);

/*
 * This core's sampling timer, which should have the highest priority and be independent of the
 * tick. Its rate is 0 if there is none. Start asks for one interrupt after that many of its ticks,
 * from 1 to 3 * 2^30; the handler calls bareperf_timer_interrupt(). With BAREPERF_TIMED_PMU.
 */
uint32_t bareperf_port_timer_hz(void);
void bareperf_port_timer_start(uint32_t ticks);
void bareperf_port_timer_stop(void);

/* This core's number, from 0. With BAREPERF_CPUS above 1. */
uint32_t bareperf_port_cpu(void);

/* Runs the function on every core, this one too, and waits until all have finished. Called from a
 * task with interrupts enabled. With BAREPERF_CPUS above 1. */
void bareperf_port_on_each_cpu(void (*function)(void));

/* ---- The port calls these. ---- */

/* From the handler of the PMU's overflow interrupt. */
void bareperf_pmu_interrupt(const struct bareperf_regs *regs);

/*
 * From the handler of the sampling timer, once it has acknowledged the interrupt. late is how many
 * timer ticks ago the interrupt was due, or 0 if the timer cannot tell. The library starts the
 * timer again.
 */
void bareperf_timer_interrupt(const struct bareperf_regs *regs, uint32_t late);

/*
 * From the tick, or at least once in every wrap of a clock under 64 bits and of a counter that has
 * no overflow interrupt. Other ports need not call it, but it takes work off the sampling
 * interrupt.
 */
void bareperf_poll(void);

/* With BAREPERF_TABLE_SIZE, for bareperf_port_bounds(): the bounds that `bareperf embed` found.
 * They know the main stack alone. */
void bareperf_table_bounds(uintptr_t sp, struct bareperf_bounds *bounds);

/* After a task is created or renamed, or a process's mappings change. */
void bareperf_names_changed(void);

/* Not for direct use: the hooks' slots in bareperf_hooks_armed, and their slow halves. */
enum {
    BAREPERF_ARMED_SWITCHES = 0,
    BAREPERF_ARMED_TIMELINE = PERF_COUNT_SW_MAX,
    BAREPERF_FREEZING = 0xFF, /* in place of what a slot holds */
    BAREPERF_CALLING = 0xFD,  /* likewise */
};
void bareperf_freeze_at(const struct bareperf_regs *regs);
void bareperf_task_switched(uint32_t task, uint32_t process);
void bareperf_irq_crossed(uint32_t irq, bool entering);

#define BAREPERF_HOOK static inline __attribute__((always_inline)) void
#define BAREPERF_IS_ARMED(slot) __builtin_expect(BAREPERF_ARMED(slot), 0)

/* The first member of a hook's arguments, if its record has the stack of the hook's caller. */
struct bareperf_call {
    /* Without BAREPERF_SW_PMU, regs is NULL and interrupts have not been masked. */
    void (*record)(const struct bareperf_call *call, const struct bareperf_regs *regs);
};

BAREPERF_HOOK bareperf_call_with_stack(const struct bareperf_call *call)
{
    if (BAREPERF_SW_PMU) {
        bareperf_arch_event(BAREPERF_CALLING, (uintptr_t)call);
        __asm__ volatile("" : : "r"(call) : "memory"); /* the arguments are in use until here */
    } else {
        call->record(call, NULL);
    }
}

/*
 * For a fault handler or a failed assertion: stores the stack of the code that failed, and ends the
 * measurement, so that nothing overwrites what led up to it. With NULL that code is the caller,
 * which on Cortex-M also serves in a fault handler; a build without BAREPERF_SW_PMU then stores no
 * stack. It never waits, and does nothing if no measurement runs. With BAREPERF_BUFFER_MODES.
 */
BAREPERF_HOOK bareperf_freeze(const struct bareperf_regs *regs)
{
    if (BAREPERF_SW_PMU && BAREPERF_BUFFER_MODES && regs == NULL) {
        bareperf_arch_event(BAREPERF_FREEZING, 0);
        __asm__ volatile(""); /* a tail call would hide this function from the stack */
    } else {
        bareperf_freeze_at(regs);
    }
}

/* At every switch to a different task, with its ids. The event belongs to the outgoing task. */
BAREPERF_HOOK bareperf_hook_task_switch(uint32_t task, uint32_t process)
{
    if ((BAREPERF_TASKS || BAREPERF_SW_PMU) && BAREPERF_IS_ARMED(BAREPERF_ARMED_SWITCHES)) {
        bareperf_event(PERF_COUNT_SW_TASK_SWITCH, task);
        if (BAREPERF_TASKS) {
            bareperf_task_switched(task, process);
        }
    }
}

/* First and last in the handler of interrupt n. */
BAREPERF_HOOK bareperf_hook_irq_enter(uint32_t n)
{
    if (BAREPERF_TIMELINE_RECORDS && BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE)) {
        bareperf_irq_crossed(BAREPERF_IN_IRQ(n), true);
    }
    bareperf_event(PERF_COUNT_SW_IRQ_RESPONSE, n);
}

BAREPERF_HOOK bareperf_hook_irq_exit(uint32_t n)
{
    if (BAREPERF_TIMELINE_RECORDS && BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE)) {
        bareperf_irq_crossed(BAREPERF_IN_IRQ(n), false);
    }
}

/*
 * Raises bareperf_hook_irq_enter()'s event with the stack of the interrupted code, for a kernel in
 * which no walk from a handler gets there. Mask interrupts first. With BAREPERF_SW_PMU.
 */
void bareperf_irq_event(uint32_t n, const struct bareperf_regs *interrupted);

BAREPERF_HOOK bareperf_hook_alloc(uintptr_t size)
{
    bareperf_event(PERF_COUNT_SW_MEM_ALLOC, size);
}

/* When a task is about to wait for the mutex. */
BAREPERF_HOOK bareperf_hook_mutex_wait(const void *mutex)
{
    bareperf_event(PERF_COUNT_SW_MUX_PEND, (uintptr_t)mutex);
}

/* ---- The kernel may call these, so that a timeline tells why a task was late. ---- */

/* Guards work that only these hooks need, such as finding an object's name. */
#define BAREPERF_HAS_TIMELINE (BAREPERF_TIMELINE_RECORDS && !BAREPERF_CLASSIC_FORMAT)
#define BAREPERF_TIMELINE_IS_ARMED                                                                 \
    (BAREPERF_HAS_TIMELINE && BAREPERF_IS_ARMED(BAREPERF_ARMED_TIMELINE))

/* The stream has these numbers too. */
enum bareperf_wait_kind {
    BAREPERF_WAIT_UNKNOWN,
    BAREPERF_WAIT_MUTEX,
    BAREPERF_WAIT_SEMAPHORE,
    BAREPERF_WAIT_QUEUE,
    BAREPERF_WAIT_EVENT,
    BAREPERF_WAIT_NOTIFICATION,
    BAREPERF_WAIT_STREAM,
    BAREPERF_WAIT_DELAY,
    BAREPERF_WAIT_SUSPENSION,
    BAREPERF_WAIT_FUTEX,
    BAREPERF_WAIT_IO,
    BAREPERF_WAIT_JOIN,
};

/* Not for direct use: the slow halves. */
struct bareperf_wait {
    struct bareperf_call call;
    uint32_t kind;
    const void *object;
    const char *name;
};
void bareperf_task_blocks(const struct bareperf_call *call, const struct bareperf_regs *regs);
void bareperf_task_suspended(uint32_t task);
void bareperf_task_readied(uint32_t task);
void bareperf_task_ended(uint32_t task);
void bareperf_holder_changed(const void *object, uint32_t task);
void bareperf_priority_seen(uint32_t task, int32_t urgency, uint32_t number);
void bareperf_ranked_task_switched(uint32_t task, uint32_t process, int32_t urgency,
                                   uint32_t number);

/*
 * In a task that will surely wait, before it can be woken. The object and its name may be NULL. If
 * samples have stacks, this records the caller's.
 */
BAREPERF_HOOK bareperf_hook_block(enum bareperf_wait_kind kind, const void *object,
                                  const char *name)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        const struct bareperf_wait wait = {{bareperf_task_blocks}, kind, object, name};
        bareperf_call_with_stack(&wait.call);
    }
}

/* When a task is suspended by another, or by a handler. */
BAREPERF_HOOK bareperf_hook_suspend(uint32_t task)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        bareperf_task_suspended(task);
    }
}

/* In the task or handler that ends a task's wait, or starts a new task. */
BAREPERF_HOOK bareperf_hook_ready(uint32_t task)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        bareperf_task_readied(task);
    }
}

BAREPERF_HOOK bareperf_hook_task_end(uint32_t task)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        bareperf_task_ended(task);
    }
}

/*
 * Before a wait for a mutex, and when it changes hands while tasks wait. Also when a task takes a
 * semaphore's last count, since it may serve as a lock.
 */
#define BAREPERF_NO_TASK 0xFFFFFFFFU
BAREPERF_HOOK bareperf_hook_holder(const void *object, uint32_t task)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        bareperf_holder_changed(object, task);
    }
}

/*
 * When a task's priority changes, by inheritance too. The higher urgency runs first, and the number
 * is the priority as the kernel's users know it. A repeat is not recorded.
 */
BAREPERF_HOOK bareperf_hook_priority(uint32_t task, int32_t urgency, uint32_t number)
{
    if (BAREPERF_TIMELINE_IS_ARMED) {
        bareperf_priority_seen(task, urgency, number);
    }
}

/* In place of bareperf_hook_task_switch(), with the incoming task's priority. */
BAREPERF_HOOK bareperf_hook_ranked_switch(uint32_t task, uint32_t process, int32_t urgency,
                                          uint32_t number)
{
    if (!BAREPERF_HAS_TIMELINE || !BAREPERF_TASKS) {
        bareperf_hook_task_switch(task, process);
    } else if (BAREPERF_IS_ARMED(BAREPERF_ARMED_SWITCHES)) {
        bareperf_event(PERF_COUNT_SW_TASK_SWITCH, task);
        bareperf_ranked_task_switched(task, process, urgency, number);
    }
}

#ifdef __cplusplus
}
#endif

#endif
