#include "read/board_names.h"

#include "bareperf_memory.h"
#include "bareperf_stream.h"

enum {
    FIRST_USER_EVENT = 8,
    USER_EVENT_COUNT = 8,
    FIRST_CORTEX_M_IRQ = 16,
};

static const char *const hardware_names[] = {
    [PERF_COUNT_HW_CPU_CYCLES] = "cycles",
    [PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
    [PERF_COUNT_HW_DCACHE_REFERENCES] = "dcache",
    [PERF_COUNT_HW_DCACHE_MISSES] = "dcache-misses",
    [PERF_COUNT_HW_ICACHE_REFERENCES] = "icache",
    [PERF_COUNT_HW_ICACHE_MISSES] = "icache-misses",
    [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches",
    [PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
};

static const char *const software_names[] = {
    [PERF_COUNT_SW_TASK_SWITCH] = "task-switch",
    [PERF_COUNT_SW_IRQ_RESPONSE] = "irq-in",
    [PERF_COUNT_SW_MEM_ALLOC] = "mem-alloc",
    [PERF_COUNT_SW_MUX_PEND] = "mux-pend",
    [BAREPERF_HEAP_EVENT] = "heap",
};

const char *board_event_name(struct names *names, uint32_t type, uint32_t id)
{
    if (type == PERF_EVENT_TYPE_HW && id < COUNT_OF(hardware_names))
        return names_add(names, hardware_names[id]);
    if (type == PERF_EVENT_TYPE_TIMED && id == PERF_COUNT_CPU_CLOCK)
        return names_add(names, "clock");
    if (type == PERF_EVENT_TYPE_SW && id < COUNT_OF(software_names) && software_names[id])
        return names_add(names, software_names[id]);
    if (type == PERF_EVENT_TYPE_SW && id - FIRST_USER_EVENT < USER_EVENT_COUNT)
        return names_format(names, "user%u", id - FIRST_USER_EVENT);
    if (type == PERF_EVENT_TYPE_RAW)
        return names_format(names, "r%x", id);
    return names_format(names, "type%u-event%u", type, id);
}

struct event board_event(uint32_t type, uint32_t id)
{
    if (type == PERF_EVENT_TYPE_TIMED)
        return (struct event){.kind = EVENT_CLOCK, .unit = UNIT_MICROSECONDS};
    if (type == PERF_EVENT_TYPE_HW && id == PERF_COUNT_HW_CPU_CYCLES)
        return (struct event){.kind = EVENT_CYCLES};
    if (type == PERF_EVENT_TYPE_SW && id == PERF_COUNT_SW_MEM_ALLOC)
        return (struct event){.value_unit = UNIT_BYTES};
    /* In a file, its samples become the ledger's events. */
    if (type == PERF_EVENT_TYPE_SW && id == BAREPERF_HEAP_EVENT)
        return (struct event){.value_unit = UNIT_BYTES, .is_auxiliary = true};
    return (struct event){.kind = EVENT_OCCURRENCE};
}

const char *board_task_name(struct names *names, uint32_t tid)
{
    return tid > UINT16_MAX ? names_format(names, "task-%#x", tid)
                            : names_format(names, "task-%u", tid);
}

const char *board_interrupt_name(struct names *names, enum arch arch, uint32_t number)
{
    static const char *const exceptions[FIRST_CORTEX_M_IRQ] = {
        [2] = "NMI",         [3] = "HardFault", [4] = "MemManage",     [5] = "BusFault",
        [6] = "UsageFault",  [11] = "SVCall",   [12] = "DebugMonitor", [14] = "PendSV",
        [7] = "SecureFault", [15] = "SysTick",
    };
    if (number >= BAREPERF_FIRST_UNNUMBERED_IRQ)
        return names_add(names, "irq/unnumbered");
    if (arch != ARCH_CORTEX_M)
        return names_format(names, "irq/%u", number);
    if (number >= FIRST_CORTEX_M_IRQ)
        return names_format(names, "irq/%u", number - FIRST_CORTEX_M_IRQ);
    return exceptions[number] ? names_format(names, "irq/%s", exceptions[number])
                              : names_format(names, "irq/exception-%u", number);
}
