/* The kernel's half of the port, for FreeRTOS. The board provides the other.
 * It calls nothing in the kernel, since it runs in interrupts that the kernel cannot mask. */
#include "../shared/build_note.h"
#include "../shared/linker_bounds.h"

#include "FreeRTOS.h"

#ifndef BAREPERF_FREERTOS_H
#error "Include bareperf_freertos.h at the end of FreeRTOSConfig.h"
#endif

#define FREERTOS_MEMBER(type, task, member)                                                        \
    ((type)(const void *)((const char *)(task) + freertos_layout.member))

/* One pointer stands for the whole task, so a sample in the middle of a switch sees no mixture. */
const void *volatile bareperf_freertos_running; /* NULL until the scheduler starts */
const void *volatile bareperf_freertos_incoming;
const void *bareperf_freertos_idle;
const volatile void *bareperf_freertos_suspensions;

static struct bareperf_freertos_layout freertos_layout;

void bareperf_freertos_task_created(struct bareperf_freertos_layout layout)
{
    freertos_layout = layout;
}

/* Numbers start at 1 and are not used twice, so a name never changes. */
uint32_t bareperf_freertos_number(const void *task)
{
    return task != NULL ? (uint32_t)*FREERTOS_MEMBER(const UBaseType_t *, task, number) : 0;
}

/* While the scheduler is suspended, the kernel traces no wake-up until it is resumed. */
void bareperf_freertos_woken_in_irq(const void *task)
{
    if (task != NULL && *(const volatile UBaseType_t *)bareperf_freertos_suspensions != 0) {
        bareperf_hook_ready(bareperf_freertos_number(task));
    }
}

/* If another task comes between a note and its use, the wait passes for a plain notification's. */
static const void *volatile freertos_stream, *volatile freertos_stream_user;

void bareperf_freertos_note_stream(const void *stream)
{
    freertos_stream_user = bareperf_freertos_running;
    freertos_stream = stream;
}

const void *bareperf_freertos_noted_stream(void)
{
    if (freertos_stream_user != bareperf_freertos_running) {
        return NULL;
    }
    freertos_stream_user = NULL;
    return freertos_stream;
}

#if BAREPERF_TASKS
uint32_t bareperf_port_task(void)
{
    return bareperf_freertos_number(bareperf_freertos_running);
}

uint32_t bareperf_port_process(void)
{
    return 0;
}

const char *bareperf_port_task_name(uint32_t task, bool *idle)
{
    const void *found = bareperf_freertos_running;

    if (task == 0) {
        return "main";
    }
    if (bareperf_freertos_number(found) != task) {
        found = bareperf_freertos_incoming;
    }
    if (bareperf_freertos_number(found) != task) {
        return NULL;
    }
    *idle = found == bareperf_freertos_idle;
    return FREERTOS_MEMBER(const char *, found, name);
}
#endif

#if BAREPERF_BACKTRACE
/* From V10.6 on, an MPU port runs an unprivileged task's system calls on a stack inside the task.
 */
static void freertos_system_call_bounds(const void *task, uintptr_t sp,
                                        struct bareperf_bounds *bounds)
{
#if portUSING_MPU_WRAPPERS && defined(configUSE_MPU_WRAPPERS_V1) && !configUSE_MPU_WRAPPERS_V1 &&  \
    __ARM_ARCH_PROFILE == 'M'
    /* The kernel's assembly relies on these being a task's first members too. */
    const struct {
        StackType_t *top_of_stack;
        xMPU_SETTINGS mpu;
    } *head = task;
    const xSYSTEM_CALL_STACK_INFO *call = &head->mpu.xSystemCallStackInfo;
    uintptr_t end = (uintptr_t)call->pulSystemCallStack;

    if (sp >= (uintptr_t)call->ulSystemCallStackBuffer && sp <= end) {
#if BAREPERF_TABLE_SIZE > 0
        bounds->stack_end = call->pulTaskStack != NULL ? end : 0;
        bounds->caller_pc = call->ulLinkRegisterAtSystemCallEntry;
        bounds->caller_sp = (uintptr_t)call->pulTaskStack;
#else
        /* A slice holds one stack, so it is better cut than taken for whole without the task's. */
        bounds->stack_end = 0;
#endif
    }
#else
    (void)task;
    (void)sp;
    (void)bounds;
#endif
}

void bareperf_port_bounds(uintptr_t sp, struct bareperf_bounds *bounds)
{
    const void *task = bareperf_freertos_running;
    uintptr_t start = 0;
    uintptr_t end = 0;

    if (task != NULL) {
        start = (uintptr_t)*FREERTOS_MEMBER(StackType_t *const *, task, stack);
        end = (uintptr_t)(*FREERTOS_MEMBER(StackType_t *const *, task, stack_end) + 1);
    }
    bareperf_linker_bounds(sp, start, end, bounds);
    if (task != NULL) {
        freertos_system_call_bounds(task, sp, bounds);
    }
}
#endif

const void *bareperf_port_build_note(void)
{
    return bareperf_optional_build_note();
}

/* From V11 on, portYIELD_FROM_ISR() traces an exit even in a handler that traced no entry, or has
 * traced its exit. So entries are noted: a bit for each interrupt. A nested handler leaves the word
 * as it found it. */
static uint32_t freertos_entered[8];

static uint32_t *freertos_entered_word(uint32_t number)
{
    return &freertos_entered[number / 32 % (sizeof freertos_entered / sizeof freertos_entered[0])];
}

static bool freertos_is_entered(uint32_t number)
{
    return (*freertos_entered_word(number) >> number % 32 & 1U) != 0;
}

static bool freertos_active_irq(uint32_t *number)
{
    uint32_t irq = BAREPERF_SW_PMU ? bareperf_port_irq() : BAREPERF_IN_TASK;

    *number = irq - BAREPERF_IN_IRQ(0);
    return irq != BAREPERF_IN_TASK;
}

void bareperf_freertos_irq_enter(void)
{
    uint32_t number;

    if (freertos_active_irq(&number)) {
        *freertos_entered_word(number) |= 1U << number % 32;
        bareperf_hook_irq_enter(number);
    }
}

void bareperf_freertos_irq_exit(void)
{
    uint32_t number;

    if (freertos_active_irq(&number) && freertos_is_entered(number)) {
        *freertos_entered_word(number) &= ~(1U << number % 32);
        bareperf_hook_irq_exit(number);
    }
}

/* Before V11, and in some ports since, the kernel does not trace the tick's handler. It is counted
 * here, but stays out of a timeline, since nothing tells when it ends. */
void bareperf_freertos_tick(void)
{
    uint32_t number;

    bareperf_poll();
    if (BAREPERF_IS_ARMED(PERF_COUNT_SW_IRQ_RESPONSE) && freertos_active_irq(&number) &&
        !freertos_is_entered(number)) {
        bareperf_event(PERF_COUNT_SW_IRQ_RESPONSE, number);
    }
}

/* In ticks; UINT32_MAX for no limit. */
uint32_t bareperf_freertos_longest_sleep(void)
{
    if (bareperf_status() != PERF_STARTED) {
        return UINT32_MAX;
    }
    if (BAREPERF_FREERTOS_STAY_AWAKE) {
        return 0;
    }
    /* Nothing polls during the sleep, and a wrap that goes unseen is lost. The cycle counter has
     * 32 bits, and is taken to be no faster than the processor. */
    uint64_t ticks = (UINT64_C(1) << 31) * configTICK_RATE_HZ / configCPU_CLOCK_HZ;
#if BAREPERF_CLOCK_BITS < 48
    uint64_t clock_ticks =
        (UINT64_C(1) << (BAREPERF_CLOCK_BITS - 1)) * configTICK_RATE_HZ / bareperf_port_time_hz();

    ticks = clock_ticks < ticks ? clock_ticks : ticks;
#endif
    return ticks < UINT32_MAX ? (uint32_t)ticks : UINT32_MAX;
}
