/* What a Cortex-M pushes when it takes an exception, and the EXC_RETURN value that describes it. */
#ifndef BAREPERF_CORTEX_M_FRAME_H
#define BAREPERF_CORTEX_M_FRAME_H

#include <stdbool.h>
#include <stdint.h>

/* ARMv6-M and ARMv7-M always set the three bits that ARMv8-M added. */
#define CORTEX_M_RETURN_SECURE_HANDLER 0x01U
#define CORTEX_M_RETURN_PROCESS_STACK 0x04U
#define CORTEX_M_RETURN_THREAD 0x08U
#define CORTEX_M_RETURN_NO_FPU 0x10U
#define CORTEX_M_RETURN_NO_CALLEE_SAVED 0x20U
#define CORTEX_M_RETURN_SECURE_STACK 0x40U

#define CORTEX_M_XPSR_EXCEPTION 0x1FFU
#define CORTEX_M_XPSR_PADDED 0x200U

/* Exceptions' numbers. */
#define CORTEX_M_FIRST_FAULT 3U
#define CORTEX_M_LAST_FAULT 7U
#define CORTEX_M_SVCALL 11U

static inline bool cortex_m_is_svc(uint32_t instruction)
{
    return instruction >> 8 == 0xDFU;
}

/* With a register. */
static inline bool cortex_m_is_blx(uint32_t instruction)
{
    return (instruction & 0xFF87U) == 0x4780U;
}

struct cortex_m_frame {
    uint32_t r0, r1, r2, r3, r12, lr, pc, xpsr;
};

/* As narrow a test as the architecture allows, since small negative numbers look much the same. */
static inline bool cortex_m_is_exc_return(uint32_t word)
{
#if __ARM_ARCH >= 8
    uint32_t fixed_bits = 0xFFFFFF82U, fixed_values = 0xFFFFFF80U;
#else
    uint32_t fixed_bits = 0xFFFFFFE3U, fixed_values = 0xFFFFFFE1U;
#endif
    return (word & fixed_bits) == fixed_values &&
           ((word & CORTEX_M_RETURN_THREAD) || !(word & CORTEX_M_RETURN_PROCESS_STACK));
}

/* The Thumb bit is set, and the two reserved bits below it are clear. */
static inline bool cortex_m_is_stacked_xpsr(uint32_t word)
{
    return (word & 0x01C00000U) == 0x01000000U;
}

#endif
