/*
 * How the `perf` program reaches bareperf.h through /dev/perf. It is private: the program and the
 * kernel come from one build. The request holds the structure's size, so most mismatches fail.
 */
#ifndef BAREPERF_LITEOS_A_CALL_H
#define BAREPERF_LITEOS_A_CALL_H

#include "bareperf.h"

enum liteos_a_operation {
    LITEOS_A_CONFIGURE,
    LITEOS_A_START,
    LITEOS_A_STOP,
    LITEOS_A_STATUS,
    LITEOS_A_SUPPORTS,
    LITEOS_A_COUNT,
    LITEOS_A_ELAPSED,
    LITEOS_A_LOSSES,
};

struct liteos_a_call {
    uint32_t operation;
    uint32_t first, second; /* the function's arguments */
    uint32_t result;
    uint64_t number;
    struct bareperf_losses losses;
    PerfConfigAttr attr;
    struct bareperf_extras extras;
};

/* _IOWR('T', 3, struct liteos_a_call) */
#define LITEOS_A_CALL_REQUEST (0xC0005403U | (unsigned)sizeof(struct liteos_a_call) << 16)

#endif
