/*
 * The machine-mode counters, by their numbers in mcountinhibit. mcycle and minstret only count, and
 * are never stopped or written, since kernels keep time by them. The others can also sample if the
 * core has the Sscofpmf extension.
 */
#include "core/arch.h"

#if BAREPERF_HW_PMU

/* The core's mhpmevent values in the order of enum PmuHwId, with 0 for an event that it lacks. No
 * standard gives them, and a wrong one would count nothing, so by default there are none. */
#ifndef BAREPERF_RISCV_EVENTS
#define BAREPERF_RISCV_EVENTS 0
#endif

#define RISCV_MSTATUS 0x300
#define RISCV_MTVEC 0x305
#define RISCV_MCOUNTINHIBIT 0x320
#define RISCV_MHPMEVENT(n) (0x320 + (n))
#define RISCV_MIP 0x344
#define RISCV_MHPMEVENTH(n) (0x720 + (n))
#define RISCV_MCOUNTER(n) (0xB00 + (n))
#define RISCV_MCOUNTERH(n) (0xB80 + (n))
#define RISCV_SCOUNTOVF 0xDA0
#define RISCV_OVERFLOW_INTERRUPT (1U << 13)
#define RISCV_OVERFLOW_FLAG ((uintptr_t)1 << (__riscv_xlen - 1))

#define RISCV_CYCLE 0U
#define RISCV_INSTRET 2U
#define RISCV_FIXED (1U << RISCV_CYCLE | 1U << RISCV_INSTRET)
#define RISCV_FIRST_PROGRAMMABLE 3U

/* A CSR's number is part of the instruction, so each counter costs code. Seven hold any run. */
#define RISCV_EACH_PROGRAMMABLE(action)                                                            \
    action(3) action(4) action(5) action(6) action(7) action(8) action(9)
#define RISCV_COUNTERS 10U

/* The named events have codes above any raw one, since two of them need no mhpmevent value. */
#define RISCV_NAMED_CODE(id) (0xFFFFFFF0U + (id))

static const uint32_t riscv_events[PERF_COUNT_HW_MAX] = {BAREPERF_RISCV_EVENTS};

/* One core's counters that are armed but not yet started, and the values that they will get. */
struct riscv_armed {
    uint32_t counters;
    uint32_t values[RISCV_COUNTERS - RISCV_FIRST_PROGRAMMABLE];
};

static struct {
    bool probed, can_inhibit, can_interrupt;
    uint32_t counters;
    struct riscv_armed armed[BAREPERF_CPUS];
} riscv_pmu;

static struct riscv_armed *riscv_armed(void)
{
    return &riscv_pmu.armed[BAREPERF_CPUS > 1 ? bareperf_port_cpu() : 0];
}

static void riscv_write_counter(uint32_t counter, uint32_t low, uint32_t high)
{
    switch (counter) {
#if __riscv_xlen == 32
#define RISCV_WRITE_COUNTER(n)                                                                     \
    case n:                                                                                        \
        RISCV_WRITE(RISCV_MCOUNTER(n), 0); /* so that it cannot carry meanwhile */                 \
        RISCV_WRITE(RISCV_MCOUNTERH(n), high);                                                     \
        RISCV_WRITE(RISCV_MCOUNTER(n), low);                                                       \
        break;
#else
#define RISCV_WRITE_COUNTER(n)                                                                     \
    case n:                                                                                        \
        RISCV_WRITE(RISCV_MCOUNTER(n), (uint64_t)high << 32 | low);                                \
        break;
#endif
        RISCV_EACH_PROGRAMMABLE(RISCV_WRITE_COUNTER)
    default:
        break;
    }
}

static void riscv_write_event(uint32_t counter, uint32_t event)
{
    switch (counter) {
#define RISCV_WRITE_EVENT(n)                                                                       \
    case n:                                                                                        \
        if (__riscv_xlen == 32 && riscv_pmu.can_interrupt) {                                       \
            RISCV_WRITE(RISCV_MHPMEVENTH(n), 0);                                                   \
        }                                                                                          \
        RISCV_WRITE(RISCV_MHPMEVENT(n), event);                                                    \
        break;
        RISCV_EACH_PROGRAMMABLE(RISCV_WRITE_EVENT)
    default:
        break;
    }
}

/* While the flag is set, a counter raises no further interrupt. */
static void riscv_clear_overflow(uint32_t counter)
{
    switch (counter) {
#define RISCV_CLEAR_OVERFLOW(n)                                                                    \
    case n:                                                                                        \
        RISCV_CLEAR(__riscv_xlen == 32 ? RISCV_MHPMEVENTH(n) : RISCV_MHPMEVENT(n),                 \
                    RISCV_OVERFLOW_FLAG);                                                          \
        break;
        RISCV_EACH_PROGRAMMABLE(RISCV_CLEAR_OVERFLOW)
    default:
        break;
    }
}

uint32_t bareperf_arch_pmu_read(uint32_t counter)
{
    const struct riscv_armed *armed = riscv_armed();
    uintptr_t value = 0;

    if ((armed->counters >> counter) & 1U) {
        return armed->values[counter - RISCV_FIRST_PROGRAMMABLE];
    }
    switch (counter) {
#define RISCV_READ_COUNTER(n)                                                                      \
    case n:                                                                                        \
        RISCV_READ(RISCV_MCOUNTER(n), value);                                                      \
        break;
        RISCV_READ_COUNTER(0)
        RISCV_READ_COUNTER(2)
        RISCV_EACH_PROGRAMMABLE(RISCV_READ_COUNTER)
    default:
        break;
    }
    return (uint32_t)value;
}

/* Any of these registers may trap or be wired to zero. */
static void riscv_probe_registers(void)
{
    const uintptr_t unread = 2; /* bit 1 is zero in both registers */
    uintptr_t inhibited = unread, overflowed = unread;

    RISCV_READ(RISCV_MCOUNTINHIBIT, inhibited);
    RISCV_READ(RISCV_SCOUNTOVF, overflowed);
    riscv_pmu.can_inhibit = inhibited != unread;
    riscv_pmu.can_interrupt = overflowed != unread;

    RISCV_CLEAR(RISCV_MCOUNTINHIBIT, RISCV_FIXED);
    for (uint32_t counter = RISCV_CYCLE; counter <= RISCV_INSTRET; counter += RISCV_INSTRET) {
        uint32_t before = bareperf_arch_pmu_read(counter);
        if (bareperf_arch_pmu_read(counter) != before) {
            riscv_pmu.counters |= 1U << counter;
        }
    }
    for (uint32_t counter = RISCV_FIRST_PROGRAMMABLE; counter < RISCV_COUNTERS; counter++) {
        riscv_write_event(counter, 0);
        riscv_write_counter(counter, UINT32_MAX, 0);
        if (bareperf_arch_pmu_read(counter) == UINT32_MAX) {
            riscv_pmu.counters |= 1U << counter;
        }
    }
}

static void riscv_probe(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    uintptr_t status = 0, vector = 0, installed = 0;

    RISCV_READ(RISCV_MSTATUS, status);
    RISCV_READ(RISCV_MTVEC, vector);
    RISCV_WRITE(RISCV_MTVEC, (uintptr_t)bareperf_riscv_skip_trap);
    RISCV_READ(RISCV_MTVEC, installed);
    if ((installed & ~(uintptr_t)3) == (uintptr_t)bareperf_riscv_skip_trap) {
        riscv_probe_registers();
    } else {
        riscv_pmu.counters = RISCV_FIXED; /* all that is safe without a trap handler */
    }
    RISCV_WRITE(RISCV_MTVEC, vector);
    RISCV_WRITE(RISCV_MSTATUS, status);
    riscv_pmu.probed = true;
    bareperf_arch_irq_restore(saved);
}

static uint32_t riscv_event_of(uint32_t code)
{
    uint32_t id = code - RISCV_NAMED_CODE(0);
    return id < PERF_COUNT_HW_MAX ? riscv_events[id] : code;
}

uint32_t bareperf_arch_pmu_code(uint32_t id)
{
    return RISCV_NAMED_CODE(id);
}

uint32_t bareperf_arch_pmu_pick(uint32_t code, uint32_t needs, uint32_t taken)
{
    bool cycles = code == RISCV_NAMED_CODE(PERF_COUNT_HW_CPU_CYCLES);
    uint32_t able = 0;

    if (!riscv_pmu.probed) {
        riscv_probe();
    }
    if (cycles && (needs & BAREPERF_PMU_DIVIDED)) {
        return BAREPERF_PMU_NONE;
    }
    if (!(needs & BAREPERF_PMU_SAMPLES)) {
        able |= cycles ? 1U << RISCV_CYCLE : 0;
        able |= code == RISCV_NAMED_CODE(PERF_COUNT_HW_INSTRUCTIONS) ? 1U << RISCV_INSTRET : 0;
    }
    if (riscv_event_of(code) != 0 && (riscv_pmu.can_interrupt || !(needs & BAREPERF_PMU_SAMPLES))) {
        able |= ~RISCV_FIXED;
    }
    able &= riscv_pmu.counters & ~taken;
    for (uint32_t counter = 0; counter < RISCV_COUNTERS; counter++) {
        if ((able >> counter) & 1U) {
            return counter;
        }
    }
    return BAREPERF_PMU_NONE;
}

void bareperf_arch_pmu_program(uint32_t counter, uint32_t code, uint32_t needs)
{
    (void)needs;
    if (riscv_pmu.can_inhibit) {
        RISCV_CLEAR(RISCV_MCOUNTINHIBIT, (1U << counter) & RISCV_FIXED);
        RISCV_SET(RISCV_MCOUNTINHIBIT, (1U << counter) & ~RISCV_FIXED);
    }
    /* QEMU goes on counting the old event until it sees a zero. */
    riscv_write_event(counter, 0);
    riscv_write_event(counter, riscv_event_of(code));
}

uint32_t bareperf_arch_pmu_arm(uint32_t counter, uint32_t events)
{
    if (counter < RISCV_FIRST_PROGRAMMABLE) {
        return bareperf_arch_pmu_read(counter);
    }
    struct riscv_armed *armed = riscv_armed();
    armed->counters |= 1U << counter;
    armed->values[counter - RISCV_FIRST_PROGRAMMABLE] = 0 - events;
    return 0 - events;
}

/* Counters get their values only now, since they do not stand still everywhere: some cores have no
 * mcountinhibit, and QEMU 7.2 disregards it. */
void bareperf_arch_pmu_start(uint32_t counters)
{
    struct riscv_armed *armed = riscv_armed();

    armed->counters &= ~counters;
    for (uint32_t counter = RISCV_FIRST_PROGRAMMABLE; counters >> counter != 0; counter++) {
        if ((counters >> counter) & 1U) {
            riscv_write_counter(counter, armed->values[counter - RISCV_FIRST_PROGRAMMABLE],
                                UINT32_MAX);
        }
    }
    if (riscv_pmu.can_inhibit) {
        RISCV_CLEAR(RISCV_MCOUNTINHIBIT, counters);
    }
}

void bareperf_arch_pmu_stop(uint32_t counters)
{
    if (riscv_pmu.can_inhibit) {
        RISCV_SET(RISCV_MCOUNTINHIBIT, counters & ~RISCV_FIXED);
    }
    if (riscv_pmu.can_interrupt) {
        for (uint32_t counter = RISCV_FIRST_PROGRAMMABLE; counters >> counter != 0; counter++) {
            if ((counters >> counter) & 1U) {
                riscv_clear_overflow(counter);
            }
        }
        RISCV_CLEAR(RISCV_MIP, RISCV_OVERFLOW_INTERRUPT);
    }
}

#endif
