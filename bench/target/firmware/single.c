/* No kernel: one loop on the main stack. A job outlasts the buffer, so a timer does the sending. */
#include "board.h"
#include "firmware.h"

static void start_timer(void)
{
    board_timer_start(BOARD_IRQ_TICK, BOARD_CLOCK_HZ / TICK_HZ * SEND_EVERY_TICKS);
}

static void on_timer(void)
{
    start_timer();
    profiler_send();
}

void system_run(void)
{
    board_irq_attach(BOARD_IRQ_TICK, on_timer);
    start_timer();
    for (;;) {
        camera_job();
        control_job();
    }
}
