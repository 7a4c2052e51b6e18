/*
 * Times the heap's hooks, before a measurement and during one, and prints the stream. Allocations
 * come by turns from two call paths, in runs that are then released. Nothing is read until the end.
 */
#include "bareperf_memory.h"
#include "meter.h"

#include <stdlib.h>

#define RUNS 20U
#define BLOCKS_IN_RUN 50U
#define LARGEST_BLOCK 128U
#define SHALLOW 3U
#define DEEP 5U

typedef void heap_call(const void *block, uintptr_t size);

static volatile uintptr_t last_size;

static void plain(const void *block, uintptr_t size)
{
    (void)block;
    last_size = size;
}

static void allocate(const void *block, uintptr_t size)
{
    bareperf_hook_heap_alloc(block, size);
    last_size = size;
}

static void release(const void *block, uintptr_t size)
{
    bareperf_hook_heap_free(block);
    last_size = size;
}

static __attribute__((noinline)) uint32_t ticks_of(heap_call *volatile call, const void *block,
                                                   uintptr_t size, uint32_t depth)
{
    if (depth > 1) {
        volatile uint32_t ticks = ticks_of(call, block, size, depth - 1); /* so no tail call */
        return ticks;
    }
    uint32_t before = meter_now();

    call(block, size);
    return meter_now() - before;
}

static uint32_t ticks_of_run(heap_call *call, uint32_t run)
{
    static char pool[BLOCKS_IN_RUN * LARGEST_BLOCK];
    const char *block = pool;
    uint32_t ticks = 0;

    for (uint32_t i = 0; i < BLOCKS_IN_RUN; i++) {
        uintptr_t size = LARGEST_BLOCK - 8 * (i * (run + 1) % 13);
        uint32_t depth = i % 2 ? DEEP : SHALLOW;

        ticks += ticks_of(call, block, size, depth) - ticks_of(plain, block, size, depth);
        block += size;
    }
    return ticks;
}

static void measure(const char *allocation_figure, const char *release_figure)
{
    uint32_t allocation_ticks = 0;
    uint32_t release_ticks = 0;

    for (uint32_t run = 0; run < RUNS; run++) {
        allocation_ticks += ticks_of_run(allocate, run);
        release_ticks += ticks_of_run(release, run);
    }
    meter_print_figure(allocation_figure, allocation_ticks);
    meter_print_figure(release_figure, release_ticks);
}

int main(void)
{
    static uint32_t buffer[65536 / sizeof(uint32_t)];
    static const PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_SW, {{BAREPERF_HEAP_EVENT, 1}}, 1, FALSE},
        .sampleType = PERF_RECORD_CALLCHAIN | PERF_RECORD_TID | PERF_RECORD_TIMESTAMP,
        .needSample = TRUE,
    };
    static const struct bareperf_extras extras;
    char line[BAREPERF_LINE_SIZE];

    measure("stopped_allocation", "stopped_release");
    if (LOS_PerfInit(buffer, sizeof buffer) != LOS_OK ||
        bareperf_configure(&attr, &extras) != LOS_OK || bareperf_start(0) != LOS_OK) {
        abort();
    }
    measure("allocation", "release");
    (void)bareperf_stop();
    while (bareperf_read_line(line, sizeof line) > 0) {
        meter_print(line);
    }
    meter_print_figure("blocks", RUNS * BLOCKS_IN_RUN);
    return 0;
}
