/* The processor of the tests. Its frame records are those of clang on Arm, or those of GCC. */
#ifndef TESTS_TARGET_BAREPERF_ARCH_H
#define TESTS_TARGET_BAREPERF_ARCH_H

#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_OTHER
#define BAREPERF_ARCH_CODE_SHIFT 1
#define BAREPERF_ARCH_CODE_FITS_32_BITS

#ifdef GCC_FRAME_RECORDS
#define BAREPERF_ARCH_FRAME_RETURN 0
#define BAREPERF_ARCH_LEAF_RECORDS 1
#else
#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0
#endif

uintptr_t bareperf_arch_irq_save(void);
void bareperf_arch_irq_restore(uintptr_t saved);

#endif
