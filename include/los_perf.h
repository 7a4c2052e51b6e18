/*
 * LiteOS-A's perf API: count or sample events between a start and a stop.
 * Source-compatible with the kernel's header of this name. bareperf.h adds what it lacks.
 */
#ifndef BAREPERF_LOS_PERF_H
#define BAREPERF_LOS_PERF_H

/* Inside LiteOS, the kernel owns the basic types. */
#if defined(__has_include)
#if __has_include("los_typedef.h")
#include "los_typedef.h"
#define BAREPERF_KERNEL_TYPES
#elif __has_include("los_compiler.h")
#include "los_compiler.h"
#define BAREPERF_KERNEL_TYPES
#endif
#endif

/* Define BAREPERF_KERNEL_TYPES if another header of yours already declares these names. */
#ifndef BAREPERF_KERNEL_TYPES
#include <stddef.h>
typedef unsigned char UINT8;
typedef unsigned short UINT16;
typedef unsigned int UINT32;
typedef unsigned long long UINT64;
typedef int INT32;
typedef char CHAR;
typedef unsigned int BOOL;
#ifndef VOID
#define VOID void
#endif
#ifndef TRUE
#define TRUE 1U
#endif
#ifndef FALSE
#define FALSE 0U
#endif
#ifndef LOS_OK
#define LOS_OK 0
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define PERF_MAX_FILTER_TSKS 32       /* ids in each filter */
#define PERF_MAX_EVENT 7              /* events in one configuration */
#define PERF_MAX_CALLCHAIN_DEPTH 10   /* callers that a frame-pointer walk keeps by default */
#define PERF_BUFFER_WATERMARK_ONE_N 2 /* the notify hook fires when 1/N of the buffer is used */

#define LOS_ERRNO_PERF_STATUS_INVALID 0x02002000U   /* not allowed in the present state */
#define LOS_ERRNO_PERF_HW_INIT_ERROR 0x02002001U    /* the port could not set up the PMU */
#define LOS_ERRNO_PERF_TIMED_INIT_ERROR 0x02002002U /* the port could not set up the timer */
#define LOS_ERRNO_PERF_SW_INIT_ERROR 0x02002003U    /* the port could not attach its hooks */
#define LOS_ERRNO_PERF_BUF_ERROR 0x02002004U        /* no buffer, or one that is too small */
#define LOS_ERRNO_PERF_INVALID_PMU 0x02002005U      /* event type unknown or not built in */
#define LOS_ERRNO_PERF_PMU_CONFIG_ERROR 0x02002006U /* bad event, period or filter, or no room */
#define LOS_ERRNO_PERF_CONFIG_NULL 0x02002007U      /* a null pointer */

enum PerfStatus {
    PERF_UNINIT,
    PERF_STARTED,
    PERF_STOPPED,
};

enum PerfEventType {
    PERF_EVENT_TYPE_HW,    /* enum PmuHwId; period 256 to 0xFFFFFFFE events */
    PERF_EVENT_TYPE_TIMED, /* enum PmuTimedId; period in microseconds, raised to 100 if lower */
    PERF_EVENT_TYPE_SW,    /* enum PmuSwId; period at least 1 */
    PERF_EVENT_TYPE_RAW,   /* the processor's own event code; period as for hardware events */
    PERF_EVENT_TYPE_MAX
};

enum PmuHwId {
    PERF_COUNT_HW_CPU_CYCLES = 0,
    PERF_COUNT_HW_INSTRUCTIONS,
    PERF_COUNT_HW_DCACHE_REFERENCES,
    PERF_COUNT_HW_DCACHE_MISSES,
    PERF_COUNT_HW_ICACHE_REFERENCES,
    PERF_COUNT_HW_ICACHE_MISSES,
    PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
    PERF_COUNT_HW_BRANCH_MISSES,
    PERF_COUNT_HW_MAX,
};

enum PmuTimedId {
    PERF_COUNT_CPU_CLOCK = 0,
};

enum PmuSwId {
    PERF_COUNT_SW_TASK_SWITCH = 1,
    PERF_COUNT_SW_IRQ_RESPONSE,
    PERF_COUNT_SW_MEM_ALLOC,
    PERF_COUNT_SW_MUX_PEND,
    PERF_COUNT_SW_MAX,
};

/* What a sample holds. */
enum PerfSampleType {
    PERF_RECORD_CPU = 1U << 0,
    PERF_RECORD_TID = 1U << 1,
    PERF_RECORD_TYPE = 1U << 2,
    PERF_RECORD_PERIOD = 1U << 3,
    PERF_RECORD_TIMESTAMP = 1U << 4,
    PERF_RECORD_IP = 1U << 5,
    PERF_RECORD_CALLCHAIN = 1U << 6,
    PERF_RECORD_PID = 1U << 7,
};

typedef struct {
    UINT32 type; /* enum PerfEventType */
    struct {
        UINT32 eventId;
        UINT32 period; /* events from one sample to the next */
    } events[PERF_MAX_EVENT];
    UINT32 eventsNr;
    BOOL predivided; /* count cycles in units of 64 */
} PerfEventConfig;

/* An event is counted or sampled only if it passes both filters. An empty filter passes all. */
typedef struct {
    PerfEventConfig eventsCfg;
    UINT32 taskIds[PERF_MAX_FILTER_TSKS];
    UINT32 taskIdsNr;
    UINT32 processIds[PERF_MAX_FILTER_TSKS];
    UINT32 processIdsNr;
    UINT32 sampleType; /* enum PerfSampleType bits */
    BOOL needSample;   /* zero only counts */
} PerfConfigAttr;

typedef VOID (*PERF_BUF_NOTIFY_HOOK)(VOID);
typedef VOID (*PERF_BUF_FLUSH_HOOK)(VOID *addr, UINT32 size);

/*
 * Gives the library its buffer, or the built-in one if buf is NULL. The call is optional. A later
 * one, while stopped, swaps the buffer and discards what is unread.
 */
UINT32 LOS_PerfInit(VOID *buf, UINT32 size);

/*
 * Sets what the next start measures. Only while stopped. An attr that is refused for what it holds
 * leaves no configuration in force. Periods must be valid in counting mode too.
 */
UINT32 LOS_PerfConfig(PerfConfigAttr *attr);

/* Zeroes the counts and starts a section on every core. Unread data stays in the buffer. */
VOID LOS_PerfStart(UINT32 sectionId);

/* Stops every core, then prints the counts (in counting mode) and the time used. */
VOID LOS_PerfStop(VOID);

/*
 * Moves up to size bytes of the recording to dest and returns how many. Allowed while running. A
 * call that overlaps another gets none.
 */
UINT32 LOS_PerfDataRead(CHAR *dest, UINT32 size);

/*
 * The hook runs once each time the buffer, or a core's share of it, fills to its watermark. On a
 * target, both hooks can run inside a sample, with interrupts masked, so they must not wait.
 */
VOID LOS_PerfNotifyHookReg(PERF_BUF_NOTIFY_HOOK func);

/* The hook is given the whole buffer after each sample, before each read and at stop. */
VOID LOS_PerfFlushHookReg(PERF_BUF_FLUSH_HOOK func);

#ifdef __cplusplus
}
#endif

#endif
