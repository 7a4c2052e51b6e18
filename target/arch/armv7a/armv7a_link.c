/* Tells a live link register from a stale one, by the calls that led to the return addresses. */
#include "core/walk.h"

#if BAREPERF_CLASSIC_FORMAT && BAREPERF_BACKTRACE

/* With no call to go by, a link register this near the pc is taken to be in the same function. */
#define LINK_SAME_FUNCTION_BYTES 256U

static bool link_read(uintptr_t address, const struct bareperf_bounds *bounds, uint32_t *halfword)
{
    if (!bareperf_is_code(bounds, address) ||
        (BAREPERF_MAPPINGS && !bareperf_port_is_readable(address))) {
        return false;
    }
    *halfword = *(const uint16_t *)address;
    return true;
}

/* The function that BL or BLX called just before this return address; 0 for any other call. */
static uintptr_t link_callee(uintptr_t link, const struct bareperf_bounds *bounds)
{
    uintptr_t after = link & ~(uintptr_t)1;
    uint32_t first = 0;
    uint32_t second = 0;

    if (!link_read(after - 4, bounds, &first) || !link_read(after - 2, bounds, &second)) {
        return 0;
    }
    if ((link & 1) == 0) {
        uint32_t call = second << 16 | first;
        bool exchanges = call >> 25 == 0x7D;
        if (!exchanges && (call >> 24 & 0xF) != 0xB) {
            return 0;
        }
        return after + 4 + (uintptr_t)((int32_t)(call << 8) >> 6) +
               (exchanges ? call >> 23 & 2 : 0);
    }
    if (first >> 11 != 0x1E || second >> 14 != 3) {
        return 0;
    }
    /* S:I1:I2:imm10:imm11:0, where I1 and I2 are stored as their likeness to S. */
    uint32_t sign = first >> 10 & 1;
    uint32_t offset = sign << 31 | (~(second >> 13 ^ sign) & 1) << 30 |
                      (~(second >> 11 ^ sign) & 1) << 29 | (first & 0x3FF) << 19 |
                      (second & 0x7FF) << 8;
    bool exchanges = (second & 0x1000) == 0;
    return (exchanges ? after & ~(uintptr_t)3 : after) + (uintptr_t)((int32_t)offset >> 7);
}

/* The pc is in whichever function starts nearest below it: the one that lr's call entered, or the
 * owner of the frame record. Tail calls and calls through registers leave only a good guess. */
bool bareperf_arch_link_is_live(const struct bareperf_regs *regs, uintptr_t next,
                                const struct bareperf_bounds *bounds)
{
    uintptr_t pc = regs->pc;
    uintptr_t link = regs->lr;
    uintptr_t callee = link_callee(link, bounds);
    uintptr_t owner = link_callee(next, bounds);

    if (callee > pc || (callee != 0 && callee < link && link <= pc + 1)) {
        return false;
    }
    if (owner > pc || (owner != 0 && link < owner)) {
        return true;
    }
    if (callee != 0 && owner != 0) {
        return callee > owner;
    }
    if (callee != 0 && pc - callee < LINK_SAME_FUNCTION_BYTES / 4) {
        return true;
    }
    return link - pc + LINK_SAME_FUNCTION_BYTES > 2 * LINK_SAME_FUNCTION_BYTES;
}

#endif
