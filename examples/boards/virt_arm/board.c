/* The `virt` board's PL011 UART, GICv2, generic timers and second core. */
#include "runtime.h"

#include <stdatomic.h>

#define UART_DATA REGISTER(0x09000000)
#define UART_FLAGS REGISTER(0x09000018)
#define UART_CONTROL REGISTER(0x09000030)
#define UART_FULL 0x20u
#define UART_TRANSMIT 0x101u

#define GICD_CTLR REGISTER(0x08000000)
#define GICD_ISENABLER0 REGISTER(0x08000100)
#define GICD_IPRIORITYR ((volatile uint8_t *)0x08000400)
#define GICD_SGIR REGISTER(0x08000f00)
#define GICC_CTLR REGISTER(0x08010000)
#define GICC_PMR REGISTER(0x08010004)
#define GICC_IAR REGISTER(0x0801000c)
#define GICC_EOIR REGISTER(0x08010010)
#define INTID_MASK 0x3ffu
#define INTID_CALL 1u
#define INTID_SWITCH 2u
#define PRIORITY_PROFILER 0x00u
#define PRIORITY_APPLICATION 0x80u
#define PRIORITY_ALL 0xffu

#define CPSR_IRQ_MASKED 0x80u

#ifdef __aarch64__
#define READ(name, value) __asm__ volatile("mrs %0, " name : "=r"(value))
#define WRITE(name, value) __asm__ volatile("msr " name ", %0; isb" ::"r"((uint64_t)(value)))
#define READ_COUNT(value) __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(value))
#define READ_MASK "mrs %0, daif"
#define MASK "msr daifset, #2"
#define UNMASK "msr daifclr, #2"
#define MPIDR "mpidr_el1"
#define CNTP_TVAL "cntp_tval_el0"
#define CNTP_CTL "cntp_ctl_el0"
#define CNTV_TVAL "cntv_tval_el0"
#define CNTV_CTL "cntv_ctl_el0"
#define TASK_STATUS 0x5u /* EL1, on its own stack pointer */
#else
#define READ(name, value) __asm__ volatile("mrc p15, 0, %0, " name : "=r"(value))
#define WRITE(name, value) __asm__ volatile("mcr p15, 0, %0, " name "; isb" ::"r"(value))
#define READ_COUNT(value) __asm__ volatile("isb; mrrc p15, 1, %Q0, %R0, c14" : "=r"(value))
#define READ_MASK "mrs %0, cpsr"
#define MASK "cpsid i"
#define UNMASK "cpsie i"
#define MPIDR "c0, c0, 5"
#define CNTP_TVAL "c14, c2, 0"
#define CNTP_CTL "c14, c2, 1"
#define CNTV_TVAL "c14, c3, 0"
#define CNTV_CTL "c14, c3, 1"
#define TASK_STATUS 0x13u /* supervisor mode, ARM state */
#endif

/* These two meet the start-up code. */
intptr_t board_psci_cpu_on(uintptr_t cpu, void (*entry)(void));
struct board_frame *board_interrupt(struct board_frame *frame);

static const uint8_t intids[BOARD_IRQ_COUNT] = {
    [BOARD_IRQ_TICK] = 30,
    [BOARD_IRQ_SOFTWARE] = 0,
    [BOARD_IRQ_SAMPLE] = 27,
    [BOARD_IRQ_PMU] = 23,
};
static board_handler *handlers[32];
static const struct board_frame *interrupted[BOARD_MAX_CPUS];
static int active_irq[BOARD_MAX_CPUS] = {-1, -1};
static atomic_bool started[BOARD_MAX_CPUS];
static void (*_Atomic calls[BOARD_MAX_CPUS])(void);
static void *(*choose_context)(void *context);

void board_write(const void *bytes, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; size--) {
        while (UART_FLAGS & UART_FULL) {
        }
        UART_DATA = *at++;
    }
}

uint64_t board_clock(void)
{
    uint64_t count;

    READ_COUNT(count);
    return count;
}

void board_timer_start(enum board_irq timer, uint32_t ticks)
{
    if (timer == BOARD_IRQ_TICK) {
        WRITE(CNTP_TVAL, ticks);
        WRITE(CNTP_CTL, 1);
    } else {
        WRITE(CNTV_TVAL, ticks);
        WRITE(CNTV_CTL, 1);
    }
}

void board_timer_stop(enum board_irq timer)
{
    if (timer == BOARD_IRQ_TICK)
        WRITE(CNTP_CTL, 0);
    else
        WRITE(CNTV_CTL, 0);
}

static void enable(unsigned intid, uint8_t priority)
{
    GICD_IPRIORITYR[intid] = priority;
    GICD_ISENABLER0 = 1u << intid;
}

static void raise_on(unsigned cpu, unsigned intid)
{
    __asm__ volatile("dsb ish" ::: "memory");
    GICD_SGIR = 0x10000u << cpu | intid;
    __asm__ volatile("dsb sy; isb" ::: "memory");
}

void board_irq_attach(enum board_irq irq, board_handler *handler)
{
    handlers[intids[irq]] = handler;
    enable(intids[irq], irq < BOARD_IRQ_SAMPLE ? PRIORITY_APPLICATION : PRIORITY_PROFILER);
}

void board_irq_raise(void)
{
    raise_on(board_cpu(), intids[BOARD_IRQ_SOFTWARE]);
}

struct board_frame *board_interrupt(struct board_frame *frame)
{
    uint32_t acknowledged = GICC_IAR;
    uint32_t intid = acknowledged & INTID_MASK;

    if (intid >= 32) /* spurious */
        return frame;
    if (intid == INTID_SWITCH) {
        frame = choose_context(frame);
    } else if (GICD_IPRIORITYR[intid] == PRIORITY_PROFILER) {
        interrupted[board_cpu()] = frame;
        handlers[intid]();
    } else {
        active_irq[board_cpu()] = (int)intid;
        /* Until the end of the interrupt, the GIC passes only higher priorities. */
        __asm__ volatile(UNMASK ::: "memory");
        handlers[intid]();
        __asm__ volatile(MASK ::: "memory");
        active_irq[board_cpu()] = -1;
    }
    GICC_EOIR = acknowledged;
    return frame;
}

int board_active_irq(void)
{
    return active_irq[board_cpu()];
}

const struct board_frame *board_interrupted(void)
{
    return interrupted[board_cpu()];
}

uintptr_t board_lock(void)
{
    uint32_t saved = GICC_PMR;

    GICC_PMR = PRIORITY_APPLICATION;
    __asm__ volatile("dsb sy; isb" ::: "memory");
    return saved;
}

void board_unlock(uintptr_t saved)
{
    __asm__ volatile("" ::: "memory");
    GICC_PMR = (uint32_t)saved;
    __asm__ volatile("dsb sy; isb" ::: "memory");
}

uintptr_t board_mask_all(void)
{
    uintptr_t saved;

    __asm__ volatile(READ_MASK "; " MASK : "=r"(saved)::"memory");
    return saved;
}

void board_unmask_all(uintptr_t saved)
{
    if (!(saved & CPSR_IRQ_MASKED))
        __asm__ volatile(UNMASK ::: "memory");
}

void board_wait_for_interrupt(void)
{
    __asm__ volatile("wfi" ::: "memory");
}

unsigned board_cpu(void)
{
    uintptr_t affinity;

    READ(MPIDR, affinity);
    return affinity & 0xff;
}

bool board_start_cpu(unsigned cpu, void (*entry)(void))
{
    if (cpu >= BOARD_MAX_CPUS || board_psci_cpu_on(cpu, entry) != 0)
        return false;
    while (!started[cpu])
        board_relax();
    return true;
}

static void answer_call(void)
{
    calls[board_cpu()]();
    calls[board_cpu()] = NULL;
}

void board_call_other_cpu(void (*function)(void))
{
    unsigned other = 1 - board_cpu();

    if (!started[other])
        return;
    calls[other] = function;
    raise_on(other, INTID_CALL);
    while (calls[other] != NULL)
        board_relax();
}

void board_on_switch(void *(*choose)(void *context))
{
    choose_context = choose;
    enable(INTID_SWITCH, PRIORITY_APPLICATION);
}

void board_request_switch(void)
{
    raise_on(board_cpu(), INTID_SWITCH);
}

void *board_new_context(void *top, void (*entry)(void))
{
    struct board_frame *frame = (struct board_frame *)top - 1;

    *frame = (struct board_frame){
        .r = {(uintptr_t)entry}, .pc = (uintptr_t)board_task_start, .status = TASK_STATUS};
    return frame;
}

/* Runs on every core. */
void board_init(void)
{
    UART_CONTROL = UART_TRANSMIT;
    GICD_CTLR = 1;
    GICC_PMR = PRIORITY_ALL;
    GICC_CTLR = 1;
    handlers[INTID_CALL] = answer_call;
    enable(INTID_CALL, PRIORITY_PROFILER);
    started[board_cpu()] = true;
    __asm__ volatile(UNMASK ::: "memory");
}
