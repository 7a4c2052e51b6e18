/* What programs built for LiteOS-A rely on. test_headers.py compiles this as C and as C++. */
#include "los_perf.h"

#ifdef __cplusplus
#define SAME(a, b) static_assert((a) == (b), #a)
#else
#define SAME(a, b) _Static_assert((a) == (b), #a)
#endif

SAME(sizeof(PerfConfigAttr), 340);
SAME(sizeof(PerfEventConfig), 68);
SAME(offsetof(PerfConfigAttr, eventsCfg.type), 0);
SAME(offsetof(PerfConfigAttr, eventsCfg.events[1].eventId), 12);
SAME(offsetof(PerfConfigAttr, eventsCfg.events[1].period), 16);
SAME(offsetof(PerfConfigAttr, eventsCfg.eventsNr), 60);
SAME(offsetof(PerfConfigAttr, eventsCfg.predivided), 64);
SAME(offsetof(PerfConfigAttr, taskIds), 68);
SAME(offsetof(PerfConfigAttr, taskIdsNr), 196);
SAME(offsetof(PerfConfigAttr, processIds), 200);
SAME(offsetof(PerfConfigAttr, processIdsNr), 328);
SAME(offsetof(PerfConfigAttr, sampleType), 332);
SAME(offsetof(PerfConfigAttr, needSample), 336);

SAME(PERF_MAX_EVENT, 7);
SAME(PERF_MAX_FILTER_TSKS, 32);
SAME(PERF_MAX_CALLCHAIN_DEPTH, 10);
SAME(PERF_BUFFER_WATERMARK_ONE_N, 2);

SAME(PERF_UNINIT, 0);
SAME(PERF_STARTED, 1);
SAME(PERF_STOPPED, 2);

SAME(PERF_EVENT_TYPE_HW, 0);
SAME(PERF_EVENT_TYPE_TIMED, 1);
SAME(PERF_EVENT_TYPE_SW, 2);
SAME(PERF_EVENT_TYPE_RAW, 3);
SAME(PERF_EVENT_TYPE_MAX, 4);

SAME(PERF_COUNT_HW_CPU_CYCLES, 0);
SAME(PERF_COUNT_HW_INSTRUCTIONS, 1);
SAME(PERF_COUNT_HW_DCACHE_REFERENCES, 2);
SAME(PERF_COUNT_HW_DCACHE_MISSES, 3);
SAME(PERF_COUNT_HW_ICACHE_REFERENCES, 4);
SAME(PERF_COUNT_HW_ICACHE_MISSES, 5);
SAME(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 6);
SAME(PERF_COUNT_HW_BRANCH_MISSES, 7);
SAME(PERF_COUNT_HW_MAX, 8);
SAME(PERF_COUNT_CPU_CLOCK, 0);
SAME(PERF_COUNT_SW_TASK_SWITCH, 1);
SAME(PERF_COUNT_SW_IRQ_RESPONSE, 2);
SAME(PERF_COUNT_SW_MEM_ALLOC, 3);
SAME(PERF_COUNT_SW_MUX_PEND, 4);
SAME(PERF_COUNT_SW_MAX, 5);

SAME(PERF_RECORD_CPU, 0x01);
SAME(PERF_RECORD_TID, 0x02);
SAME(PERF_RECORD_TYPE, 0x04);
SAME(PERF_RECORD_PERIOD, 0x08);
SAME(PERF_RECORD_TIMESTAMP, 0x10);
SAME(PERF_RECORD_IP, 0x20);
SAME(PERF_RECORD_CALLCHAIN, 0x40);
SAME(PERF_RECORD_PID, 0x80);

SAME(LOS_OK, 0);
SAME(LOS_ERRNO_PERF_STATUS_INVALID, 0x02002000);
SAME(LOS_ERRNO_PERF_HW_INIT_ERROR, 0x02002001);
SAME(LOS_ERRNO_PERF_TIMED_INIT_ERROR, 0x02002002);
SAME(LOS_ERRNO_PERF_SW_INIT_ERROR, 0x02002003);
SAME(LOS_ERRNO_PERF_BUF_ERROR, 0x02002004);
SAME(LOS_ERRNO_PERF_INVALID_PMU, 0x02002005);
SAME(LOS_ERRNO_PERF_PMU_CONFIG_ERROR, 0x02002006);
SAME(LOS_ERRNO_PERF_CONFIG_NULL, 0x02002007);

UINT32 (*init)(VOID *, UINT32) = LOS_PerfInit;
UINT32 (*config)(PerfConfigAttr *) = LOS_PerfConfig;
VOID (*start)(UINT32) = LOS_PerfStart;
VOID (*stop)(VOID) = LOS_PerfStop;
UINT32 (*data_read)(CHAR *, UINT32) = LOS_PerfDataRead;
VOID (*notify_hook_reg)(VOID (*)(VOID)) = LOS_PerfNotifyHookReg;
VOID (*flush_hook_reg)(VOID (*)(VOID *, UINT32)) = LOS_PerfFlushHookReg;
