#include "drivers.h"

#define ROUNDS 30
#define TENTH_TICKS (TIMER_HZ / 10)

uint32_t profiler_start(void);
void profiler_send(void);

static inline __attribute__((always_inline)) void work(uint32_t tenths)
{
    uint32_t start = timer_now();

    while (timer_now() - start < tenths * TENTH_TICKS) {
        for (volatile int step = 0; step < 200; step++) {
        }
    }
}

static __attribute__((noinline)) void read_sensors(void)
{
    work(6);
}

static __attribute__((noinline)) void update_motors(void)
{
    work(3);
}

static __attribute__((noinline)) void draw_display(void)
{
    work(1);
}

int main(void)
{
    static const char log_line[] = "motors are running\r\n";

    if (profiler_start() != 0)
        return 1;
    for (int round = 0; round < ROUNDS; round++) {
        read_sensors();
        profiler_send();
        update_motors();
        draw_display();
        uart_write(log_line, sizeof(log_line) - 1);
        profiler_send();
    }
    return 0;
}
