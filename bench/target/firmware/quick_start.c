/* The board's half of the port on a Cortex-M, as the firmware quick start writes it. */
#include "bareperf_cortex_m.h"
#include "board.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define ALARM_CONTROL REGISTER(BOARD_PERIPHERALS)
#define ALARM_VALUE REGISTER(BOARD_PERIPHERALS + 0x04)
#define ALARM_ACKNOWLEDGE REGISTER(BOARD_PERIPHERALS + 0x0c)
#define ALARM_RUNS_AND_INTERRUPTS 9U

/* A driver's functions are in a file of their own, so the port has to call them. */
#define DRIVER static __attribute__((noinline))

DRIVER uint32_t timer_now(void)
{
    return REGISTER(BOARD_COUNTER);
}

DRIVER void timer_alarm_in(uint32_t ticks)
{
    ALARM_VALUE = ticks;
    ALARM_CONTROL = ALARM_RUNS_AND_INTERRUPTS;
}

DRIVER void timer_alarm_off(void)
{
    ALARM_CONTROL = 0;
    ALARM_ACKNOWLEDGE = 1;
}

static uint32_t due;

static void on_alarm(const struct bareperf_regs *regs)
{
    int32_t late = (int32_t)(timer_now() - due);

    timer_alarm_off();
    bareperf_timer_interrupt(regs, late > 0 ? (uint32_t)late : 0);
}
BAREPERF_CORTEX_M_HANDLER(alarm_vector, on_alarm)

uint32_t bareperf_port_init(void)
{
    board_irq_attach(BOARD_IRQ_SAMPLE, alarm_vector);
    return LOS_OK;
}

uint64_t bareperf_port_time(void)
{
    return timer_now();
}

uint32_t bareperf_port_time_hz(void)
{
    return BOARD_CLOCK_HZ;
}

uint32_t bareperf_port_timer_hz(void)
{
    return BOARD_CLOCK_HZ;
}

void bareperf_port_timer_start(uint32_t ticks)
{
    due = timer_now() + ticks;
    timer_alarm_in(ticks);
}

void bareperf_port_timer_stop(void)
{
    timer_alarm_off();
}

uint32_t bareperf_port_irq(void)
{
    int irq = board_active_irq();

    return irq < 0 ? BAREPERF_IN_TASK : BAREPERF_IN_IRQ(irq);
}

void bareperf_port_print(const char *line)
{
    board_write(line, strlen(line));
}
