/* Where samples go. The stream's writer or the classic one is built, never both. */
#ifndef BAREPERF_CORE_OUTPUT_H
#define BAREPERF_CORE_OUTPUT_H

#include "core/state.h"

/* Takes a word-aligned buffer, or returns false and keeps the old one if it is too small. */
bool bareperf_output_init(void *buffer, uint32_t size);

/* Before the first core starts and after the last has stopped, in a run that has output. */
#if BAREPERF_CLASSIC_FORMAT
void bareperf_output_begin(void);
#define bareperf_output_end() ((void)0)
#else
#define bareperf_output_begin() ((void)0)
void bareperf_output_end(void);
#endif

/* LOS_PerfDataRead, for one caller at a time. */
uint32_t bareperf_output_read(uint8_t *dest, uint32_t size);

/* The rest run with interrupts masked. */

/*
 * On a core that is running: filters, walks the stack and stores one sample, or counts it as lost.
 * detail is a software event's value, or any other event's lateness. The application's hooks run
 * last, and may stop the measurement.
 */
void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail);

/* Counts a sample as lost, for a caller that could not mask interrupts. */
void bareperf_output_drop_sample(void);

/* The classic format has no records but samples. */
#if BAREPERF_CLASSIC_FORMAT
#define bareperf_output_start_cpu() ((void)0)
#define bareperf_output_task_changed() ((void)0)
#define bareperf_output_fault(regs, has_return_address) ((void)(has_return_address))
#else
void bareperf_output_start_cpu(void);
void bareperf_output_task_changed(void);
void bareperf_output_fault(const struct bareperf_regs *regs, bool has_return_address);
#endif

/*
 * Does a short piece of what the next sample on this core would otherwise have to, and returns
 * whether there was any. This one masks interrupts itself.
 */
#if BAREPERF_WORKS_AHEAD
bool bareperf_output_work_ahead(void);
#else
#define bareperf_output_work_ahead() false
#endif

#if BAREPERF_ACCOUNTS && !BAREPERF_CLASSIC_FORMAT
void bareperf_output_stop_cpu(void);
#else
#define bareperf_output_stop_cpu() ((void)0)
#endif

#endif
