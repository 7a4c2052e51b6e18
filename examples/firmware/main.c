/* Profiles the vibration monitor, and sends the recording over the console's UART as it runs. */
#include "bareperf.h"
#include "board.h"
#include "monitor.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLES 4000

static uint32_t configure_profiler(void)
{
    PerfConfigAttr attr = {
        .eventsCfg = {.type = PERF_EVENT_TYPE_HW,
                      .events = {{.eventId = PERF_COUNT_HW_CPU_CYCLES, .period = 100000}},
                      .eventsNr = 1},
        .sampleType =
            PERF_RECORD_IP | PERF_RECORD_CALLCHAIN | PERF_RECORD_TIMESTAMP | PERF_RECORD_TID,
        .needSample = TRUE,
    };
    const struct bareperf_extras extras = {.jitter = 50};

    if (bareperf_configure(&attr, &extras) == LOS_OK)
        return LOS_OK;
    /* Not every core can interrupt on cycles. A timer's period is in microseconds. */
    attr.eventsCfg.type = PERF_EVENT_TYPE_TIMED;
    attr.eventsCfg.events[0].eventId = PERF_COUNT_CPU_CLOCK;
    attr.eventsCfg.events[0].period = 100;
    return bareperf_configure(&attr, &extras);
}

static void send_recording(void)
{
    char bytes[64];
    UINT32 size;

    while ((size = LOS_PerfDataRead(bytes, sizeof(bytes))) > 0)
        board_write(bytes, size);
}

int main(int argc, char **argv)
{
    struct bareperf_losses totals = {0};
    const char *telemetry = "";

    (void)argc;
    (void)argv;
    puts("vibration monitor");
    if (configure_profiler() != LOS_OK) {
        puts("the profiler refused its configuration");
        return EXIT_FAILURE;
    }
    LOS_PerfStart(0);
    while (totals.produced < SAMPLES) {
        telemetry = monitor_step();
        send_recording();
        bareperf_losses(&totals);
    }
    LOS_PerfStop();
    send_recording();
    puts(telemetry);
    return EXIT_SUCCESS;
}
