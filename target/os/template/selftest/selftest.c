#include "bareperf_selftest.h"

#if !BAREPERF_ACCOUNTS || !BAREPERF_COUNTING
#error "The self-test needs the options ACCOUNTS and COUNTING"
#endif

#define SELFTEST_SLEEP_MS 100U
#define SELFTEST_PERIOD_US 1000U
#define SELFTEST_PERIOD_CYCLES 50000U
#define SELFTEST_SPIN_MS 50U
#define SELFTEST_SPIN_TURNS 20000U
#define SELFTEST_SPIN_CODE_BYTES 128U
#define SELFTEST_SPIN_STACK_BYTES 32U /* under the size of any exception frame */
#define SELFTEST_NO_STACK 16U /* all of RAM may count as the handlers' stack, but not this */

static const struct bareperf_selftest *selftest_kernel;
static unsigned selftest_faults;

/* What selftest_spin() knows of itself, and how the interrupts' registers compared. */
static volatile struct selftest_evidence {
    uintptr_t local; /* 0 outside its loop */
    uintptr_t caller;
    uint32_t seen, right_pc, right_sp, right_lr, right_irq;
} selftest_evidence;

static bool selftest_expect(bool holds, const char *fault)
{
    if (!holds) {
        selftest_faults++;
        selftest_kernel->print("selftest: FAULT: ");
        selftest_kernel->print(fault);
        selftest_kernel->print("\n");
    }
    return holds;
}

static bool selftest_is_near(uint64_t value, uint64_t expected)
{
    return value >= expected * 3 / 4 && value <= expected * 5 / 4;
}

static uint64_t selftest_ticks_since(uint64_t start)
{
    return (bareperf_port_time() - start) & (UINT64_MAX >> (64 - BAREPERF_CLOCK_BITS));
}

static __attribute__((noinline)) void selftest_spin(void)
{
    volatile uint32_t turns = SELFTEST_SPIN_TURNS;

    selftest_evidence.caller = (uintptr_t)__builtin_return_address(0);
    selftest_evidence.local = (uintptr_t)&turns;
    while (turns != 0) {
        turns = turns - 1;
    }
    selftest_evidence.local = 0;
}

static void selftest_keep_busy(void)
{
    uint64_t wanted = (uint64_t)bareperf_port_time_hz() * SELFTEST_SPIN_MS / 1000;

    /* In steps, since a narrow clock may wrap in that time. */
    for (uint64_t passed = 0, last = bareperf_port_time(); passed < wanted;) {
        selftest_spin();
        uint64_t step = selftest_ticks_since(last);
        passed += step;
        last += step;
    }
}

static void selftest_sleep(void)
{
    selftest_kernel->sleep_ms(SELFTEST_SLEEP_MS);
}

void bareperf_selftest_regs(const struct bareperf_regs *regs)
{
    uintptr_t local = selftest_evidence.local;
    uintptr_t spin = (uintptr_t)selftest_spin & ~(uintptr_t)1;

    if (local != 0) {
        selftest_evidence.seen++;
        selftest_evidence.right_pc += regs->pc - spin < SELFTEST_SPIN_CODE_BYTES &&
                                      (regs->pc | 1) != (selftest_evidence.caller | 1);
        selftest_evidence.right_sp += local - regs->sp < SELFTEST_SPIN_STACK_BYTES;
        selftest_evidence.right_lr += (regs->lr | 1) == (selftest_evidence.caller | 1);
        selftest_evidence.right_irq += regs->irq == BAREPERF_IN_TASK;
    }
}

/* Other interrupts and other cores get some of the samples, hence the margin. */
static void selftest_check_regs(void)
{
    uint32_t most = selftest_evidence.seen / BAREPERF_CPUS * 3 / 4;

    if (!selftest_expect(selftest_evidence.seen != 0,
                         "the registers are unchecked: call bareperf_selftest_regs() from the "
                         "sampling interrupt's handler")) {
        return;
    }
    selftest_expect(selftest_evidence.right_pc > most,
                    "regs.pc is not the interrupted instruction; is it the link register?");
    selftest_expect(selftest_evidence.right_sp > most,
                    "regs.sp is not the interrupted code's; add the size of the exception frame");
    selftest_expect(selftest_evidence.right_lr > most,
                    "regs.lr is not the interrupted code's link register");
    selftest_expect(selftest_evidence.right_irq > most,
                    "regs.irq must describe the interrupted code, not the sampling interrupt");
}

/* Measures one event around the action. False if the library refuses the event. */
static bool selftest_measure(uint32_t type, uint32_t id, uint32_t period, void (*action)(void),
                             uint64_t *result)
{
    bool sampling = type != PERF_EVENT_TYPE_SW;
    PerfConfigAttr attr = {.eventsCfg = {.type = type, .events = {{id, period}}, .eventsNr = 1},
                           .sampleType = PERF_RECORD_IP,
                           .needSample = sampling};
    struct bareperf_losses before;
    struct bareperf_losses after;
    char discarded[32];

    while (LOS_PerfDataRead(discarded, sizeof discarded) != 0) {
    }
    selftest_evidence = (struct selftest_evidence){0};
    bareperf_losses(&before);
    if (LOS_PerfConfig(&attr) != LOS_OK || bareperf_start(0) != LOS_OK) {
        return false;
    }
    action();
    (void)bareperf_stop();
    bareperf_losses(&after);
    *result = after.produced - before.produced;
    return sampling || bareperf_count(0, BAREPERF_ALL_CPUS, result) == LOS_OK;
}

static bool selftest_check_clock(void)
{
    uint64_t start = bareperf_port_time();
    uint64_t expected = (uint64_t)bareperf_port_time_hz() * SELFTEST_SLEEP_MS / 1000;

    if (!selftest_expect(expected != 0, "bareperf_port_time_hz() is 0, or under 10")) {
        return false;
    }
    /* Bounded by turns and not by time, since the clock may be dead. */
    for (uint32_t i = 0; i < 1000 && bareperf_port_time() == start; i++) {
        selftest_spin();
    }
    if (!selftest_expect(bareperf_port_time() != start,
                         "bareperf_port_time() stands still; is its counter enabled?")) {
        return false;
    }
    if (expected * 2 > UINT64_MAX >> (64 - BAREPERF_CLOCK_BITS)) {
        selftest_kernel->print("selftest: note: the clock wraps too soon to check its rate\n");
        return true;
    }
    selftest_kernel->sleep_ms(1); /* to the start of a tick */
    start = bareperf_port_time();
    selftest_sleep();
    return selftest_expect(selftest_is_near(selftest_ticks_since(start), expected),
                           "the clock disagrees with the kernel's tick: bareperf_port_time_hz() is "
                           "wrong, or the clock counts down or stops in sleep");
}

static void selftest_check_task(void)
{
#if BAREPERF_TASKS
    bool idle = false;
    const char *name = bareperf_port_task_name(bareperf_port_task(), &idle);

    selftest_expect(name != NULL && name[0] != '\0',
                    "bareperf_port_task_name() has no name for the running task");
    selftest_expect(!idle, "bareperf_port_task_name() takes a busy task for the idle one");
#endif
#if BAREPERF_SW_PMU
    selftest_expect(bareperf_port_irq() == BAREPERF_IN_TASK,
                    "bareperf_port_irq() must give BAREPERF_IN_TASK in a task");
#endif
    if (BAREPERF_TABLE_SIZE == 0 && bareperf_port_build_note() == NULL) {
        selftest_kernel->print("selftest: note: no build id, so a wrong ELF file goes unnoticed\n");
    }
}

static void selftest_check_bounds(void)
{
#if BAREPERF_BACKTRACE
    struct bareperf_bounds bounds;
    uintptr_t code = (uintptr_t)selftest_spin;

    bareperf_port_bounds((uintptr_t)&bounds, &bounds);
    selftest_expect(bounds.stack_end >= (uintptr_t)(&bounds + 1),
                    "bareperf_port_bounds() does not know the running task's stack, or gives its "
                    "lowest address for stack_end");
#if BAREPERF_TABLE_SIZE > 0
    bareperf_table_bounds(0, &bounds);
#define SELFTEST_NO_CODE "the unwind table is empty: run 'bareperf embed' on the ELF file"
#else
#define SELFTEST_NO_CODE "bareperf_port_bounds() leaves code outside code_start to code_end"
#endif
    selftest_expect(code >= bounds.code_start && code < bounds.code_end, SELFTEST_NO_CODE);
    bareperf_port_bounds(SELFTEST_NO_STACK, &bounds);
    selftest_expect(bounds.stack_end == 0,
                    "bareperf_port_bounds() must give stack_end 0 for an address in no stack");
#endif
}

#if BAREPERF_CPUS > 1
static volatile bool selftest_visited[BAREPERF_CPUS];

static void selftest_visit(void)
{
    uint32_t cpu = bareperf_port_cpu();

    if (cpu < BAREPERF_CPUS) {
        selftest_visited[cpu] = true;
    }
}
#endif

static void selftest_check_cores(void)
{
#if BAREPERF_CPUS > 1
    bool all = true;

    bareperf_port_on_each_cpu(selftest_visit);
    for (uint32_t cpu = 0; cpu < BAREPERF_CPUS; cpu++) {
        all = all && selftest_visited[cpu];
    }
    selftest_expect(all, "bareperf_port_on_each_cpu() returns before every core has acted, or "
                         "bareperf_port_cpu() does not number them from 0");
#endif
}

static void selftest_check_timer(void)
{
    const uint32_t per_ms = BAREPERF_CPUS * 1000 / SELFTEST_PERIOD_US;
    uint64_t samples = 0;

    if (!selftest_measure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, SELFTEST_PERIOD_US,
                          selftest_keep_busy, &samples)) {
        selftest_expect(!BAREPERF_TIMED_PMU, "the timer is refused; is its rate 0?");
        return;
    }
    if (!selftest_expect(samples != 0, "the timer's interrupt never reaches "
                                       "bareperf_timer_interrupt(); is it enabled?")) {
        return;
    }
    selftest_check_regs();
    if (selftest_expect(selftest_is_near(samples, SELFTEST_SPIN_MS * per_ms),
                        "the timer has the wrong rate: check bareperf_port_timer_hz(), and that "
                        "each start gives one interrupt") &&
        selftest_measure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, SELFTEST_PERIOD_US,
                         selftest_sleep, &samples)) {
        selftest_expect(
            selftest_is_near(samples, SELFTEST_SLEEP_MS * per_ms),
            "the timer stops while the processor sleeps, so idle time would be missing");
    }
}

static void selftest_check_pmu(void)
{
    uint64_t samples = 0;

    if (selftest_measure(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, SELFTEST_PERIOD_CYCLES,
                         selftest_keep_busy, &samples) &&
        selftest_expect(samples != 0, "the PMU's interrupt never reaches bareperf_pmu_interrupt(); "
                                      "check its number, and that each core enables it")) {
        selftest_check_regs();
    }
}

static void selftest_check_hook(uint32_t id, void (*action)(void), uint64_t least, uint64_t most,
                                const char *fault)
{
    uint64_t count = 0;

    if (action != NULL && selftest_measure(PERF_EVENT_TYPE_SW, id, 1, action, &count)) {
        selftest_expect(count >= least && count <= most, fault);
    }
}

unsigned bareperf_selftest(const struct bareperf_selftest *kernel)
{
    selftest_kernel = kernel;
    selftest_faults = 0;
    if (selftest_expect(bareperf_status() == PERF_STOPPED || LOS_PerfInit(NULL, 0) == LOS_OK,
                        "LOS_PerfInit() fails: a measurement is running, there is no buffer, or "
                        "bareperf_port_init() gave an error")) {
        selftest_check_task();
        selftest_check_bounds();
        selftest_check_cores();
        if (selftest_check_clock()) {
            selftest_check_timer();
            selftest_check_pmu();
        }
        selftest_check_hook(PERF_COUNT_SW_TASK_SWITCH, selftest_sleep, 2, UINT64_MAX,
                            "a sleep shows no task switch: call bareperf_hook_task_switch()");
        selftest_check_hook(PERF_COUNT_SW_IRQ_RESPONSE, selftest_sleep, 1, UINT64_MAX,
                            "a sleep shows no interrupt: call bareperf_hook_irq_enter()");
        selftest_check_hook(PERF_COUNT_SW_MEM_ALLOC, kernel->allocate_once, 1, 1,
                            "an allocation must call bareperf_hook_alloc() exactly once");
        selftest_check_hook(PERF_COUNT_SW_MUX_PEND, kernel->wait_for_mutex_once, 1, 1,
                            "a wait for a mutex must call bareperf_hook_mutex_wait() exactly once");
    }
    kernel->print(selftest_faults == 0 ? "selftest: passed\n" : "selftest: failed\n");
    return selftest_faults;
}
