/* Stands before the processor's header, to time each stretch for which the library masks. */
#ifndef BENCH_MASKS_ARCH_H
#define BENCH_MASKS_ARCH_H

#pragma GCC system_header

#include "../meter.h"
#include "board.h"

#define SAMPLING_EXCEPTION (16 + BOARD_TIMER0_IRQ)

#define bareperf_arch_irq_save untimed_irq_save
#define bareperf_arch_irq_restore untimed_irq_restore
#include_next "bareperf_arch.h"
#undef bareperf_arch_irq_save
#undef bareperf_arch_irq_restore

static inline __attribute__((always_inline)) uintptr_t bareperf_arch_irq_save(void)
{
    uintptr_t saved = untimed_irq_save();

    if (saved == 0) {
        meter_masked_at = meter_now();
    }
    return saved;
}

static inline __attribute__((always_inline)) void bareperf_arch_irq_restore(uintptr_t saved)
{
    if (saved == 0) {
        uint32_t ticks = meter_now() - meter_masked_at;

        if (board_active_irq() != SAMPLING_EXCEPTION) {
            meter_note_mask(ticks);
        }
    }
    untimed_irq_restore(saved);
}

#endif
