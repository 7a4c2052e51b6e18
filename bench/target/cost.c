/*
 * Samples a workload with the timer, drains as it goes, decodes the result, and prints
 * "scenario.figure number" lines. The link wraps bareperf_sample(), so that each call is measured.
 */
#include "bareperf_port.h"
#include "board.h"
#include "decoder.h"
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLES 3000
#define PERIOD_US 100
#define READ_SIZE 256
#define PAINTED_WORDS 128
#define PAINT 0xA5C3A5C3U
#define STACK_FIELDS (PERF_RECORD_IP | PERF_RECORD_CALLCHAIN)
#define WIRE_FIELDS (STACK_FIELDS | PERF_RECORD_TID | PERF_RECORD_TIMESTAMP)

struct scenario {
    const char *name;
    uint32_t fields;
    uint32_t depth;
    bool maze;
};

struct tally {
    uint32_t calls;
    uint32_t instructions;
    uint32_t worst;
    uint32_t stack_bytes;
    uint32_t drain_instructions;
    uint32_t callers;
    uint32_t cut;
    uint32_t stack_hashes[2 * SAMPLES];
    uint32_t stacks;
};

static struct tally tally;
static uint8_t stream[SAMPLES * 96] __attribute__((aligned(4)));
static size_t stream_size;

/* Under QEMU's icount a cycle is an instruction. Cortex-M has no such counter there. */
static inline __attribute__((always_inline)) uint32_t instructions(void)
{
    uint32_t count = 0;
#ifndef BOARD_CORTEX_M
    __asm__ volatile("mrc p15, 0, %0, c9, c13, 0" : "=r"(count) : : "memory");
#endif
    return count;
}

static void start_counting_instructions(void)
{
#ifndef BOARD_CORTEX_M
    __asm__ volatile("mcr p15, 0, %0, c9, c12, 0" : : "r"(1));
    __asm__ volatile("mcr p15, 0, %0, c9, c12, 1" : : "r"(1U << 31));
#endif
}

void __real_bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail);
void __wrap_bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail);

/* The figure includes the call instruction and whatever sets up its arguments. */
void __wrap_bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    volatile uint32_t *sp = NULL;
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    for (int i = 1; i <= PAINTED_WORDS; i++) {
        sp[-i] = PAINT;
    }

    uint32_t before = instructions();
    __real_bareperf_sample(event, regs, detail);
    uint32_t spent = instructions() - before - 1;

    uint32_t words = PAINTED_WORDS;
    while (words > 0 && *(sp - words) == PAINT) {
        words--;
    }
    tally.calls++;
    tally.instructions += spent;
    tally.worst = spent > tally.worst ? spent : tally.worst;
    tally.stack_bytes = 4 * words > tally.stack_bytes ? 4 * words : tally.stack_bytes;
}

/* Reads as a UART's task would. Reads that find nothing are not part of a sample's cost. */
static void drain(void)
{
    uint32_t size = 0;
    do {
        if (stream_size + READ_SIZE > sizeof stream) {
            exit(1);
        }
        uintptr_t saved = board_mask_all();
        uint32_t before = instructions();
        size = LOS_PerfDataRead((CHAR *)stream + stream_size, READ_SIZE);
        tally.drain_instructions += size != 0 ? instructions() - before : 0;
        board_unmask_all(saved);
        stream_size += size;
    } while (size != 0);
}

/* Stacks that differ only in their IP, or in a link register that may be stale, count as one. */
static void note_sample(const struct decoded *record, void *context)
{
    (void)context;
    if (record->tag != 0x40 || record->depth == 0) {
        return;
    }
    unsigned callers = record->depth - (record->link || !BAREPERF_FRAME_POINTERS);
    uint32_t hash = decoder_crc((const uint8_t *)record->values, callers * sizeof(uint64_t)) | 1;
    uint32_t slot = hash % (2 * SAMPLES);
    while (tally.stack_hashes[slot] != 0 && tally.stack_hashes[slot] != hash) {
        slot = (slot + 1) % (2 * SAMPLES);
    }
    tally.stacks += tally.stack_hashes[slot] == 0;
    tally.stack_hashes[slot] = hash;
    tally.callers += callers;
    tally.cut += record->cut;
}

static void print_figure(const char *scenario, const char *figure, uint32_t value)
{
    printf("%s.%s %lu\n", scenario, figure, (unsigned long)value);
}

static __attribute__((noinline)) void run_workload(bool maze)
{
    for (unsigned turn = 0; tally.calls < SAMPLES; turn++) {
        unsigned task = turn % WORKLOAD_TASKS;
        bareperf_hook_task_switch(task + 1, 0);
        /* A task has the processor for about a millisecond. */
        for (uint32_t end = tally.calls + 1000 / PERIOD_US; tally.calls < end;) {
            if (maze) {
                workload_run_maze();
            } else {
                workload_run_task(task);
            }
            __asm__ volatile("" : : : "memory");
        }
        drain();
    }
}

static inline __attribute__((always_inline)) void run_scenario(const struct scenario *scenario)
{
    static PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_TIMED, {{PERF_COUNT_CPU_CLOCK, PERIOD_US}}, 1, FALSE},
        .needSample = TRUE,
    };
    static struct bareperf_extras extras = {.jitter = 50};

    attr.sampleType = scenario->fields;
    extras.depth = scenario->depth;
    memset(&tally, 0, sizeof tally);
    stream_size = 0;
    if (bareperf_configure(&attr, &extras) != LOS_OK || bareperf_start(0) != LOS_OK) {
        exit(1);
    }
    run_workload(scenario->maze);
    bareperf_stop();
    drain();

    struct decoded_totals totals = decode_stream(stream, stream_size, note_sample, NULL);
    if (totals.samples != tally.calls || totals.malformed != 0 || totals.skipped_bytes != 0) {
        printf("%s: the stream does not hold the samples that were taken\n", scenario->name);
        exit(1);
    }
    print_figure(scenario->name, "samples", totals.samples);
    print_figure(scenario->name, "bytes", stream_size);
    print_figure(scenario->name, "instructions", tally.instructions);
    print_figure(scenario->name, "worst", tally.worst);
    print_figure(scenario->name, "drain", tally.drain_instructions);
    print_figure(scenario->name, "stack_bytes", tally.stack_bytes);
    print_figure(scenario->name, "stacks", tally.stacks);
    print_figure(scenario->name, "callers", tally.callers);
    print_figure(scenario->name, "cut", tally.cut);
}

/* A function with a hook in it, and the same function without. */
static volatile uintptr_t allocated;

static __attribute__((noinline)) void note_allocation(uintptr_t size)
{
    allocated = size;
}

static __attribute__((noinline)) void allocate_hooked(uintptr_t size)
{
    note_allocation(size);
    bareperf_hook_alloc(size);
    allocated = size;
}

static __attribute__((noinline)) void allocate_plain(uintptr_t size)
{
    note_allocation(size);
    __asm__ volatile("" : : : "memory");
    allocated = size;
}

static __attribute__((noinline)) uint32_t instructions_of(void (*volatile function)(uintptr_t))
{
    uint32_t before = instructions();
    function(64);
    return instructions() - before;
}

static void measure_hooks(void)
{
    static PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_SW, {{PERF_COUNT_SW_MEM_ALLOC, 1}}, 1, FALSE},
    };
    uint32_t plain = instructions_of(allocate_plain);
    uint32_t stopped = instructions_of(allocate_hooked);
    uint64_t count = 0;

    if (LOS_PerfConfig(&attr) != LOS_OK || bareperf_start(0) != LOS_OK) {
        exit(1);
    }
    uint32_t counting = instructions_of(allocate_hooked);
    if (bareperf_stop() != LOS_OK || bareperf_count(0, 0, &count) != LOS_OK || count != 1) {
        exit(1);
    }
    print_figure("hook", "stopped", stopped - plain);
    print_figure("hook", "counting", counting - plain);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"ip", PERF_RECORD_IP, 0, false},
        {"chain", STACK_FIELDS, BAREPERF_MAX_DEPTH, false},
        {"wire", WIRE_FIELDS, BAREPERF_MAX_DEPTH, false},
        {"cut", WIRE_FIELDS, PERF_MAX_CALLCHAIN_DEPTH, false},
        {"maze", WIRE_FIELDS, PERF_MAX_CALLCHAIN_DEPTH, true},
    };

    start_counting_instructions();
    for (int word = 1; word < argc; word++) {
        for (size_t i = 0; i < sizeof scenarios / sizeof scenarios[0]; i++) {
            if (strcmp(argv[word], scenarios[i].name) == 0) {
                run_scenario(&scenarios[i]);
            }
        }
    }
    measure_hooks();
    return 0;
}
