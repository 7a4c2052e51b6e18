#include "drive.h"

#include "bareperf.h"
#include "board.h"

#define CONTROL_PERIOD_MS 2U
#define TELEMETRY_PERIOD_MS 41U
#define LOGGER_PERIOD_MS 10U

/* The stages stay plain functions, as they would in a program with a file for each. */
#define STAGE static __attribute__((noinline, used))

struct mutex bus_lock;
struct drive_records drive_records;

/* Stands in for real work of about that length, at 16 ns an instruction. */
static inline __attribute__((always_inline)) void work_for(uint32_t microseconds)
{
    for (uint32_t turns = microseconds * 31; turns != 0; turns--)
        __asm__ volatile("" : "+r"(turns));
}

static void keep_longest(uint32_t *longest, uint32_t since)
{
    uint32_t ticks = (uint32_t)board_clock() - since;

    if (ticks > *longest)
        *longest = ticks;
}

STAGE void read_encoder(void)
{
    bool waits = bus_lock.holder != NULL;
    uint32_t asked_at = (uint32_t)board_clock();

    mutex_lock(&bus_lock);
    if (waits) {
        keep_longest(&drive_records.wait, asked_at);
        keep_longest(&drive_records.wake_up, kernel_readied_at());
    }
    work_for(40);
    mutex_unlock(&bus_lock);
}

STAGE void update_current(void)
{
    work_for(160);
}

static void control_task(void)
{
    for (;;) {
        kernel_await_period(CONTROL_PERIOD_MS);
        keep_longest(&drive_records.wake_up, kernel_readied_at());
        bareperf_span_begin(CONTROL_STEP);
        uint32_t begun = (uint32_t)board_clock();
        read_encoder();
        update_current();
        keep_longest(&drive_records.step, begun);
        bareperf_span_end(CONTROL_STEP);
    }
}

STAGE void compress_history(void)
{
    work_for(4000);
}

static void telemetry_task(void)
{
    for (;;) {
        kernel_await_period(TELEMETRY_PERIOD_MS);
        compress_history();
    }
}

STAGE void format_record(void)
{
    work_for(600);
}

STAGE void write_flash_page(void)
{
    mutex_lock(&bus_lock);
    work_for(1300);
    mutex_unlock(&bus_lock);
}

static void logger_task(void)
{
    for (;;) {
        kernel_await_period(LOGGER_PERIOD_MS);
        format_record();
        write_flash_page();
    }
}

void drive_spawn_tasks(void)
{
    kernel_spawn("control", 3, control_task);
    kernel_spawn("telemetry", 2, telemetry_task);
    kernel_spawn("logger", 1, logger_task);
}
