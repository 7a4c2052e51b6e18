/* QEMU's RISC-V `virt` board, with one hart in machine mode. */
#ifndef BOARD_CPU_H
#define BOARD_CPU_H

#include <stdint.h>

#define BOARD_CLOCK_HZ 10000000u
#define BOARD_MAX_CPUS 1

/* What the trap entry pushes: x0 to x31, with pc and mstatus in the places of x0 and sp.
 * The interrupted stack pointer is the frame's end. */
struct board_frame {
    uintptr_t pc, lr, status, gp, tp, t[3], s0, s1, a0, others[21];
};

static inline uintptr_t board_frame_pointer(const struct board_frame *frame)
{
    return frame->s0;
}

/* In a handler of the profiler's interrupts: the interrupted code's registers. */
const struct board_frame *board_interrupted(void);

#endif
