/* The entry of software events, which notes the caller's registers before a prologue moves them. */
#include "core/arch.h"

#if BAREPERF_SW_PMU

__attribute__((naked)) void bareperf_arch_event(__attribute__((unused)) uint32_t armed,
                                                __attribute__((unused)) uintptr_t value)
{
#if __ARM_ARCH_ISA_THUMB >= 2
    __asm__("mov r2, sp\n\t"
            "mov r3, r7\n\t"
            "b bareperf_software_event");
#else
    /* A plain branch reaches only 2 KB here. */
    __asm__("ldr r2, =bareperf_software_event\n\t"
            "mov r12, r2\n\t"
            "mov r2, sp\n\t"
            "mov r3, r7\n\t"
            "bx r12\n\t"
            ".ltorg");
#endif
}

#endif
