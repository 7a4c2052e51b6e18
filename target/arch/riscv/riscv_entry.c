/* The two routines that C cannot express. */
#include "core/arch.h"

#if BAREPERF_SW_PMU
/* The entry of software events, which notes the caller's registers before a prologue moves them. */
__attribute__((naked)) void bareperf_arch_event(__attribute__((unused)) uint32_t armed,
                                                __attribute__((unused)) uintptr_t value)
{
    __asm__("mv a2, sp\n\t"
            "mv a3, s0\n\t"
            "tail bareperf_software_event");
}
#endif

#if BAREPERF_HW_PMU
#if __riscv_xlen == 32
#define RISCV_STORE "sw"
#define RISCV_LOAD "lw"
#else
#define RISCV_STORE "sd"
#define RISCV_LOAD "ld"
#endif

/* The alignment suits mtvec in CLIC mode too. */
__attribute__((naked, aligned(64))) void bareperf_riscv_skip_trap(void)
{
    __asm__("addi sp, sp, -16\n\t" RISCV_STORE " t0, 0(sp)\n\t"
            "csrr t0, mepc\n\t"
            "addi t0, t0, 4\n\t"
            "csrw mepc, t0\n\t" RISCV_LOAD " t0, 0(sp)\n\t"
            "addi sp, sp, 16\n\t"
            "mret");
}
#endif
