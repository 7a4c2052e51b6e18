/* What the test firmware can run while it is measured. */
#ifndef WORKLOADS_H
#define WORKLOADS_H

#include <stdint.h>

/* A function that keeps its name, its own code and its frame. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline))
#else
#define DISTINCT __attribute__((noipa))
#endif
/* After a function's last call, which would otherwise become a jump that leaves no frame. */
#define NO_TAIL_CALL() __asm__ volatile("")

#if defined(__riscv)
#define SPIN_LOOP "1: .rept 30\nnop\n.endr\naddi %0, %0, -1\nbnez %0, 1b\n"
#elif defined(__aarch64__)
#define SPIN_LOOP "1: .rept 30\nnop\n.endr\nsubs %0, %0, #1\nbne 1b\n"
#else
#define SPIN_LOOP ".syntax unified\n1: .rept 30\nnop\n.endr\nsubs %0, %0, #1\nbne 1b\n"
#endif
#ifdef __thumb__
#define SPIN_COUNTER "+l"
#else
#define SPIN_COUNTER "+r"
#endif

/* Runs exactly SPIN_LENGTH instructions, and so as many nanoseconds, for each turn (at least 1). */
#define SPIN_LENGTH 32u
#define SPIN(turns)                                                                                \
    do {                                                                                           \
        uintptr_t left = (turns);                                                                  \
        __asm__ volatile(SPIN_LOOP : SPIN_COUNTER(left) : : "cc");                                 \
    } while (0)
#define TURNS_IN_US(microseconds) ((microseconds)*1000u / SPIN_LENGTH)

/* Each takes the number of rounds to run. */
void run_counted(uint32_t rounds);
void run_split(uint32_t rounds);
void run_lockstep(uint32_t rounds);
void run_library(uint32_t rounds);
void run_recursion(uint32_t rounds);
void run_wild_frames(uint32_t rounds);
void run_critical_sections(uint32_t rounds);
void run_interrupted_main(uint32_t rounds);
void run_interrupted_task(uint32_t rounds);
void run_hidden_stack(uint32_t rounds);
void run_shares(uint32_t rounds);
void run_kernel_calls(uint32_t rounds);

/* From main.c, for a workload to call after each round. */
void between_rounds(void);

#endif
