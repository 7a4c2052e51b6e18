/*
 * The test firmware: measures one workload, sends the recording to the UART, and then prints what
 * the library says as lines of "result NAME HEX". Each word of its command line is NAME=NUMBER,
 * for a workload (and its rounds), an event (and its period) or a setting.
 */
#include "bareperf.h"
#include "board.h"
#include "scheduler.h"
#include "workloads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define REFUSED_STATUS 3
#define ALL_FIELDS 0xffu

static const struct {
    const char *name;
    void (*run)(uint32_t rounds);
} workloads[] = {
    {"counted", run_counted},
    {"split", run_split},
    {"lockstep", run_lockstep},
    {"library", run_library},
    {"recursion", run_recursion},
    {"wild_frames", run_wild_frames},
    {"critical_sections", run_critical_sections},
    {"interrupted_main", run_interrupted_main},
    {"interrupted_task", run_interrupted_task},
    {"hidden_stack", run_hidden_stack},
    {"shares", run_shares},
    {"kernel_calls", run_kernel_calls},
};

static const struct {
    const char *name;
    uint32_t type, id;
} events[] = {
    {"cycles", PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_EVENT_TYPE_HW, PERF_COUNT_HW_INSTRUCTIONS},
    {"dcache", PERF_EVENT_TYPE_HW, PERF_COUNT_HW_DCACHE_REFERENCES},
    {"clock", PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK},
    {"task_switch", PERF_EVENT_TYPE_SW, PERF_COUNT_SW_TASK_SWITCH},
    {"irq_in", PERF_EVENT_TYPE_SW, PERF_COUNT_SW_IRQ_RESPONSE},
    {"mem_alloc", PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MEM_ALLOC},
    {"mux_pend", PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MUX_PEND},
    {"user", PERF_EVENT_TYPE_SW, BAREPERF_USER_EVENT(0)},
};

static char buffer[1 << 20];
static struct bareperf_task_counts task_counts[8];
static PerfConfigAttr attr = {.sampleType = ALL_FIELDS, .needSample = TRUE};
static struct bareperf_extras extras = {.flags = BAREPERF_MIXED_TYPES};
static uint32_t buffer_size = sizeof(buffer), drain, text, linger, flags, only_task;
static uint32_t crash, clock_start, clock_divider;
static void (*workload)(uint32_t rounds);
static uint32_t rounds;

static uint32_t second_core, second_deaf;
static volatile bool second_must_mask, second_is_deaf, second_may_run, second_has_run;

static const struct {
    const char *name;
    uint32_t *value;
} settings[] = {
    {"sample", (uint32_t *)&attr.needSample},
    {"divide", (uint32_t *)&attr.eventsCfg.predivided},
    {"only_task", &only_task},
    {"flags", &flags},
    {"jitter", &extras.jitter},
    {"buffer_mode", &extras.buffer_mode},
    {"buffer_size", &buffer_size},
    {"drain", &drain}, /* send the recording after each round, with a log line */
    {"text", &text},
    {"linger", &linger}, /* send nothing and never end, so that a debugger can read the buffer */
    {"crash", &crash},   /* hang after the workload, with the profiler still running */
    {"second_core", &second_core}, /* runs the workload too */
    {"second_deaf", &second_deaf}, /* microseconds with its interrupts masked, at start and stop */
    /* The MPS2 boards' clock can be set, and slowed down. */
    {"clock_start", &clock_start},
    {"clock_divider", &clock_divider},
};

static void add_event(uint32_t type, uint32_t id, uint32_t period)
{
    UINT32 index = attr.eventsCfg.eventsNr++;

    extras.types[index] = type;
    extras.names[index] = id == BAREPERF_USER_EVENT(0) ? "item" : NULL;
    attr.eventsCfg.events[index].eventId = id;
    attr.eventsCfg.events[index].period = period;
}

static bool apply(const char *name, uint32_t number)
{
    for (size_t i = 0; i < COUNT_OF(workloads); i++) {
        if (strcmp(name, workloads[i].name) == 0) {
            workload = workloads[i].run;
            rounds = number;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcmp(name, settings[i].name) == 0) {
            *settings[i].value = number;
            return true;
        }
    }
    if (attr.eventsCfg.eventsNr == PERF_MAX_EVENT)
        return false;
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (strcmp(name, events[i].name) == 0) {
            add_event(events[i].type, events[i].id, number);
            return true;
        }
    }
    if (strncmp(name, "raw_", 4) != 0)
        return false;
    add_event(PERF_EVENT_TYPE_RAW, (uint32_t)strtoul(name + 4, NULL, 16), number);
    return true;
}

static bool parse(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *equals = strchr(argv[i], '=');

        if (equals == NULL)
            return false;
        *equals = '\0';
        if (!apply(argv[i], (uint32_t)strtoul(equals + 1, NULL, 10)))
            return false;
    }
    extras.flags |= flags;
    extras.task_counts = task_counts;
    extras.task_counts_nr = attr.needSample ? 0 : COUNT_OF(task_counts);
    attr.taskIds[0] = only_task;
    attr.taskIdsNr = only_task != 0;
    return workload != NULL;
}

static void send_recording(void)
{
    char bytes[BAREPERF_LINE_SIZE];
    uint32_t size;

    do {
        size = text ? bareperf_read_line(bytes, sizeof(bytes))
                    : LOS_PerfDataRead(bytes, sizeof(bytes));
        board_write(bytes, size);
    } while (size > 0);
}

void between_rounds(void)
{
    if (drain && board_cpu() == 0) {
        send_recording();
        puts("[app] another round is done");
    }
}

/* newlib may be built without formats for 64 bits. */
static void print_result(const char *name, uint64_t value)
{
    printf("result %s %" PRIx32 "%08" PRIx32 "\n", name, (uint32_t)(value >> 32), (uint32_t)value);
}

static void print_count(uint32_t event, const char *scope, uint32_t id, uint64_t count)
{
    char name[40];

    snprintf(name, sizeof(name), "event%" PRIu32 ".%s%" PRIu32, event, scope, id);
    print_result(name, count);
}

static void print_results(void)
{
    struct bareperf_losses totals;

    bareperf_losses(&totals);
    puts("");
    print_result("produced", totals.produced);
    print_result("lost", totals.lost);
    print_result("elapsed_us", bareperf_elapsed_us());
    for (uint32_t event = 0; event < attr.eventsCfg.eventsNr; event++) {
        uint64_t count;

        for (uint32_t cpu = 0; cpu < BAREPERF_CPUS; cpu++) {
            if (bareperf_count(event, cpu, &count) == LOS_OK)
                print_count(event, "cpu", cpu, count);
        }
        for (const struct bareperf_task_counts *row = task_counts;
             row < task_counts + COUNT_OF(task_counts); row++) {
            if (row->used)
                print_count(event, "task", row->task, row->counts[event]);
        }
    }
}

static void mask_second_core(void)
{
    while (!second_must_mask)
        board_relax();
    second_must_mask = false;

    uintptr_t saved = board_mask_all();
    second_is_deaf = true;
    for (uint32_t microsecond = 0; microsecond < second_deaf; microsecond++) {
        SPIN(TURNS_IN_US(1));
        board_relax();
    }
    second_is_deaf = false;
    board_unmask_all(saved);
}

static void second_main(void)
{
    if (second_deaf)
        mask_second_core();
    while (!second_may_run)
        board_relax();
    workload(rounds);
    second_has_run = true;
    if (second_deaf)
        mask_second_core();
}

static void wait_until_second_is_deaf(void)
{
    second_must_mask = true;
    while (second_deaf && !second_is_deaf)
        board_relax();
}

static _Noreturn void hang(void)
{
    puts("test firmware: hangs");
    for (;;)
        board_relax();
}

static void measure(void)
{
    wait_until_second_is_deaf();
    LOS_PerfStart(0);
    bool started_early = second_is_deaf;
    second_may_run = true;
    workload(rounds);
    while (second_core && !second_has_run)
        board_relax();
    if (crash) {
        board_mask_all();
        print_results();
        hang();
    }
    wait_until_second_is_deaf();
    LOS_PerfStop();
    if (started_early || second_is_deaf) {
        puts("start or stop returned before the second core could act");
        board_exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    puts("test firmware: booted");
    if (!parse(argc, argv) || (second_core && !board_start_cpu(1, second_main))) {
        puts("bad command line");
        return EXIT_FAILURE;
    }
#ifdef BOARD_COUNTER
    ((volatile uint32_t *)BOARD_COUNTER)[0] = clock_start;
    ((volatile uint32_t *)BOARD_COUNTER)[1] = clock_divider;
#endif
    scheduler_init();

    uint32_t status = LOS_PerfInit(buffer, buffer_size);
    if (status == LOS_OK)
        status = bareperf_configure(&attr, &extras);
    if (status != LOS_OK) {
        print_result("refused", status);
        return REFUSED_STATUS;
    }
    measure();
    if (!linger)
        send_recording();
    print_results();
    if (linger)
        hang();
    return EXIT_SUCCESS;
}
