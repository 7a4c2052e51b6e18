#include "drivers.h"

#include <string.h>

#define UART ((volatile struct uart *)0x40004000)
#define ALARM ((volatile struct timer *)0x40000000)
#define CLOCK ((volatile struct timer *)0x40001000)
#define NVIC_ISER (*(volatile uint32_t *)0xe000e100)
#define AIRCR (*(volatile uint32_t *)0xe000ed0c)
#define AIRCR_RESET 0x05fa0004U
#define ALARM_IRQ 8

struct uart {
    uint32_t data, full, transmits, interrupts, divider;
};

/* It counts down. */
struct timer {
    uint32_t control, value, reload, acknowledge;
};
enum {
    TIMER_RUNS = 1,
    TIMER_INTERRUPTS = 8
};

extern char _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
int main(void);
void TIM2_IRQHandler(void);
__attribute__((weak)) void HardFault_Handler(void), SVC_Handler(void), PendSV_Handler(void);

void Reset_Handler(void)
{
    memcpy(_sdata, _sidata, (uintptr_t)_edata - (uintptr_t)_sdata);
    memset(_sbss, 0, (uintptr_t)_ebss - (uintptr_t)_sbss);
    UART->divider = 16;
    UART->transmits = 1;
    main();
    AIRCR = AIRCR_RESET; /* which ends QEMU, with -no-reboot */
    for (;;) {
    }
}

__attribute__((section(".isr_vector"), used)) static void (*const vectors[])(void) = {
    Reset_Handler, [2] = HardFault_Handler, [10] = SVC_Handler, [13] = PendSV_Handler,
    [15 + ALARM_IRQ] = TIM2_IRQHandler};

void timer_init(void)
{
    CLOCK->reload = UINT32_MAX;
    CLOCK->control = TIMER_RUNS;
    NVIC_ISER = 1U << ALARM_IRQ;
}

uint32_t timer_now(void)
{
    return ~CLOCK->value;
}

void timer_alarm_in(uint32_t ticks)
{
    ALARM->value = ticks;
    ALARM->control = TIMER_RUNS | TIMER_INTERRUPTS;
}

void timer_alarm_off(void)
{
    ALARM->control = 0;
    ALARM->acknowledge = 1;
}

void uart_write(const char *bytes, size_t size)
{
    while (size-- > 0) {
        while (UART->full & 1) {
        }
        UART->data = (uint8_t)*bytes++;
    }
}

uint32_t __get_IPSR(void)
{
    uint32_t exception;

    __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
    return exception;
}
