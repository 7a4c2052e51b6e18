/*
 * What each folder of target/arch provides. Its bareperf_arch.h, which is on the include path,
 * defines these:
 *
 *   BAREPERF_ARCH_ID            enum bareperf_stream_arch
 *   BAREPERF_ARCH_CODE_SHIFT    low bits of a code address that say nothing about its place
 *   BAREPERF_ARCH_FRAME_RETURN  where a frame record has the return address, in words from fp;
 *                               the caller's fp is the word below that
 *   BAREPERF_ARCH_LEAF_RECORDS  1 if a leaf saves only the caller's fp, in the return slot
 *
 *   uintptr_t bareperf_arch_irq_save(void);           masks interrupts, the sampling ones too
 *   void bareperf_arch_irq_restore(uintptr_t saved);
 *
 * If handlers have a stack apart from the task's, it defines BAREPERF_ARCH_OUTER_SP() as the task's
 * stack pointer in a handler, and 0 elsewhere.
 * Its sources define bareperf_arch_event() and the functions declared here.
 */
#ifndef BAREPERF_CORE_ARCH_H
#define BAREPERF_CORE_ARCH_H

#include "bareperf_port.h"
#include "bareperf_stream.h"

#include "bareperf_arch.h"

/*
 * Whether the unwinder needs a stack word, other than as a frame pointer. follows_code: the word
 * below it points into code. above: the word above it, or 0. An architecture that knows better, or
 * has words like EXC_RETURN, defines the macro and the function.
 */
#ifndef BAREPERF_ARCH_FILTERS_SLICES
#define bareperf_arch_slice_keeps(word, is_code, follows_code, above)                              \
    ((void)(word), (void)(above), (is_code))
#endif

/* Whether the caller can mask interrupts. Where a task may not, its attempt is silently ignored. */
#ifndef BAREPERF_ARCH_IS_PRIVILEGED
#define BAREPERF_ARCH_IS_PRIVILEGED() true
#endif

#ifndef BAREPERF_ARCH_OUTER_SP
#define BAREPERF_ARCH_OUTER_SP() 0
#endif

/*
 * The library's side of bareperf_arch_event(armed, value), which is a few instructions of assembly:
 * it adds its caller's sp and fp as arguments and jumps here, leaving the return address alone.
 * With BAREPERF_SW_PMU.
 */
void bareperf_software_event(uint32_t armed, uintptr_t value, uintptr_t sp, uintptr_t fp);

/*
 * Whether the code at pc surely has its return address in the link register, rather than something
 * left over from a call that has returned. With BAREPERF_CLASSIC_FORMAT, which cannot leave the
 * question to the host. An architecture that can tell defines the macro and the function.
 */
#ifdef BAREPERF_ARCH_DECODES_CALLS
bool bareperf_arch_link_is_live(uintptr_t pc, const struct bareperf_bounds *bounds);
#else
#define bareperf_arch_link_is_live(pc, bounds) false
#endif

/*
 * The PMU, with BAREPERF_HW_PMU. Counters are numbered 0 to 31 as the architecture likes, and a set
 * of them is a bit mask. The library sees the low 32 bits of each. From program on, the functions
 * act on the calling core, with interrupts masked.
 */
#define BAREPERF_PMU_NONE 0xFFFFFFFFU

/* What pick and program are asked for. */
#define BAREPERF_PMU_SAMPLES 0x1U /* it must interrupt on overflow */
#define BAREPERF_PMU_DIVIDED 0x2U /* if the event is cycles, count one for every 64 */

/* The processor's code for an enum PmuHwId below PERF_COUNT_HW_MAX, or BAREPERF_PMU_NONE. */
uint32_t bareperf_arch_pmu_code(uint32_t id);

/* A counter outside taken that exists, works and can do this, or BAREPERF_PMU_NONE. */
uint32_t bareperf_arch_pmu_pick(uint32_t code, uint32_t needs, uint32_t taken);

/* Sets a stopped counter's event, clears its overflow, and enables its interrupt if it has one. */
void bareperf_arch_pmu_program(uint32_t counter, uint32_t code, uint32_t needs);

/*
 * Makes a stopped counter overflow after that many events, 1 to 2^31, and returns what it now
 * reads: -events, unless it has no overflow interrupt and is left as it is.
 */
uint32_t bareperf_arch_pmu_arm(uint32_t counter, uint32_t events);

uint32_t bareperf_arch_pmu_read(uint32_t counter);
void bareperf_arch_pmu_start(uint32_t counters);

/* Also clears their overflows and the pending interrupt. The library finds out by reading which
 * counters are due, so an interrupt that comes early does no harm. */
void bareperf_arch_pmu_stop(uint32_t counters);

#endif
