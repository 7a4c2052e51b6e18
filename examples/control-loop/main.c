/*
 * Records the motor drive's timeline, with samples, and sends it over the UART when idle.
 *
 *   inherit   gives the bus's mutex priority inheritance, which is the cure
 *   freeze    sends nothing until a control step has taken over a millisecond, as for a slow link
 */
#include "bareperf.h"
#include "board.h"
#include "drive.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUN_MS 1000U
#define STEP_LIMIT_US 1000U

static bool freezes;

static uint32_t start_profiler(void)
{
    const PerfConfigAttr attr = {
        .eventsCfg = {.type = PERF_EVENT_TYPE_TIMED,
                      .events = {{.eventId = PERF_COUNT_CPU_CLOCK, .period = 500}},
                      .eventsNr = 1},
        .sampleType =
            PERF_RECORD_IP | PERF_RECORD_CALLCHAIN | PERF_RECORD_TIMESTAMP | PERF_RECORD_TID,
        .needSample = TRUE,
    };
    const struct bareperf_extras extras = {
        .flags = BAREPERF_TIMELINE,
        .jitter = 50,
        .buffer_mode = freezes ? BAREPERF_KEEP_NEWEST : BAREPERF_STREAMING,
    };
    uint32_t error = bareperf_configure(&attr, &extras);

    if (error == LOS_OK && freezes)
        error = bareperf_limit_span(CONTROL_STEP, STEP_LIMIT_US);
    return error != LOS_OK ? error : bareperf_start(0);
}

static void send_recording(void)
{
    char bytes[64];
    UINT32 size;

    while ((size = LOS_PerfDataRead(bytes, sizeof(bytes))) > 0)
        board_write(bytes, size);
}

static uint32_t to_microseconds(uint32_t ticks)
{
    return ticks / (BOARD_CLOCK_HZ / 1000000);
}

static void idle_task(void)
{
    while (kernel_ticks() < RUN_MS && bareperf_status() == PERF_STARTED) {
        if (!freezes)
            send_recording();
        /* QEMU's timers lose periods when it skips over a sleep, so this task keeps busy. */
        for (uint32_t tick = kernel_ticks(); tick == kernel_ticks();) {
        }
    }
    (void)board_lock();
    (void)bareperf_stop();
    send_recording();
    printf("\nlongest step %" PRIu32 " us, wake-up %" PRIu32 " us, wait %" PRIu32 " us\n",
           to_microseconds(drive_records.step), to_microseconds(drive_records.wake_up),
           to_microseconds(drive_records.wait));
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : "";

    bus_lock.inherits = strcmp(word, "inherit") == 0;
    freezes = strcmp(word, "freeze") == 0;
    puts("motor drive");
    if (start_profiler() != LOS_OK) {
        puts("the profiler refused its configuration");
        return EXIT_FAILURE;
    }
    drive_spawn_tasks();
    kernel_spawn("idle", 0, idle_task);
    kernel_run();
}
