/*
 * Tells a live link register from a stale one, by what the interrupted code does with it next. If
 * the code returns through it or pushes it, it is live. If the code first makes a call or reloads
 * the register, it is not. All paths from one place must agree, so the search follows just one: it
 * takes each branch that leads forward, which is the way out of a loop.
 */
#include "core/walk.h"

#if BAREPERF_CLASSIC_FORMAT && BAREPERF_BACKTRACE

/* What one sample may read. */
#define LINK_INSTRUCTIONS 64U
#define LINK_PAGES 3U
#define LINK_PAGE_BYTES 4096U

#if defined(__thumb__)
#define LINK_BUILT_AS_THUMB true
#else
#define LINK_BUILT_AS_THUMB false
#endif

enum link_finding {
    LINK_NOTHING,
    LINK_LIVE,
    LINK_UNPROVEN, /* stale, or the code goes where this cannot follow */
};

#define LINK_MATCHES(code, mask, value) (((code) & (mask)) == (value))
/* In a list of registers, and in the field at bits 12 to 15 that names a result. */
#define LINK_LISTS_LR_OR_PC(code) (((code)&0xC000U) != 0)
#define LINK_NAMES_LR_OR_PC(code) LINK_MATCHES(code, 0xE000U, 0xE000U)

/* Each decoder takes the instruction at *pc, and moves that to the next one to run. */

BAREPERF_INLINE enum link_finding link_decode_arm(uintptr_t *pc)
{
    uint32_t code = *(const uint32_t *)*pc;
    uint32_t group = code >> 25 & 7;

    *pc += 4;
    if (group == 5) { /* b, bl, blx */
        int32_t offset = 4 + ((int32_t)(code << 8) >> 6);
        if (code >> 28 == 0xF || (code >> 24 & 1) != 0) {
            return LINK_UNPROVEN;
        }
        *pc += code >> 28 == 0xE || offset > 0 ? (uintptr_t)offset : 0;
        return LINK_NOTHING;
    }
    if (group == 4) { /* ldm, stm, rfe */
        if (LINK_MATCHES(code, 0xFFFF4000U, 0xE92D4000U)) {
            return LINK_LIVE; /* push {..., lr} */
        }
        return code >> 28 == 0xF || LINK_LISTS_LR_OR_PC(code) ? LINK_UNPROVEN : LINK_NOTHING;
    }
    if (group > 5) { /* coprocessors, svc */
        return LINK_MATCHES(code, 0x0F000000U, 0x0F000000U) ? LINK_UNPROVEN : LINK_NOTHING;
    }
    if (!LINK_NAMES_LR_OR_PC(code)) {
        return LINK_MATCHES(code, 0xFFF000F0U, 0xE7F000F0U) ? LINK_UNPROVEN
                                                            : LINK_NOTHING; /* udf */
    }
    if (code << 4 == 0x12FFF1E0U || code << 4 == 0x1A0F00E0U) {
        return LINK_LIVE; /* bx lr; mov pc, lr */
    }
    bool is_hint = code >> 28 == 0xF || LINK_MATCHES(code, 0x0FFFFF00U, 0x0320F000U); /* or NEON */
    return is_hint ? LINK_NOTHING : LINK_UNPROVEN;
}

BAREPERF_INLINE enum link_finding link_decode_wide_thumb(uintptr_t *pc, uint32_t code)
{
    if (LINK_MATCHES(code, 0xF800D000U, 0xF0009000U)) {
        /* b.w has S:I1:I2:imm10:imm11:0, where I1 and I2 are stored as their likeness to S. */
        uint32_t sign = code >> 26 & 1;
        uint32_t offset = sign << 31 | (~(code >> 13 ^ sign) & 1) << 30 |
                          (~(code >> 11 ^ sign) & 1) << 29 | (code >> 16 & 0x3FF) << 19 |
                          (code & 0x7FF) << 8;
        *pc += (uintptr_t)((int32_t)offset >> 7);
        return LINK_NOTHING;
    }
    if (LINK_MATCHES(code, 0xFFFF4000U, 0xE92D4000U)) {
        return LINK_LIVE; /* push.w {..., lr} */
    }
    bool ends =
        LINK_MATCHES(code, 0xF800C000U, 0xF000C000U) || /* bl; blx */
        LINK_MATCHES(code, 0xFFF0F000U, 0xF7F0A000U) || /* udf.w */
        LINK_MATCHES(code, 0xFFFFFF00U, 0xF3DE8F00U) || /* subs pc, lr */
        LINK_MATCHES(code, 0xFF70E000U, 0xF850E000U) || /* ldr lr; ldr pc */
        (LINK_MATCHES(code, 0xFE500000U, 0xE8100000U) && LINK_LISTS_LR_OR_PC(code)) || /* ldm */
        LINK_MATCHES(code, 0xFE50E000U, 0xE850E000U) || /* ldrd lr, r; tbb; tbh */
        LINK_MATCHES(code, 0xFE500F00U, 0xE8500E00U);   /* ldrd r, lr */
    return ends ? LINK_UNPROVEN : LINK_NOTHING;
}

BAREPERF_INLINE enum link_finding link_decode_thumb(uintptr_t *pc, uintptr_t end)
{
    const uint16_t *halves = (const uint16_t *)*pc;
    uint32_t code = halves[0];

    if (code >= 0xE800U) {
        *pc += 4;
        return *pc <= end ? link_decode_wide_thumb(pc, code << 16 | halves[1]) : LINK_UNPROVEN;
    }
    *pc += 2;
    if (code >= 0xE000U) { /* b */
        *pc += (uintptr_t)(2 + ((int32_t)(code << 21) >> 20));
    } else if (code >= 0xD000U && code < 0xDE00U && (code & 0x80U) == 0) { /* b<cond>, forward */
        *pc += 2 + 2 * (code & 0x7FU);
    } else if (LINK_MATCHES(code, 0xF500U, 0xB100U)) { /* cbz; cbnz */
        *pc += 2 + (code >> 2 & 0x3EU) + (code >> 3 & 0x40U);
    }
    if (code == 0x4770U || code == 0x46F7U || code >> 8 == 0xB5) {
        return LINK_LIVE; /* bx lr; mov pc, lr; push {..., lr} */
    }
    bool ends = code >> 8 == 0xBD || code >> 8 == 0x47 || /* pop {..., pc}; bx; blx */
                code >> 9 == 0x6F ||                      /* udf; svc */
                LINK_MATCHES(code, 0xFD86U, 0x4486U);     /* mov or add to lr or pc */
    return ends ? LINK_UNPROVEN : LINK_NOTHING;
}

/* How many bytes from the start of this page on are code that can be read. */
static uintptr_t link_readable_bytes(uintptr_t page, uintptr_t pc,
                                     const struct bareperf_bounds *bounds)
{
    if (!bareperf_is_code(bounds, pc) || (BAREPERF_MAPPINGS && !bareperf_port_is_readable(pc))) {
        return 0;
    }
    return bounds->code_end - page < LINK_PAGE_BYTES ? bounds->code_end - page : LINK_PAGE_BYTES;
}

bool bareperf_arch_link_is_live(uintptr_t pc, const struct bareperf_bounds *bounds)
{
    bool is_thumb = LINK_BUILT_AS_THUMB || (pc & 3) != 0;
    enum link_finding found = LINK_NOTHING;
    uint32_t left = LINK_INSTRUCTIONS;

    pc &= ~(uintptr_t)1;
    for (uint32_t pages = 0; pages < LINK_PAGES && found == LINK_NOTHING; pages++) {
        uintptr_t page = pc & ~(uintptr_t)(LINK_PAGE_BYTES - 1);
        uintptr_t size = link_readable_bytes(page, pc, bounds);
        while (found == LINK_NOTHING && pc - page < size) {
            if (left-- == 0) {
                return false;
            }
            found = is_thumb ? link_decode_thumb(&pc, page + size) : link_decode_arm(&pc);
        }
    }
    return found == LINK_LIVE;
}

#endif
