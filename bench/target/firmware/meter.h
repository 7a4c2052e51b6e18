/* Times the profiler from outside, in ticks of the board's clock. Under QEMU's icount, every
 * instruction takes the same time. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#define METER_PAINT 0xA5C3A5C3
#define METER_PAINTED_BYTES 1024
#define METER_KNOWN_LENGTH 1000
#define METER_KNOWN_STACK 16
#define METER_KNOWN_RUNS 100

/* On the Cortex-M. The interrupt is unused, and is taken before a pending sampling timer. */
#define METER_CLOCK_ADDRESS 0x40028018
#define METER_EXIT_IRQ 7

#ifndef __ASSEMBLER__

#include <stdint.h>

static inline __attribute__((always_inline)) uint32_t meter_now(void)
{
#if __ARM_ARCH_PROFILE == 'M'
    return *(volatile uint32_t *)METER_CLOCK_ADDRESS;
#else
    uint64_t count;

    __asm__ volatile("mrrc p15, 1, %Q0, %R0, c14" : "=r"(count) : : "memory");
    return (uint32_t)count;
#endif
}

/* Has meter_note_run() called for METER_KNOWN_RUNS runs of a routine of known length and stack, and
 * from then on for each sample. Each kind of core has its own. */
void meter_attach(void);
void meter_note_run(uint32_t ticks, uint32_t stack_bytes);

/* These print lines that images.py reads, by semihosting, which QEMU does faster than a UART. */
void meter_print(const char *line);
void meter_print_runs(void);
void meter_print_figure(const char *name, uint32_t value);

/* Only masks/ notes any. Take returns the longest outside the sampling handler since it last did.
 */
extern uint32_t meter_masked_at;
void meter_note_mask(uint32_t ticks);
uint32_t meter_take_longest_mask(void);

#endif
#endif
