/* What the quick start expects a board to have already. */
#ifndef DRIVERS_H
#define DRIVERS_H

#include <stddef.h>
#include <stdint.h>

#define TIMER_HZ 25000000U

void timer_init(void);
uint32_t timer_now(void);
void timer_alarm_in(uint32_t ticks);
void timer_alarm_off(void);
void uart_write(const char *bytes, size_t size);

/* As in CMSIS. */
uint32_t __get_IPSR(void);

#endif
