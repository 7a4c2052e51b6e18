#include "meter.h"

#include "board.h"

#include <stdio.h>

#define NVIC_ISER (*(volatile uint32_t *)0xE000E100)
#define NVIC_ISPR (*(volatile uint32_t *)0xE000E200)
#define VECTORS (*(board_handler *volatile *volatile *)0xE000ED08)
#define FIRST_IRQ 16
#define KNOWN_IRQ 6
#define KNOWN_RUNS 100

struct runs {
    uint32_t count, ticks, worst_ticks, stack_bytes;
};

/* These meet meter_entry.S. */
board_handler meter_entry, meter_exit, meter_known_handler;
board_handler *volatile meter_handler;
uint32_t meter_entered_at;
void meter_note_run(uint32_t now, uint32_t stack_bytes);

uint32_t meter_masked_at;
static uint32_t longest_mask;
static volatile struct runs known, sampling;
static volatile struct runs *volatile current;

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

void meter_note_run(uint32_t now, uint32_t stack_bytes)
{
    current->count++;
    current->ticks += now - meter_entered_at;
    current->worst_ticks = larger(current->worst_ticks, now - meter_entered_at);
    current->stack_bytes = larger(current->stack_bytes, stack_bytes);
}

static void take_over(unsigned irq, board_handler *handler, volatile struct runs *runs)
{
    current = runs;
    meter_handler = handler;
    VECTORS[FIRST_IRQ + irq] = meter_entry;
}

void meter_attach(void)
{
    VECTORS[FIRST_IRQ + METER_EXIT_IRQ] = meter_exit;
    NVIC_ISER = 1U << METER_EXIT_IRQ | 1U << KNOWN_IRQ;
    take_over(KNOWN_IRQ, meter_known_handler, &known);
    while (known.count < KNOWN_RUNS) {
        NVIC_ISPR = 1U << KNOWN_IRQ;
        __asm__ volatile("dsb; isb" : : : "memory");
    }
    take_over(BOARD_TIMER0_IRQ, VECTORS[FIRST_IRQ + BOARD_TIMER0_IRQ], &sampling);
}

void meter_print_figure(const char *name, uint32_t value)
{
    printf("figure %s %lu\n", name, (unsigned long)value);
}

void meter_print(void)
{
    meter_print_figure("known_length", METER_KNOWN_LENGTH);
    meter_print_figure("known_stack", METER_KNOWN_STACK);
    meter_print_figure("known_runs", known.count);
    meter_print_figure("known_ticks", known.ticks);
    meter_print_figure("known_stack_bytes", known.stack_bytes);
    meter_print_figure("runs", sampling.count);
    meter_print_figure("ticks", sampling.ticks);
    meter_print_figure("worst_ticks", sampling.worst_ticks);
    meter_print_figure("stack_bytes", sampling.stack_bytes);
}

void meter_note_mask(uint32_t now)
{
    if (board_active_irq() != FIRST_IRQ + BOARD_TIMER0_IRQ) {
        longest_mask = larger(longest_mask, now - meter_masked_at);
    }
}

uint32_t meter_take_longest_mask(void)
{
    uint32_t longest = longest_mask;

    longest_mask = 0;
    return longest;
}
