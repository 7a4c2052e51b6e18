/* The MPS2 boards' UART, NVIC and two APB timers. SysTick is left free for a kernel. */
#include "runtime.h"

#define UART_DATA REGISTER(BOARD_UART)
#define UART_STATE REGISTER(BOARD_UART + 0x04)
#define UART_CONTROL REGISTER(BOARD_UART + 0x08)
#define UART_DIVIDER REGISTER(BOARD_UART + 0x10)
#define UART_FULL 1u
#define UART_TRANSMIT 1u

#define TIMER_CONTROL(n) REGISTER(BOARD_PERIPHERALS + 0x1000 * (n))
#define TIMER_VALUE(n) REGISTER(BOARD_PERIPHERALS + 0x1000 * (n) + 0x04)
#define TIMER_CLEAR(n) REGISTER(BOARD_PERIPHERALS + 0x1000 * (n) + 0x0c)
#define TIMER_RUN 9u

#define NVIC_ISER REGISTER(0xe000e100)
#define NVIC_ISPR REGISTER(0xe000e200)
#define NVIC_ICPR REGISTER(0xe000e280)
#define NVIC_IPR(irq) REGISTER(0xe000e400 + ((irq) & ~3u))
#define ICSR REGISTER(0xe000ed04)
#define ICSR_PENDSVSET (1u << 28)
#define VTOR REGISTER(0xe000ed08)
#define SHPR3 REGISTER(0xe000ed20)

#define EXCEPTION_PENDSV 14
#define FIRST_IRQ 16
#define SOFTWARE_IRQ 31u
#define PRIORITY_APPLICATION 0x80u /* the sample timer keeps the highest, 0 */
#define PRIORITY_SWITCH 0xffu

#define RETURN_TO_PROCESS_STACK 0xfffffffdu
#define XPSR_THUMB 0x01000000u

/* A task's stack as board_switch_entry leaves it, when the task has not used the FPU. */
struct context {
    uint32_t exc_return, r4_to_r11[8];
    uint32_t r0, r1, r2, r3, r12, lr, pc, xpsr;
};

/* These meet the start-up code. */
extern board_handler *const board_vectors[FIRST_IRQ];
void board_switch_entry(void);
void *(*board_choose_context)(void *context);

/* Handlers are entered straight from here, so that they find the exception frame untouched. */
static _Alignas(1024) board_handler *vectors[FIRST_IRQ + 32];

static void synchronise(void)
{
    __asm__ volatile("dsb; isb" ::: "memory");
}

void board_write(const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; size--) {
        while (UART_STATE & UART_FULL) {
        }
        UART_DATA = *at++;
    }
}

uint64_t board_clock(void)
{
    return REGISTER(BOARD_COUNTER);
}

static unsigned timer_number(enum board_irq timer)
{
    return timer == BOARD_IRQ_TICK;
}

/* The reload value stays 0, so a timer stops when it expires. */
void board_timer_start(enum board_irq timer, uint32_t ticks)
{
    board_timer_stop(timer);
    TIMER_VALUE(timer_number(timer)) = ticks > 0 ? ticks : 1;
    TIMER_CONTROL(timer_number(timer)) = TIMER_RUN;
}

void board_timer_stop(enum board_irq timer)
{
    TIMER_CONTROL(timer_number(timer)) = 0;
    TIMER_CLEAR(timer_number(timer)) = 1;
    NVIC_ICPR = 1u << (BOARD_TIMER0_IRQ + timer_number(timer));
}

void board_irq_attach(enum board_irq irq, board_handler *handler)
{
    unsigned number =
        irq == BOARD_IRQ_SOFTWARE ? SOFTWARE_IRQ : BOARD_TIMER0_IRQ + timer_number(irq);

    vectors[FIRST_IRQ + number] = handler;
    if (irq < BOARD_IRQ_SAMPLE)
        NVIC_IPR(number) |= PRIORITY_APPLICATION << 8 * (number % 4);
    NVIC_ISER = 1u << number;
}

void board_irq_raise(void)
{
    NVIC_ISPR = 1u << SOFTWARE_IRQ;
    synchronise();
}

int board_active_irq(void)
{
    int exception;

    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    return exception != 0 ? exception : -1;
}

uintptr_t board_mask_all(void)
{
    uintptr_t saved;

    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(saved)::"memory");
    return saved;
}

void board_unmask_all(uintptr_t saved)
{
    __asm__ volatile("msr primask, %0; isb" ::"r"(saved) : "memory");
}

uintptr_t board_lock(void)
{
#ifdef __ARM_ARCH_6M__
    return board_mask_all();
#else
    uintptr_t saved;

    __asm__ volatile("mrs %0, basepri; msr basepri, %1; isb"
                     : "=&r"(saved)
                     : "r"(PRIORITY_APPLICATION)
                     : "memory");
    return saved;
#endif
}

void board_unlock(uintptr_t saved)
{
#ifdef __ARM_ARCH_6M__
    board_unmask_all(saved);
#else
    __asm__ volatile("msr basepri, %0; isb" ::"r"(saved) : "memory");
#endif
}

void board_wait_for_interrupt(void)
{
    __asm__ volatile("wfi" ::: "memory");
}

void board_on_switch(void *(*choose)(void *context))
{
    board_choose_context = choose;
    vectors[EXCEPTION_PENDSV] = board_switch_entry;
}

void board_request_switch(void)
{
    ICSR = ICSR_PENDSVSET;
    synchronise();
}

void *board_new_context(void *top, void (*entry)(void))
{
    struct context *context = (struct context *)top - 1;

    *context = (struct context){.exc_return = RETURN_TO_PROCESS_STACK,
                                .r0 = (uintptr_t)entry,
                                .pc = (uintptr_t)board_task_start & ~1u,
                                .xpsr = XPSR_THUMB};
    return context;
}

void board_init(void)
{
    for (unsigned i = 0; i < FIRST_IRQ; i++)
        vectors[i] = board_vectors[i];
    VTOR = (uintptr_t)vectors;
    SHPR3 = PRIORITY_SWITCH << 16;
    UART_DIVIDER = 16;
    UART_CONTROL = UART_TRANSMIT;
}
