/* Times a function with a software hook in it, and the same function without. */
#include "bareperf_port.h"
#include "firmware.h"
#include "meter.h"

#include <stdlib.h>

#define CALLS 1000U

static volatile uintptr_t allocated;

static __attribute__((noinline)) void note_allocation(uintptr_t size)
{
    allocated = size;
}

static void allocate_hooked(uintptr_t size)
{
    note_allocation(size);
    bareperf_hook_alloc(size);
    allocated = size;
}

static void allocate_plain(uintptr_t size)
{
    note_allocation(size);
    allocated = size;
}

static __attribute__((noinline)) uint32_t ticks_of(void (*volatile function)(uintptr_t))
{
    uint32_t before = meter_now();

    for (uint32_t i = 0; i < CALLS; i++) {
        function(64);
    }
    return meter_now() - before;
}

void measure_hooks(void)
{
    static PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_SW, {{PERF_COUNT_SW_MEM_ALLOC, 1}}, 1, FALSE},
    };
    uint32_t plain = ticks_of(allocate_plain);
    uint32_t stopped = ticks_of(allocate_hooked);
    uint64_t count = 0;

    if (LOS_PerfConfig(&attr) != LOS_OK || bareperf_start(0) != LOS_OK) {
        abort();
    }
    uint32_t counting = ticks_of(allocate_hooked);

    if (bareperf_stop() != LOS_OK || bareperf_count(0, 0, &count) != LOS_OK || count != CALLS) {
        abort();
    }
    meter_print_figure("calls", CALLS);
    meter_print_figure("stopped_ticks", stopped - plain);
    meter_print_figure("counting_ticks", counting - plain);
}
