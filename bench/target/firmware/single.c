/* No kernel: one loop on the main stack. A job outlasts the buffer, so a timer does the sending. */
#include "bareperf_options.h"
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
#ifndef BOARD_CORTEX_M /* Turns the FPU on. No handler uses the FPU, so none need save it. */
    __asm__ volatile("mcr p15, 0, %0, c1, c0, 2; isb; mcr p10, 7, %1, c8, c0, 0"
                     :
                     : "r"(0xF << 20), "r"(1 << 30));
#endif
    board_irq_attach(BOARD_IRQ_TICK, on_timer);
    start_timer();
    for (;;) {
        camera_job();
        if (!BAREPERF_FRAME_POINTERS) { /* which newlib lacks, so that walks would end early */
            control_job();
        }
    }
}
