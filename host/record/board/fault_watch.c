#include "record/board/fault_watch.h"

#include "record/clock.h"

#include <endian.h>

#define ICSR_ADDRESS 0xE000ED04U
#define ICSR_ACTIVE_EXCEPTION 0x1FFU
#define CCR_DATA_CACHE 0x10000U

enum {
    /* A handler that mends its fault and returns is gone long before. */
    STAY_MS = 200,
    LEAST_LOOKS = 3,
};

struct error *fault_watch_see(struct fault_watch *watch, uint32_t exception)
{
    static const char *const faults[] = {
        [3] = "HardFault",  [4] = "MemManage",   [5] = "BusFault",
        [6] = "UsageFault", [7] = "SecureFault",
    };
    uint64_t now_ms = record_clock_ms();
    if (exception != watch->exception)
        *watch = (struct fault_watch){.exception = exception, .since_ms = now_ms};
    if (exception >= COUNT_OF(faults) || !faults[exception] || ++watch->looks < LEAST_LOOKS ||
        now_ms - watch->since_ms < STAY_MS)
        return NULL;
    return error_new("the target has faulted, and stays in its %s handler", faults[exception]);
}

struct error *core_status_read(struct target_memory *memory, struct core_status *status)
{
    struct {
        uint32_t icsr, vtor, aircr, scr, ccr;
    } block;
    bool is_read;
    *status = (struct core_status){0};
    TRY(memory->read(memory, ICSR_ADDRESS, &block, sizeof block, &is_read));
    if (is_read)
        *status = (struct core_status){true, le32toh(block.icsr) & ICSR_ACTIVE_EXCEPTION,
                                       le32toh(block.ccr) & CCR_DATA_CACHE};
    return NULL;
}

struct error *core_check_reset(struct target_memory *memory)
{
    uint32_t status;
    bool is_read;
    TRY(memory->read(memory, DHCSR_ADDRESS, &status, sizeof status, &is_read));
    if (!is_read || (le32toh(status) & (DHCSR_RESET | DHCSR_HALTED)) != DHCSR_RESET)
        return NULL;
    return error_new("the core is held in reset; release the reset line");
}
