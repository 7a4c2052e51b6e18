/* QEMU's RISC-V `virt` board, with one hart in machine mode. */
#ifndef BOARD_CPU_H
#define BOARD_CPU_H

#include <stdint.h>

#define BOARD_CLOCK_HZ 10000000u
#define BOARD_MAX_CPUS 1

/* What the trap entry pushes: x[N] is register xN, but for the two that need no saving.
 * The interrupted stack pointer is the frame's end. */
struct board_frame {
    uintptr_t x[32];
};
enum {
    BOARD_FRAME_PC = 0,
    BOARD_FRAME_STATUS = 2
};

/* In a handler of the profiler's interrupts: the interrupted code's registers. */
const struct board_frame *board_interrupted(void);

#endif
