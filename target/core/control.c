/* The states of the library: initialising, starting, stopping and reading. */
#include "core/clock.h"
#include "core/output.h"
#include "core/print.h"
#include "core/tasks.h"
#include "core/timeline.h"
#include "pmu/source.h"

struct bareperf_state bareperf_state;
struct bareperf_cpu bareperf_cpus[BAREPERF_CPUS];
uint8_t bareperf_hooks_armed[BAREPERF_USER_EVENT(BAREPERF_USER_EVENTS)];

#if BAREPERF_BUFFER_SIZE > 0
static uint32_t bareperf_default_buffer[BAREPERF_BUFFER_SIZE / 4];
#endif

bool bareperf_swap_if(uint32_t *word, uint32_t expected, uint32_t desired)
{
#if BAREPERF_SMP
    return __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
#else
    uintptr_t saved = bareperf_arch_irq_save();
    bool matches = BAREPERF_ARCH_IS_PRIVILEGED() && *word == expected;
    if (matches) {
        *word = desired;
    }
    bareperf_arch_irq_restore(saved);
    return matches;
#endif
}

static uint32_t use_buffer(void *buffer, uint32_t size)
{
    uint32_t error = LOS_ERRNO_PERF_STATUS_INVALID;

    if (buffer == NULL) {
        size = BAREPERF_BUFFER_SIZE & ~3U;
#if BAREPERF_BUFFER_SIZE > 0
        buffer = bareperf_default_buffer;
#endif
    }
    if (bareperf_swap_if(&bareperf_state.reading, 0, 1)) {
        uint32_t skip = (uint32_t)(-(uintptr_t)buffer & 3);
        error = LOS_ERRNO_PERF_BUF_ERROR;
        if (size > skip && bareperf_output_init((uint8_t *)buffer + skip, size - skip)) {
            BAREPERF_POKE(bareperf_state.buffer, buffer);
            bareperf_state.buffer_size = size;
            error = LOS_OK;
        }
        bareperf_release(&bareperf_state.reading, 0);
    }
    return error;
}

uint32_t bareperf_begin_change(void)
{
    uint32_t *status = &bareperf_state.status;

    if (bareperf_swap_if(status, PERF_UNINIT, BAREPERF_CHANGING)) {
        uint32_t error = bareperf_port_init();
        if (error != LOS_OK) {
            bareperf_release(status, PERF_UNINIT);
        } else if (BAREPERF_BUFFER_SIZE > 0) {
            (void)use_buffer(NULL, 0); /* cannot fail: nobody reads until there is a buffer */
        }
        return error;
    }
    while (!bareperf_swap_if(status, PERF_STOPPED, BAREPERF_CHANGING)) {
        /* A reader on another core closes chunks with its interrupts masked, so this is short. */
        uint32_t found = BAREPERF_SMP ? bareperf_acquire(status) : BAREPERF_CHANGING;
        if (found != BAREPERF_CLOSING_CHUNKS && found != PERF_STOPPED) {
            return LOS_ERRNO_PERF_STATUS_INVALID;
        }
    }
    return LOS_OK;
}

enum PerfStatus bareperf_status(void)
{
    uint32_t status = bareperf_acquire(&bareperf_state.status);
    return status > PERF_STOPPED ? PERF_STOPPED : (enum PerfStatus)status;
}

UINT32 LOS_PerfInit(VOID *buf, UINT32 size)
{
    uint32_t error = bareperf_begin_change();
    if (error == LOS_OK) {
        error = use_buffer(buf, size);
        bareperf_release(&bareperf_state.status, PERF_STOPPED);
    }
    return error;
}

/* The sources start last and stop first, so that they count little of the library. */
static void start_this_cpu(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    bareperf_tasks_start(cpu);
    if (BAREPERF_ACCOUNTS) {
        cpu->cost.since = bareperf_state.time;
        cpu->cost.spent = 0;
        cpu->cost.longest = 0;
    }
    if (bareperf_writes()) {
        bareperf_output_start_cpu();
    }
    cpu->running = true;
    bareperf_sources_start(cpu);
    bareperf_arch_irq_restore(saved);
}

static void stop_sources(struct bareperf_cpu *cpu)
{
    bareperf_sources_stop(cpu);
    cpu->running = false;
    cpu->selected = false;
    if (BAREPERF_TASKS) {
        cpu->tells_tasks_apart = false;
    }
    bareperf_tasks_stop(cpu);
    bareperf_timeline_stop(cpu);
}

/* It may have stopped already, by a freeze or at the end of its duration. */
static void stop_this_cpu(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (cpu->running) {
        stop_sources(cpu);
        if (bareperf_writes()) {
            bareperf_output_stop_cpu();
        }
    }
    bareperf_arch_irq_restore(saved);
}

#if BAREPERF_ACCOUNTS
void bareperf_check_duration(void)
{
    if (bareperf_this_cpu()->running && bareperf_run_length() == bareperf_state.duration) {
        stop_this_cpu();
    }
}
#endif

#if BAREPERF_BUFFER_MODES
/* The sources stop first, so that a second fault, in the walk, does not come back here. */
void bareperf_freeze_with(const struct bareperf_regs *regs, bool has_return_address)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_cpu *cpu = bareperf_this_cpu();

    if (cpu->running && BAREPERF_ARCH_IS_PRIVILEGED()) {
        BAREPERF_POKE(bareperf_state.frozen, true);
        stop_sources(cpu);
        if (bareperf_writes()) {
            if (regs != NULL) {
                bareperf_output_fault(regs, has_return_address);
            }
            bareperf_output_stop_cpu();
        }
        /* Other cores cannot be waited for. They take no more samples, and stop when told to. */
        if (!BAREPERF_SMP) {
            (void)bareperf_stop();
        }
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_freeze_at(const struct bareperf_regs *regs)
{
    bareperf_freeze_with(regs, false);
}
#endif

uint32_t bareperf_start(uint32_t section)
{
    uint32_t error = bareperf_begin_change();
    uint32_t status = PERF_STOPPED;

    if (error != LOS_OK) {
        return error;
    }
    if (bareperf_state.event_count == 0) {
        error = LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    } else if (BAREPERF_BUFFER_SIZE == 0 && bareperf_writes() && bareperf_state.buffer == NULL) {
        error = LOS_ERRNO_PERF_BUF_ERROR;
    } else {
        bareperf_state.run++;
        bareperf_state.frozen = false;
        bareperf_state.section = section;
        if (bareperf_writes()) {
            bareperf_output_begin();
        }
        bareperf_tasks_begin();
        if (BAREPERF_KEEPS_COUNTS) {
            bareperf_state.time = bareperf_now();
        }
        bareperf_on_each_cpu(start_this_cpu);
        status = PERF_STARTED;
    }
    bareperf_release(&bareperf_state.status, status);
    return error;
}

uint32_t bareperf_stop(void)
{
    if (!bareperf_swap_if(&bareperf_state.status, PERF_STARTED, BAREPERF_CHANGING)) {
        return LOS_ERRNO_PERF_STATUS_INVALID;
    }
    bareperf_on_each_cpu(stop_this_cpu);
    if (BAREPERF_KEEPS_COUNTS) {
        bareperf_state.time = bareperf_run_length();
    }
    if (BAREPERF_SW_PMU || BAREPERF_TASKS || BAREPERF_TIMELINE_RECORDS) {
        for (uint32_t slot = 0; slot < sizeof bareperf_hooks_armed; slot++) {
            BAREPERF_POKE(bareperf_hooks_armed[slot], 0);
        }
    }
    if (bareperf_writes()) {
        bareperf_output_end();
    }
    bareperf_call_flush_hook();
    bareperf_release(&bareperf_state.status, PERF_STOPPED);
    return LOS_OK;
}

VOID LOS_PerfStart(UINT32 sectionId)
{
    if (bareperf_start(sectionId) != LOS_OK && BAREPERF_COUNTING) {
        bareperf_port_print("perf cannot start\n");
    }
}

VOID LOS_PerfStop(VOID)
{
    if (bareperf_stop() == LOS_OK && BAREPERF_COUNTING) {
        bareperf_print_results();
    }
}

UINT32 LOS_PerfDataRead(CHAR *dest, UINT32 size)
{
    uint32_t copied = 0;
    if (dest != NULL && BAREPERF_PEEK(bareperf_state.buffer) != NULL &&
        bareperf_swap_if(&bareperf_state.reading, 0, 1)) {
        bareperf_call_flush_hook();
        copied = bareperf_output_read((uint8_t *)dest, size);
        bareperf_release(&bareperf_state.reading, 0);
    }
    return copied;
}

VOID LOS_PerfNotifyHookReg(PERF_BUF_NOTIFY_HOOK func)
{
    BAREPERF_POKE(bareperf_state.notify, func);
}

VOID LOS_PerfFlushHookReg(PERF_BUF_FLUSH_HOOK func)
{
    BAREPERF_POKE(bareperf_state.flush, func);
}
