/* QEMU's Arm `virt` board, with a Cortex-A7 or a Cortex-A53. */
#ifndef BOARD_CPU_H
#define BOARD_CPU_H

#include <stdint.h>

#define BOARD_CLOCK_HZ 62500000u
#define BOARD_MAX_CPUS 2

/* What the interrupt entry pushes. The interrupted stack pointer is the frame's end. */
struct board_frame {
#ifdef __aarch64__
    uint64_t simd[64], fpsr, fpcr;
    uint64_t r[29], fp, lr, pc, status, padding;
#else
    uint32_t r[13], lr, pc, status;
#endif
};

/* It goes by how the firmware is built, since code in ARM state calls a C library in Thumb. */
static inline uintptr_t board_frame_pointer(const struct board_frame *frame)
{
#if defined(__aarch64__)
    return frame->fp;
#elif defined(__thumb__)
    return frame->r[7];
#else
    return frame->r[11];
#endif
}

/* Runs the function in an interrupt of the other core, if that has started, and waits for it. */
void board_call_other_cpu(void (*function)(void));

/* In a handler of the profiler's interrupts: the interrupted code's registers. */
const struct board_frame *board_interrupted(void);

#endif
