/* Checks a port from the inside, and says what is wrong with it. Not for a product's image. */
#ifndef BAREPERF_SELFTEST_H
#define BAREPERF_SELFTEST_H

#include "bareperf_port.h"

#ifdef __cplusplus
extern "C" {
#endif

struct bareperf_selftest {
    void (*print)(const char *text);
    /* Blocks for that long by the kernel's own tick, while another task runs. */
    void (*sleep_ms)(uint32_t ms);
    /* These two may be NULL, which leaves their hooks unchecked. */
    void (*allocate_once)(void);
    void (*wait_for_mutex_once)(void);
};

/* Call it from a task while nothing else is busy. It takes about a second, replaces the library's
 * configuration and data, and returns the number of faults that it has printed. */
unsigned bareperf_selftest(const struct bareperf_selftest *kernel);

/* The port's handlers of the timer and the PMU pass their regs here too, while it is under test. */
void bareperf_selftest_regs(const struct bareperf_regs *regs);

#ifdef __cplusplus
}
#endif

#endif
