/* Prints what a sample with the IP and seven callers costs, from interrupt entry to exit. */
#include "bareperf.h"
#include "kernel.h"

#define TURNS 4000000U
#define PERIOD 100003U
#define NS_PER_SECOND 1000000000U

static __attribute__((noinline)) void level0(void)
{
    for (uint32_t i = 0; i < TURNS; i++) {
        __asm__ volatile("nop; nop" : "+r"(i));
    }
}

#define LEVEL(name, callee)                                                                        \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        callee();                                                                                  \
        __asm__ volatile("");                                                                      \
    }
LEVEL(level1, level0)
LEVEL(level2, level1)
LEVEL(level3, level2)
LEVEL(level4, level3)
LEVEL(level5, level4)
LEVEL(level6, level5)
LEVEL(level7, level6)

/* Under QEMU, an instruction takes a nanosecond. */
static uint64_t instructions_in_task(void)
{
    uint64_t start = board_clock();

    run_in_kernel_task(level7);
    return (board_clock() - start) * (NS_PER_SECOND / BOARD_CLOCK_HZ);
}

int main(void)
{
    PerfConfigAttr attr = {
        .eventsCfg = {PERF_EVENT_TYPE_HW, {{PERF_COUNT_HW_CPU_CYCLES, PERIOD}}, 1, FALSE},
        .sampleType = PERF_RECORD_IP | PERF_RECORD_CALLCHAIN,
        .needSample = TRUE};
    struct bareperf_losses losses;
    static char data[BAREPERF_BUFFER_SIZE];

    kernel_boot();
    uint64_t alone = instructions_in_task();
    if (LOS_PerfConfig(&attr) != LOS_OK || bareperf_start(0) != LOS_OK) {
        return 1;
    }
    uint64_t sampled = instructions_in_task();
    (void)bareperf_stop();
    bareperf_losses(&losses);
    printf("%u instructions, %u samples, %u bytes\n", (unsigned)(sampled - alone),
           (unsigned)losses.produced, (unsigned)LOS_PerfDataRead(data, sizeof data));
    return 0;
}
