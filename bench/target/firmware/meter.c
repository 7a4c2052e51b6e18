#include "meter.h"

#include "common/runtime.h"

#include <stdio.h>

#define SYS_WRITE0 4

static struct runs {
    uint32_t count, ticks, worst_ticks, stack_bytes;
} known, sampling;

uint32_t meter_masked_at;
static uint32_t longest_mask;

static uint32_t larger(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

void meter_note_run(uint32_t ticks, uint32_t stack_bytes)
{
    struct runs *runs = known.count < METER_KNOWN_RUNS ? &known : &sampling;

    runs->count++;
    runs->ticks += ticks;
    runs->worst_ticks = larger(runs->worst_ticks, ticks);
    runs->stack_bytes = larger(runs->stack_bytes, stack_bytes);
}

void meter_print(const char *line)
{
    (void)board_semihost(SYS_WRITE0, (void *)(uintptr_t)line);
}

void meter_print_figure(const char *name, uint32_t value)
{
    char line[64];

    (void)snprintf(line, sizeof line, "figure %s %lu\n", name, (unsigned long)value);
    meter_print(line);
}

void meter_print_runs(void)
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

void meter_note_mask(uint32_t ticks)
{
    longest_mask = larger(longest_mask, ticks);
}

uint32_t meter_take_longest_mask(void)
{
    uint32_t longest = longest_mask;

    longest_mask = 0;
    return longest;
}
