/*
 * Sets the profiler up as the quick start does, and prints its lines and then the figures.
 * The command line is `HZ SECONDS [masks]`, or `hooks`.
 */
#include "bareperf.h"
#include "board.h"
#include "firmware.h"
#include "meter.h"

#include <stdlib.h>

static uint32_t started_at, run_ticks, drain_ticks, control_mask;
static bool times_drain;

/* No interrupt may add to the time of a read, unless the library's own masking is the subject. */
static uint32_t read_line(char *line)
{
    if (!times_drain) {
        return bareperf_read_line(line, BAREPERF_LINE_SIZE);
    }
    uintptr_t saved = board_mask_all();
    uint32_t before = meter_now();
    uint32_t size = bareperf_read_line(line, BAREPERF_LINE_SIZE);

    drain_ticks += meter_now() - before;
    board_unmask_all(saved);
    return size;
}

static void send_lines(void)
{
    char line[BAREPERF_LINE_SIZE];

    while (read_line(line) > 0) {
        meter_print(line);
    }
}

static _Noreturn void finish(void)
{
    uint32_t running_mask = meter_take_longest_mask();

    if (bareperf_stop() != LOS_OK) {
        abort();
    }
    uint32_t stop_mask = meter_take_longest_mask();

    send_lines();
    meter_print_runs();
    meter_print_figure("drain_ticks", drain_ticks);
    meter_print_figure("running_mask_ticks", running_mask);
    meter_print_figure("control_mask_ticks", stop_mask > control_mask ? stop_mask : control_mask);
    board_exit(0);
}

void profiler_send(void)
{
    send_lines();
    if (meter_now() - started_at >= run_ticks) {
        finish();
    }
}

static void profiler_start(uint32_t hz)
{
    const PerfConfigAttr attr = {
        .eventsCfg = {.type = PERF_EVENT_TYPE_TIMED,
                      .events = {{PERF_COUNT_CPU_CLOCK, 1000000 / hz}},
                      .eventsNr = 1},
        .sampleType =
            PERF_RECORD_IP | PERF_RECORD_CALLCHAIN | PERF_RECORD_TID | PERF_RECORD_TIMESTAMP,
        .needSample = TRUE,
    };
    static const struct bareperf_extras extras = {.jitter = 50};

    if (bareperf_configure(&attr, &extras) != LOS_OK) {
        abort();
    }
    meter_attach();
    if (bareperf_start(0) != LOS_OK) {
        abort();
    }
    control_mask = meter_take_longest_mask();
    started_at = meter_now();
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        measure_hooks();
        return 0;
    }
    run_ticks = strtoul(argv[1], NULL, 10) * BOARD_CLOCK_HZ;
    times_drain = argc == 2;
    profiler_start(strtoul(argv[0], NULL, 10));
    system_run();
}
