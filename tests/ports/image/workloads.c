#include "workloads.h"

#include "bareperf.h"
#include "system.h"

#include <stdio.h>

#define TURNS_PER_TENTH 1500U
#define ALLOCATIONS 25U
#define MUTEX_WAITS 7U
#define RAISED_INTERRUPTS 9U

#define LEAF(name, tenths)                                                                         \
    static __attribute__((noinline)) void name(void)                                               \
    {                                                                                              \
        for (uint32_t i = 0; i < (tenths)*TURNS_PER_TENTH; i++) {                                  \
            __asm__ volatile("nop; nop" : "+r"(i));                                                \
        }                                                                                          \
    }
LEAF(sixty, 6)
LEAF(thirty, 3)
LEAF(ten, 1)

/* The comment in the assembly keeps the compiler from making the two into one. */
#define BUSY_TASK(name)                                                                            \
    static __attribute__((noinline)) void name##_round(void)                                       \
    {                                                                                              \
        sixty();                                                                                   \
        thirty();                                                                                  \
        ten();                                                                                     \
        __asm__ volatile("@ " #name);                                                              \
    }                                                                                              \
    static void name##_task(void)                                                                  \
    {                                                                                              \
        for (;;) {                                                                                 \
            name##_round();                                                                        \
        }                                                                                          \
    }
BUSY_TASK(filter)
BUSY_TASK(control)

void start_split(void)
{
    system_spawn("filter", filter_task);
    system_spawn("control", control_task);
}

static volatile enum {
    RESTING,
    ASKED,
    HOLDING
} holder_state;

static void holder_task(void)
{
    for (;;) {
        while (holder_state != ASKED) {
            system_sleep_ms(1);
        }
        system_lock();
        holder_state = HOLDING;
        system_sleep_ms(40);
        holder_state = RESTING;
        system_unlock();
    }
}

void start_holder(void)
{
    static bool started;

    if (!started) {
        started = true;
        system_spawn("holder", holder_task);
    }
}

void wait_for_mutex_once(void)
{
    for (holder_state = ASKED; holder_state != HOLDING;) {
        system_sleep_ms(1);
    }
    system_lock();
    system_unlock();
}

static void waiter_task(void)
{
    for (;;) {
        bareperf_span_begin("transfer");
        wait_for_mutex_once();
        bareperf_span_end("transfer");
        system_wait_in_vain();
    }
}

void start_waiter(void)
{
    start_holder();
    system_spawn("waiter", waiter_task);
}

void allocate_once(void)
{
    system_allocate(100);
}

static void print_count(const char *name, uint32_t event, uint32_t truth)
{
    uint64_t count = UINT32_MAX;

    (void)bareperf_count(event, BAREPERF_ALL_CPUS, &count);
    printf("events: %s counted %u of %u\n", name, (unsigned)count, (unsigned)truth);
}

void count_events(void)
{
    PerfConfigAttr attr = {.eventsCfg = {.type = PERF_EVENT_TYPE_SW,
                                         .events = {{PERF_COUNT_SW_TASK_SWITCH, 1},
                                                    {PERF_COUNT_SW_IRQ_RESPONSE, 1},
                                                    {PERF_COUNT_SW_MEM_ALLOC, 1},
                                                    {PERF_COUNT_SW_MUX_PEND, 1}},
                                         .eventsNr = 4}};

    start_holder();
    (void)LOS_PerfConfig(&attr);
    system_sleep_ms(20); /* so that no tick is due while the totals are taken */
    uint32_t switches = system_switches();
    uint32_t interrupts = system_interrupts();
    (void)bareperf_start(0);
    for (uint32_t i = 0; i < ALLOCATIONS; i++) {
        allocate_once();
        system_allocate(1U << 30);
        system_lock();
        system_unlock();
    }
    for (uint32_t i = 0; i < MUTEX_WAITS; i++) {
        wait_for_mutex_once();
        system_wait_in_vain();
    }
    for (uint32_t i = 0; i < RAISED_INTERRUPTS; i++) {
        system_interrupt();
    }
    (void)bareperf_stop();
    switches = system_switches() - switches;
    interrupts = system_interrupts() - interrupts;
    print_count("task-switch", 0, switches);
    print_count("irq-in", 1, interrupts);
    print_count("mem-alloc", 2, ALLOCATIONS);
    print_count("mux-pend", 3, MUTEX_WAITS);
}
