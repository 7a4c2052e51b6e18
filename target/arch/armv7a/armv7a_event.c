/* The entry of software events, which notes the caller's registers before a prologue moves them. */
#include "core/arch.h"

#if BAREPERF_SW_PMU

#if defined(__thumb__)
#define ARMV7A_FRAME_POINTER "r7"
#else
#define ARMV7A_FRAME_POINTER "r11"
#endif

__attribute__((naked)) void bareperf_arch_event(__attribute__((unused)) uint32_t armed,
                                                __attribute__((unused)) uintptr_t value)
{
    __asm__("mov r2, sp\n\t"
            "mov r3, " ARMV7A_FRAME_POINTER "\n\t"
            "b bareperf_software_event");
}

#endif
