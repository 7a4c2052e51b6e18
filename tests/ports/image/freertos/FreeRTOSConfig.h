/* An application's configuration, with trace macros of its own. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#define configCPU_CLOCK_HZ 25000000U
#define configTICK_RATE_HZ 1000U
#define configQUEUE_REGISTRY_SIZE 1

extern unsigned own_allocations, own_entries;
#define BAREPERF_ALSO_traceMALLOC(block, size) own_allocations++
#define BAREPERF_ALSO_traceISR_ENTER() own_entries++

/* An early release left this one to the application, so it needs no prefix. */
#define traceTASK_SUSPEND(task) (void)(task)

#include "bareperf_freertos.h"

#endif
