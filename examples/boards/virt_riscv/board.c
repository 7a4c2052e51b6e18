/* The `virt` board's 16550 UART and core-local interrupts.
 * The machine timer serves the profiler, and the Sstc extension's timer the application. */
#include "runtime.h"

#define UART_DATA (*(volatile uint8_t *)0x10000000)
#define UART_STATUS (*(volatile uint8_t *)0x10000005)
#define UART_EMPTY 0x20u

#define MSIP REGISTER(0x02000000)
#define MTIMECMP_LOW REGISTER(0x02004000)
#define MTIMECMP_HIGH REGISTER(0x02004004)
#define MTIME_LOW REGISTER(0x0200bff8)
#define MTIME_HIGH REGISTER(0x0200bffc)

#define CSR_READ(name, value) __asm__ volatile("csrr %0, " name : "=r"(value))
#define CSR_WRITE(name, value) __asm__ volatile("csrw " name ", %0" ::"r"((uintptr_t)(value)))
#define CSR_SET(name, bits) __asm__ volatile("csrs " name ", %0" ::"r"(bits) : "memory")
#define CSR_CLEAR(name, bits, old)                                                                 \
    __asm__ volatile("csrrc %0, " name ", %1" : "=r"(old) : "r"(bits) : "memory")
#define STIMECMP "0x14d"
#define STIMECMPH "0x15d"

#define MSTATUS_MIE 0x8u
#define TASK_STATUS 0x1880u /* returns to machine mode with interrupts enabled */

#define CAUSE_SWITCH 1 /* the supervisor's software interrupt */
#define CAUSE_SOFTWARE 3
#define CAUSE_TICK 5
#define CAUSE_SAMPLE 7
#define CAUSE_PMU 13
#define APPLICATION_INTERRUPTS (1u << CAUSE_SWITCH | 1u << CAUSE_SOFTWARE | 1u << CAUSE_TICK)

/* These two meet the start-up code. */
extern char board_tls[];
struct board_frame *board_interrupt(struct board_frame *frame);

static const uint8_t causes[BOARD_IRQ_COUNT] = {
    [BOARD_IRQ_TICK] = CAUSE_TICK,
    [BOARD_IRQ_SOFTWARE] = CAUSE_SOFTWARE,
    [BOARD_IRQ_SAMPLE] = CAUSE_SAMPLE,
    [BOARD_IRQ_PMU] = CAUSE_PMU,
};
static board_handler *handlers[16];
static const struct board_frame *interrupted;
static int active_irq = -1;
static void *(*choose_context)(void *context);

void board_write(const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; size--) {
        while (!(UART_STATUS & UART_EMPTY)) {
        }
        UART_DATA = *at++;
    }
}

uint64_t board_clock(void)
{
    uint32_t high, low;

    do {
        high = MTIME_HIGH;
        low = MTIME_LOW;
    } while (high != MTIME_HIGH);
    return (uint64_t)high << 32 | low;
}

static void set_deadline(enum board_irq timer, uint64_t deadline)
{
    if (timer == BOARD_IRQ_TICK) {
#if __riscv_xlen == 32
        CSR_WRITE(STIMECMPH, deadline >> 32);
#endif
        CSR_WRITE(STIMECMP, deadline);
    } else {
        MTIMECMP_HIGH = (uint32_t)(deadline >> 32);
        MTIMECMP_LOW = (uint32_t)deadline;
    }
}

void board_timer_start(enum board_irq timer, uint32_t ticks)
{
    uintptr_t saved = board_mask_all();

    set_deadline(timer, board_clock() + ticks);
    board_unmask_all(saved);
}

void board_timer_stop(enum board_irq timer)
{
    /* Centuries away. QEMU 7.2 overflows on later ones, and takes them for past. */
    set_deadline(timer, (uint64_t)1 << 56);
}

void board_irq_attach(enum board_irq irq, board_handler *handler)
{
    handlers[causes[irq]] = handler;
    CSR_SET("mie", 1u << causes[irq]);
}

void board_irq_raise(void)
{
    MSIP = 1;
    __asm__ volatile("fence.i" ::: "memory");
}

struct board_frame *board_interrupt(struct board_frame *frame)
{
    intptr_t cause;
    uintptr_t saved;

    CSR_READ("mcause", cause);
    if (cause >= 0)
        board_fault((uintptr_t)cause, frame->pc);
    cause &= 0xf;
    if (cause == CAUSE_SWITCH) {
        CSR_CLEAR("mip", 1u << CAUSE_SWITCH, saved);
        return choose_context(frame);
    }
    if (cause >= CAUSE_SAMPLE) {
        interrupted = frame;
        handlers[cause]();
        return frame;
    }
    if (cause == CAUSE_SOFTWARE)
        MSIP = 0;
    active_irq = (int)cause;
    saved = board_lock();
    board_unmask_all(MSTATUS_MIE);
    handlers[cause]();
    board_mask_all();
    board_unlock(saved);
    active_irq = -1;
    return frame;
}

int board_active_irq(void)
{
    return active_irq;
}

const struct board_frame *board_interrupted(void)
{
    return interrupted;
}

uintptr_t board_lock(void)
{
    uintptr_t saved;

    CSR_CLEAR("mie", APPLICATION_INTERRUPTS, saved);
    return saved & APPLICATION_INTERRUPTS;
}

void board_unlock(uintptr_t saved)
{
    CSR_SET("mie", saved);
}

uintptr_t board_mask_all(void)
{
    uintptr_t saved;

    CSR_CLEAR("mstatus", MSTATUS_MIE, saved);
    return saved & MSTATUS_MIE;
}

void board_unmask_all(uintptr_t saved)
{
    CSR_SET("mstatus", saved);
}

void board_wait_for_interrupt(void)
{
    __asm__ volatile("wfi" ::: "memory");
}

void board_on_switch(void *(*choose)(void *context))
{
    choose_context = choose;
    CSR_SET("mie", 1u << CAUSE_SWITCH);
}

void board_request_switch(void)
{
    CSR_SET("mip", 1u << CAUSE_SWITCH);
}

void *board_new_context(void *top, void (*entry)(void))
{
    struct board_frame *frame = (struct board_frame *)top - 1;

    *frame = (struct board_frame){.pc = (uintptr_t)board_task_start,
                                  .status = TASK_STATUS,
                                  .tp = (uintptr_t)board_tls,
                                  .a0 = (uintptr_t)entry};
    return frame;
}

void board_init(void)
{
    board_timer_stop(BOARD_IRQ_TICK);
    board_timer_stop(BOARD_IRQ_SAMPLE);
    board_unmask_all(MSTATUS_MIE);
}
