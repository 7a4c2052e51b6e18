/* Measures the sampling handler from its first instruction to its last. */
#include "board.h"
#include "meter.h"

#define NVIC_ISER (*(volatile uint32_t *)0xE000E100)
#define NVIC_ISPR (*(volatile uint32_t *)0xE000E200)
#define VECTORS (*(board_handler *volatile *volatile *)0xE000ED08)
#define FIRST_IRQ 16
#define KNOWN_IRQ 6

/* These meet meter_cortex_m_entry.S. */
board_handler meter_entry, meter_exit, meter_known_handler;
board_handler *volatile meter_handler;
uint32_t meter_entered_at;

static void take_over(unsigned irq, board_handler *handler)
{
    meter_handler = handler;
    VECTORS[FIRST_IRQ + irq] = meter_entry;
}

void meter_attach(void)
{
    VECTORS[FIRST_IRQ + METER_EXIT_IRQ] = meter_exit;
    NVIC_ISER = 1U << METER_EXIT_IRQ | 1U << KNOWN_IRQ;
    take_over(KNOWN_IRQ, meter_known_handler);
    for (int run = 0; run < METER_KNOWN_RUNS; run++) {
        NVIC_ISPR = 1U << KNOWN_IRQ;
        __asm__ volatile("dsb; isb" : : : "memory");
    }
    take_over(BOARD_TIMER0_IRQ, VECTORS[FIRST_IRQ + BOARD_TIMER0_IRQ]);
}
