/*
 * Memory that interrupts or other cores also use. One core needs only the compiler kept in order,
 * and may have no atomic instructions at all.
 */
#ifndef BAREPERF_CORE_SHARED_H
#define BAREPERF_CORE_SHARED_H

#include "core/arch.h"

#define BAREPERF_SMP (BAREPERF_CPUS > 1)

#define BAREPERF_INLINE static inline __attribute__((always_inline))

#define BAREPERF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define BAREPERF_WORD ((uintptr_t)sizeof(uintptr_t))

/* Whole, but in no order with other accesses. */
#define BAREPERF_PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define BAREPERF_POKE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)

/* Keeps accesses in order as an interrupt or a debugger on this core sees them. */
#define BAREPERF_IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

BAREPERF_INLINE uint32_t bareperf_acquire(const uint32_t *word)
{
    uint32_t value = __atomic_load_n(word, BAREPERF_SMP ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED);
    BAREPERF_IN_ORDER();
    return value;
}

BAREPERF_INLINE void bareperf_release(uint32_t *word, uint32_t value)
{
    BAREPERF_IN_ORDER();
    __atomic_store_n(word, value, BAREPERF_SMP ? __ATOMIC_RELEASE : __ATOMIC_RELAXED);
}

/*
 * Compare and swap, with both orders. It fails for a caller that cannot mask interrupts, which
 * keeps such tasks from configuring, starting, stopping and reading.
 */
bool bareperf_swap_if(uint32_t *word, uint32_t expected, uint32_t desired);

#endif
