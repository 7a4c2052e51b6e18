/* ARMv7-A in ARM or Thumb state. target/core/arch.h has the contract. */
#ifndef BAREPERF_ARCH_ARMV7A_H
#define BAREPERF_ARCH_ARMV7A_H

#include <stdbool.h>
#include <stdint.h>

#define BAREPERF_ARCH_ID BAREPERF_STREAM_ARCH_ARMV7A
#define BAREPERF_ARCH_CODE_SHIFT 1
#define BAREPERF_ARCH_DECODES_CALLS
#if defined(__thumb__)
#define BAREPERF_ARCH_FRAME_REGISTER 7
#else
#define BAREPERF_ARCH_FRAME_REGISTER 11
#endif

/* The library is taken to be built by the same compiler as the code that it samples. */
#if defined(__clang__)
#define BAREPERF_ARCH_FRAME_RETURN 1
#define BAREPERF_ARCH_LEAF_RECORDS 0
#else
#define BAREPERF_ARCH_FRAME_RETURN 0
#define BAREPERF_ARCH_LEAF_RECORDS 1
#endif

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t cpsr;
    __asm__ volatile("mrs %0, cpsr\n\tcpsid i" : "=r"(cpsr) : : "memory");
    return cpsr;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    __asm__ volatile("msr cpsr_c, %0" : : "r"(saved) : "memory");
}

/* Eight instructions for each frame, where compilers take fourteen. */
#define BAREPERF_ARCH_FOLLOWS_FRAMES
static inline __attribute__((always_inline)) uintptr_t *
bareperf_follow_frames(uintptr_t *slot, uintptr_t *low, uintptr_t end, uintptr_t *out,
                       const uintptr_t *full)
{
    /* Load multiple needs its registers in rising order. */
    register uintptr_t next __asm__("r2") = *slot;
    register uintptr_t link __asm__("r3");

    __asm__("b 2f\n"
            "1:\tmov %[low], %[next]\n\t"
#if defined(__thumb__)
            "ldrd %[next], %[link], [%[low], #-4]\n\t"
#else
            "ldmda %[low], {%[next], %[link]}\n\t"
#endif
            "str %[link], [%[out]], #4\n\t"
            "bic %[next], %[next], #3\n\t"
#if BAREPERF_ARCH_FRAME_RETURN != 0
            "add %[next], %[next], #4\n"
#endif
            "2:\tcmp %[next], %[low]\n\t"
            "itt hi\n\t"
            "cmphi %[end], %[next]\n\t"
            "cmphi %[full], %[out]\n\t"
            "bhi 1b"
            : [next] "+&r"(next), [link] "=&r"(link), [low] "+&r"(*low), [out] "+&r"(out)
            : [end] "r"(end), [full] "r"(full)
            : "cc", "memory");
    *slot = next;
    return out;
}

#endif
