/*
 * The target library's build options. Each comes from the compiler's command line if it is there,
 * else from Kconfig (prefix LOSCFG_ or CONFIG_), else from the default here. docs/api.md lists
 * them.
 */
#ifndef BAREPERF_OPTIONS_H
#define BAREPERF_OPTIONS_H

/* 1 if the macro is defined as 1, and 0 if it is not defined. */
#define BAREPERF_IS_SET(macro) BAREPERF_IS_SET_PASTE(macro)
#define BAREPERF_IS_SET_PASTE(value) BAREPERF_IS_SET_SPLIT(BAREPERF_IS_SET_COMMA_##value)
#define BAREPERF_IS_SET_COMMA_1 0,
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument's comma is what shifts the list */
#define BAREPERF_IS_SET_SPLIT(comma_or_junk) BAREPERF_IS_SET_SECOND(comma_or_junk 1, 0, 0)
#define BAREPERF_IS_SET_SECOND(first, second, ...) second

#if defined(LOSCFG_PERF_BUFFER_SIZE)
#define BAREPERF_SWITCH(name, fallback) BAREPERF_IS_SET(LOSCFG_PERF_##name)
#define BAREPERF_NUMBER(name, fallback) LOSCFG_PERF_##name
#elif defined(CONFIG_PERF_BUFFER_SIZE)
#define BAREPERF_SWITCH(name, fallback) BAREPERF_IS_SET(CONFIG_PERF_##name)
#define BAREPERF_NUMBER(name, fallback) CONFIG_PERF_##name
#else
#define BAREPERF_SWITCH(name, fallback) fallback
#define BAREPERF_NUMBER(name, fallback) fallback
#endif

/* A configuration from before these had options of their own has neither them nor TABLE_SIZE. */
#if defined(LOSCFG_PERF_TABLE_SIZE) || defined(CONFIG_PERF_TABLE_SIZE)
#define BAREPERF_FEATURE(name) BAREPERF_SWITCH(name, 0)
#define BAREPERF_CONFIGURED_TABLE_SIZE BAREPERF_NUMBER(TABLE_SIZE, 0)
#else
#define BAREPERF_FEATURE(name) BAREPERF_EXTRAS
#define BAREPERF_CONFIGURED_TABLE_SIZE 0
#endif

/* Bytes in the built-in buffer, shared out among the cores. With 0, LOS_PerfInit must give one. */
#ifndef BAREPERF_BUFFER_SIZE
#define BAREPERF_BUFFER_SIZE BAREPERF_NUMBER(BUFFER_SIZE, 20480)
#endif
#ifndef BAREPERF_CPUS
#define BAREPERF_CPUS BAREPERF_NUMBER(CPUS, 1)
#endif

/* The kinds of event. */
#ifndef BAREPERF_HW_PMU
#define BAREPERF_HW_PMU BAREPERF_SWITCH(HW_PMU, 1)
#endif
#ifndef BAREPERF_TIMED_PMU
#define BAREPERF_TIMED_PMU BAREPERF_SWITCH(TIMED_PMU, 1)
#endif
#ifndef BAREPERF_SW_PMU
#define BAREPERF_SW_PMU BAREPERF_SWITCH(SW_PMU, 1)
#endif

/* Tells a kernel's port to give ticks as the time, rather than its fastest counter. */
#ifndef BAREPERF_CALC_TIME_BY_TICK
#define BAREPERF_CALC_TIME_BY_TICK BAREPERF_SWITCH(CALC_TIME_BY_TICK, BAREPERF_CLASSIC_FORMAT)
#endif
/* The width of bareperf_port_time(). The library extends a narrower clock, on one core only. */
#ifndef BAREPERF_CLOCK_BITS
#define BAREPERF_CLOCK_BITS BAREPERF_NUMBER(CLOCK_BITS, 64)
#endif

/* Counting mode, and all that LOS_PerfStop prints. */
#ifndef BAREPERF_COUNTING
#define BAREPERF_COUNTING BAREPERF_SWITCH(COUNTING, 1)
#endif
/* Task and process ids, task names, and the filters. */
#ifndef BAREPERF_TASKS
#define BAREPERF_TASKS BAREPERF_SWITCH(TASKS, 1)
#endif

/* The default of the six features below, which are what bareperf.h adds to los_perf.h. */
#ifndef BAREPERF_EXTRAS
#define BAREPERF_EXTRAS BAREPERF_SWITCH(EXTRAS, 1)
#endif
/* Periods that vary at random. */
#ifndef BAREPERF_JITTER
#define BAREPERF_JITTER BAREPERF_FEATURE(JITTER)
#endif
/* Task switches, interrupts, waits and spans, with their times. */
#ifndef BAREPERF_TIMELINE_RECORDS
#define BAREPERF_TIMELINE_RECORDS BAREPERF_FEATURE(TIMELINE_RECORDS)
#endif
/* Keeping the oldest or the newest samples, and bareperf_freeze(). */
#ifndef BAREPERF_BUFFER_MODES
#define BAREPERF_BUFFER_MODES BAREPERF_FEATURE(BUFFER_MODES)
#endif
/* Each task's counts. */
#ifndef BAREPERF_TASK_COUNTS
#define BAREPERF_TASK_COUNTS BAREPERF_FEATURE(TASK_COUNTS)
#endif
/* The application's own events, names for events, and different kinds of event in one run. */
#ifndef BAREPERF_CUSTOM_EVENTS
#define BAREPERF_CUSTOM_EVENTS BAREPERF_FEATURE(CUSTOM_EVENTS)
#endif
/* A run's counts, end, limits, lateness and cost in the stream, and a limit to its duration. */
#ifndef BAREPERF_ACCOUNTS
#define BAREPERF_ACCOUNTS BAREPERF_FEATURE(ACCOUNTS)
#endif

/* The event `heap`: every allocation and release. */
#ifndef BAREPERF_HEAP_RECORDS
#define BAREPERF_HEAP_RECORDS BAREPERF_SWITCH(HEAP_RECORDS, 0)
#endif
/* Those of newlib's malloc too. It needs flags for the linker, so Kconfig does not offer it. */
#ifndef BAREPERF_NEWLIB_HEAP
#define BAREPERF_NEWLIB_HEAP 0
#endif
/* How much of each task's stack is in use. */
#ifndef BAREPERF_STACK_RECORDS
#define BAREPERF_STACK_RECORDS BAREPERF_SWITCH(STACK_RECORDS, 0)
#endif

#ifndef BAREPERF_BACKTRACE
#define BAREPERF_BACKTRACE BAREPERF_SWITCH(BACKTRACE, 1)
#endif
/* LiteOS-A's format in place of the stream. */
#ifndef BAREPERF_CLASSIC_FORMAT
#define BAREPERF_CLASSIC_FORMAT BAREPERF_SWITCH(CLASSIC_FORMAT, 0)
#endif
/* Walk frame pointers on the target. Otherwise a slice of the stack goes to the host's unwinder. */
#ifndef BAREPERF_FRAME_POINTERS
#define BAREPERF_FRAME_POINTERS BAREPERF_SWITCH(FRAME_POINTERS, BAREPERF_CLASSIC_FORMAT)
#endif
/*
 * Bytes of room, among the image's constants, for the unwind table that `bareperf embed` writes.
 * With any, the target unwinds by that table, and needs neither frame pointers nor slices.
 */
#ifndef BAREPERF_TABLE_SIZE
#define BAREPERF_TABLE_SIZE BAREPERF_CONFIGURED_TABLE_SIZE
#endif
/* The most callers in a walk, or the most words in a slice. A small buffer allows fewer. */
#ifndef BAREPERF_MAX_DEPTH
#define BAREPERF_MAX_DEPTH                                                                         \
    BAREPERF_NUMBER(MAX_DEPTH, (!BAREPERF_FRAME_POINTERS ? 48 : BAREPERF_EXTRAS ? 32 : 10))
#endif
/* How much of a stack is searched for those words. */
#ifndef BAREPERF_SLICE_BYTES
#define BAREPERF_SLICE_BYTES BAREPERF_NUMBER(SLICE_BYTES, 4096)
#endif
/* Processes have address spaces of their own. The classic format then stores a path with each. */
#ifndef BAREPERF_MAPPINGS
#define BAREPERF_MAPPINGS BAREPERF_SWITCH(MAPPINGS, 0)
#endif
/* bareperf_read_line(). */
#ifndef BAREPERF_TEXT_FRAMING
#define BAREPERF_TEXT_FRAMING BAREPERF_SWITCH(TEXT_FRAMING, 1)
#endif

#endif
