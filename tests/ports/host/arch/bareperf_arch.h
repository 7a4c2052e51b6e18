/* The build machine as an architecture: one thread, no PMU and no backtraces. */
#ifndef PORTS_HOST_ARCH_H
#define PORTS_HOST_ARCH_H

#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_OTHER
#define BAREPERF_ARCH_CODE_SHIFT 0
#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0

#define bareperf_arch_irq_save() ((uintptr_t)0)
#define bareperf_arch_irq_restore(saved) ((void)(saved))

#endif
