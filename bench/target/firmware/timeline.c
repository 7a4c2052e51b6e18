/*
 * Times one kind of timeline record, which the command line names, and prints the stream's size.
 * The records come about 6,000 instructions apart, and nothing is read until the end.
 */
#include "bareperf_port.h"
#include "board.h"
#include "meter.h"

#include <stdlib.h>
#include <string.h>

#define RECORDS 2000U
#define TURNS_BETWEEN 3000U /* of two instructions */
#define TASKS 3U
#define TICK_IRQ 15U

static void nothing(uint32_t task)
{
    (void)task;
}

static void switch_tasks(uint32_t task)
{
    bareperf_hook_task_switch(task, 0);
}

static void enter_irq(uint32_t task)
{
    (void)task;
    bareperf_hook_irq_enter(TICK_IRQ);
}

static void leave_irq(uint32_t task)
{
    (void)task;
    bareperf_hook_irq_exit(TICK_IRQ);
}

static void begin_span(uint32_t task)
{
    (void)task;
    bareperf_span_begin("control step");
}

static void end_span(uint32_t task)
{
    (void)task;
    bareperf_span_end("control step");
}

static void ready_task(uint32_t task)
{
    bareperf_hook_ready(task);
}

static void block_task(uint32_t task)
{
    static uint32_t mutex;

    (void)task;
    bareperf_hook_block(BAREPERF_WAIT_MUTEX, &mutex, "bus_lock");
}

static void switch_with_priority(uint32_t task)
{
    bareperf_hook_ranked_switch(task, 0, 2, 2);
}

static const struct kind {
    const char *name;
    void (*by_turns[2])(uint32_t task);
} kinds[] = {
    {"switch", {switch_tasks, switch_tasks}},
    {"ranked_switch", {switch_with_priority, switch_with_priority}},
    {"interrupt", {enter_irq, leave_irq}},
    {"span", {begin_span, end_span}},
    {"ready", {ready_task, ready_task}},
    {"block", {block_task, block_task}},
};

static __attribute__((noinline)) uint32_t ticks_of(void (*volatile hook)(uint32_t), uint32_t task)
{
    uint32_t before = meter_now();

    hook(task);
    return meter_now() - before;
}

static uint32_t count_bytes(void)
{
    char bytes[256];
    uint32_t total = 0;

    for (uint32_t size; (size = LOS_PerfDataRead(bytes, sizeof bytes)) > 0;) {
        total += size;
    }
    return total;
}

int main(int argc, char **argv)
{
    static uint32_t buffer[65536 / sizeof(uint32_t)];
    static const PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_SW, {{PERF_COUNT_SW_MEM_ALLOC, 1}}, 1, FALSE},
    };
    static const struct bareperf_extras extras = {.flags = BAREPERF_TIMELINE};
    const struct kind *kind = kinds;
    struct bareperf_losses losses;
    uint32_t ticks = 0;
    uint32_t worst = 0;

    while (strcmp(kind->name, argv[argc - 1]) != 0) {
        if (++kind == kinds + sizeof kinds / sizeof kinds[0]) {
            abort();
        }
    }
    if (LOS_PerfInit(buffer, sizeof buffer) != LOS_OK ||
        bareperf_configure(&attr, &extras) != LOS_OK || bareperf_start(0) != LOS_OK) {
        abort();
    }
    for (uint32_t i = 0; i < RECORDS; i++) {
        /* The length varies, so that the clock's rounding evens out. */
        for (uint32_t turns = TURNS_BETWEEN + i % 7; turns != 0; turns--) {
            __asm__ volatile("" : "+r"(turns));
        }
        uint32_t taken = ticks_of(kind->by_turns[i % 2], 1 + i % TASKS);
        ticks += taken - ticks_of(nothing, 0);
        worst = taken > worst ? taken : worst;
    }
    (void)bareperf_stop();
    bareperf_losses(&losses);
    if (losses.lost_other != 0) {
        abort();
    }
    meter_print_figure("records", RECORDS);
    meter_print_figure("ticks", ticks);
    meter_print_figure("worst_ticks", worst);
    meter_print_figure("bytes", count_bytes());
    return 0;
}
