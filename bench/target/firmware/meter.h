/* Times the profiler from outside, in ticks of the board's clock. Under QEMU's icount, every
 * instruction takes the same time. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#define METER_CLOCK_ADDRESS 0x40028018
#define METER_EXIT_IRQ 7 /* unused, and taken before the sampling timer when both are pending */
#define METER_PAINT 0xA5C3A5C3
#define METER_PAINTED_BYTES 1024
#define METER_KNOWN_LENGTH 1000
#define METER_KNOWN_STACK 16

#ifndef __ASSEMBLER__

#include <stdint.h>

#define METER_CLOCK (*(volatile uint32_t *)METER_CLOCK_ADDRESS)

/* Measures a handler of known length and stack, and then takes over the sampling interrupt. */
void meter_attach(void);
/* Prints the figures of both. */
void meter_print(void);

/* Prints a line that budgets.py reads. */
void meter_print_figure(const char *name, uint32_t value);

extern uint32_t meter_masked_at;
void meter_note_mask(uint32_t now);
/* The longest stretch outside the sampling handler since the last call. Only masks/ reports any. */
uint32_t meter_take_longest_mask(void);

#endif
#endif
