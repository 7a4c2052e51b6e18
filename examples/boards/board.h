/* The QEMU boards, as the example and test firmware sees them.
 *
 * The start-up code calls main() with the words of QEMU's semihosting command line and with
 * interrupts enabled; what main() returns is QEMU's exit status. Standard output is the UART. */
#ifndef BOARD_H
#define BOARD_H

#include "cpu.h" /* BOARD_CLOCK_HZ, BOARD_MAX_CPUS */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void board_write(const void *bytes, size_t size);
_Noreturn void board_exit(int status);

/* A free-running count at BOARD_CLOCK_HZ. The MPS2 boards have only its low 32 bits. */
uint64_t board_clock(void);

enum board_irq {
    /* The application's interrupts. They do not preempt each other. */
    BOARD_IRQ_TICK,     /* a timer */
    BOARD_IRQ_SOFTWARE, /* raised by board_irq_raise() */
    /* The profiler's interrupts, which preempt the application's. */
    BOARD_IRQ_SAMPLE, /* a timer */
    BOARD_IRQ_PMU,    /* a counter has overflowed; not on Cortex-M */
    BOARD_IRQ_COUNT
};

typedef void board_handler(void);

/* Sets the handler, which all cores share, and enables the interrupt on the calling core. */
void board_irq_attach(enum board_irq irq, board_handler *handler);
/* Raises BOARD_IRQ_SOFTWARE on the calling core. */
void board_irq_raise(void);
/* The hardware's number for the application's interrupt that is being handled, or -1. */
int board_active_irq(void);

/* Makes the calling core's timer interrupt once, `ticks` of board_clock() from now. Its handler
 * must start or stop it. */
void board_timer_start(enum board_irq timer, uint32_t ticks);
void board_timer_stop(enum board_irq timer);

/* A critical section that holds off the application's interrupts but not the profiler's.
 * ARMv6-M cannot mask by priority, and holds off both. */
uintptr_t board_lock(void);
void board_unlock(uintptr_t saved);

/* A critical section that holds off every interrupt. */
uintptr_t board_mask_all(void);
void board_unmask_all(uintptr_t saved);

void board_wait_for_interrupt(void);

/* For a loop that waits for another core. QEMU runs the cores in turns, and this ends a turn. */
static inline void board_relax(void)
{
#ifndef __riscv
    __asm__ volatile("yield" ::: "memory");
#endif
}

unsigned board_cpu(void);
/* Runs entry() on another core, which then sleeps between interrupts. False if it is absent. */
bool board_start_cpu(unsigned cpu, void (*entry)(void));

/* For a scheduler. After board_request_switch(), once no interrupt or critical section is active,
 * choose() gets the running task's context and returns the context to resume. */
void board_on_switch(void *(*choose)(void *context));
void board_request_switch(void);
/* Returns a context that runs entry(), which must not return, on the stack that ends at `top`. */
void *board_new_context(void *top, void (*entry)(void));

#endif
