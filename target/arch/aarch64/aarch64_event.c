/* The entry of software events, which notes the caller's registers before a prologue moves them. */
#include "core/arch.h"

#ifdef __ARM_NEON
#error "Compile the library with -mgeneral-regs-only: interrupts do not save the SIMD registers"
#endif

#if BAREPERF_SW_PMU

/* GCC has no naked functions for AArch64. */
__asm__(".pushsection .text.bareperf_arch_event, \"ax\", %progbits\n"
        ".balign 4\n"
        ".global bareperf_arch_event\n"
        ".type bareperf_arch_event, %function\n"
        "bareperf_arch_event:\n\t"
        ".cfi_startproc\n\t"
        "mov x2, sp\n\t"
        "mov x3, x29\n\t"
        "b bareperf_software_event\n\t"
        ".cfi_endproc\n"
        ".size bareperf_arch_event, . - bareperf_arch_event\n"
        ".popsection");

#endif
