/* The profiler's interrupts: the PMU's, the virtual timer's, and calls from core to core. */
#include "bareperf_liteos_a.h"
#include "liteos_a_user.h"

#include "hal_hwi.h"
#include "los_hw.h"
#include "los_hwi.h"
#include "los_sched_pri.h"
#include "los_task.h"
#include "los_tick.h"

#define LITEOS_A_CPUS LOSCFG_KERNEL_CORE_NUM
#if BAREPERF_CPUS != LITEOS_A_CPUS
#error "PERF_CPUS must equal the kernel's number of cores"
#endif

#define LITEOS_A_FIRST_SHARED_IRQ 32U
#define LITEOS_A_MODE_MASK 0x1FU
#define LITEOS_A_CNTV_TVAL CP15_REG(c14, 0, c3, 0)
#define LITEOS_A_CNTV_CTL CP15_REG(c14, 0, c3, 1)

/* What OsIrqHandler has pushed on the stopped task's kernel stack by the time a handler runs. */
struct liteos_a_frame {
    uint32_t user_sp, user_lr;
    uint32_t r0_to_r3[4], r12, kernel_lr, pc, cpsr;
};

/* Interrupts do not nest in this kernel. */
static struct liteos_a_entry {
    const struct liteos_a_frame *frame;
    uintptr_t r7, r11;
    uint32_t number;
} liteos_a_entries[LITEOS_A_CPUS];

void OsPerfSetIrqRegs(void);
void bareperf_liteos_a_note_entry(uintptr_t sp, uintptr_t r7, uintptr_t r11);

/* OsIrqHandler calls this first, with the stack pointer at the saved r0. Its own arguments are of
 * no use: the one that it takes for the PC is the kernel's link register. */
__attribute__((naked)) void OsPerfSetIrqRegs(void)
{
    __asm__("mov r0, sp\n\t"
            "mov r1, r7\n\t"
            "mov r2, r11\n\t"
            "b bareperf_liteos_a_note_entry");
}

__attribute__((used)) void bareperf_liteos_a_note_entry(uintptr_t sp, uintptr_t r7, uintptr_t r11)
{
    struct liteos_a_entry *entry = &liteos_a_entries[ArchCurrCpuid()];

    entry->frame = (const struct liteos_a_frame *)(sp - offsetof(struct liteos_a_frame, r0_to_r3));
    entry->r7 = r7;
    entry->r11 = r11;
}

/* A board may name one for each core; otherwise all have the private interrupt from Kconfig. */
static uint32_t liteos_a_pmu_irq(uint32_t cpu)
{
    switch (cpu) {
#ifdef NUM_HAL_INTERRUPT_PMU_0
    case 0:
        return NUM_HAL_INTERRUPT_PMU_0;
#endif
#ifdef NUM_HAL_INTERRUPT_PMU_1
    case 1:
        return NUM_HAL_INTERRUPT_PMU_1;
#endif
#ifdef NUM_HAL_INTERRUPT_PMU_2
    case 2:
        return NUM_HAL_INTERRUPT_PMU_2;
#endif
#ifdef NUM_HAL_INTERRUPT_PMU_3
    case 3:
        return NUM_HAL_INTERRUPT_PMU_3;
#endif
    default:
        return LOSCFG_PERF_PMU_IRQ;
    }
}

bool bareperf_liteos_a_note_irq(uint32_t number)
{
    uint32_t cpu = ArchCurrCpuid();

    liteos_a_entries[cpu].number = number;
    return !(BAREPERF_HW_PMU && number == liteos_a_pmu_irq(cpu)) &&
           !(BAREPERF_TIMED_PMU && number == LOSCFG_PERF_TIMER_IRQ) &&
           !(LITEOS_A_CPUS > 1 && number == LOSCFG_PERF_CALL_IRQ);
}

uint32_t bareperf_port_irq(void)
{
    if (!OS_INT_ACTIVE) {
        return BAREPERF_IN_TASK;
    }
    return BAREPERF_IN_IRQ(liteos_a_entries[ArchCurrCpuid()].number);
}

static void liteos_a_sample(void (*take)(const struct bareperf_regs *regs))
{
    const struct liteos_a_entry *entry = &liteos_a_entries[ArchCurrCpuid()];
    const struct liteos_a_frame *frame = entry->frame;
    bool user = (frame->cpsr & LITEOS_A_MODE_MASK) == PSR_MODE_USR;
    bool thumb = (frame->cpsr & PSR_T_THUMB) != 0;
    struct bareperf_regs regs = {
        .pc = frame->pc | thumb,
        .sp = user ? frame->user_sp : (uintptr_t)(frame + 1),
        .fp = thumb ? entry->r7 : entry->r11,
        .lr = user ? frame->user_lr : frame->kernel_lr,
        .irq = BAREPERF_IN_TASK,
    };

    if (BAREPERF_MAPPINGS && user) {
        bareperf_liteos_a_enter_user();
        take(&regs);
        bareperf_liteos_a_leave_user();
    } else {
        take(&regs);
    }
}

#if BAREPERF_SW_PMU
static void liteos_a_take_irq_event(const struct bareperf_regs *regs)
{
    bareperf_irq_event(liteos_a_entries[ArchCurrCpuid()].number, regs);
}

void bareperf_liteos_a_irq_event(void)
{
    liteos_a_sample(liteos_a_take_irq_event);
}
#endif

#if BAREPERF_HW_PMU
static void liteos_a_pmu_handler(void)
{
    liteos_a_sample(bareperf_pmu_interrupt);
}

static bool liteos_a_connect_pmu(void)
{
    for (uint32_t cpu = 0; cpu < LITEOS_A_CPUS; cpu++) {
        uint32_t irq = liteos_a_pmu_irq(cpu);

        if (cpu > 0 && irq == liteos_a_pmu_irq(0)) {
            continue;
        }
        if (LOS_HwiCreate(irq, 0, 0, liteos_a_pmu_handler, NULL) != LOS_OK) {
            return false;
        }
#if LITEOS_A_CPUS > 1
        if (irq >= LITEOS_A_FIRST_SHARED_IRQ) {
            HalIrqSetAffinity(irq, CPUID_TO_AFFI_MASK(cpu));
        }
#endif
    }
    return true;
}
#endif

#if BAREPERF_TIMED_PMU
/* The kernel's tick has the physical timer. Each core has a virtual one too, at the same rate. */
uint32_t bareperf_port_timer_hz(void)
{
    return g_sysClock;
}

void bareperf_port_timer_start(uint32_t ticks)
{
    ARM_SYSREG_WRITE(LITEOS_A_CNTV_TVAL, ticks < INT32_MAX ? ticks : INT32_MAX);
    ARM_SYSREG_WRITE(LITEOS_A_CNTV_CTL, 1);
}

void bareperf_port_timer_stop(void)
{
    ARM_SYSREG_WRITE(LITEOS_A_CNTV_CTL, 0);
}

static void liteos_a_timer_expired(const struct bareperf_regs *regs)
{
    uint32_t late = 0U - ARM_SYSREG_READ(LITEOS_A_CNTV_TVAL); /* it counts on below zero */

    if (late <= INT32_MAX) { /* and not left pending from before a restart */
        bareperf_port_timer_stop();
        bareperf_timer_interrupt(regs, late);
    }
}

static void liteos_a_timer_handler(void)
{
    liteos_a_sample(liteos_a_timer_expired);
}
#endif

/* Each core must unmask its private interrupts itself, and only the first is up at init. */
static void liteos_a_unmask_here(void)
{
    if (BAREPERF_HW_PMU) {
        HalIrqUnmask(liteos_a_pmu_irq(ArchCurrCpuid()));
    }
    if (BAREPERF_TIMED_PMU) {
        HalIrqUnmask(LOSCFG_PERF_TIMER_IRQ);
    }
}

#if LITEOS_A_CPUS > 1
/* The kernel's OsMpFuncCall neither waits nor does without the heap, where it would be counted. */
static void (*liteos_a_call)(void);
static uint32_t liteos_a_call_waits_for; /* a bit for each core */

uint32_t bareperf_port_cpu(void)
{
    return ArchCurrCpuid();
}

static void liteos_a_call_handler(void)
{
    uint32_t self = CPUID_TO_AFFI_MASK(ArchCurrCpuid());

    if ((__atomic_load_n(&liteos_a_call_waits_for, __ATOMIC_ACQUIRE) & self) != 0) {
        liteos_a_unmask_here();
        liteos_a_call();
        __atomic_and_fetch(&liteos_a_call_waits_for, ~self, __ATOMIC_RELEASE);
        DSB;
        SEV;
    }
}

void bareperf_port_on_each_cpu(void (*function)(void))
{
    static bool taken;

    LOS_TaskLock();
    while (__atomic_exchange_n(&taken, true, __ATOMIC_ACQUIRE)) {
        WFE;
    }
    uint32_t self = CPUID_TO_AFFI_MASK(ArchCurrCpuid());
    uint32_t others = g_taskScheduled & ~self;

    liteos_a_call = function;
    __atomic_store_n(&liteos_a_call_waits_for, others | self, __ATOMIC_RELEASE);
    DSB;
    HalIrqSendIpi(others, LOSCFG_PERF_CALL_IRQ);
    UINT32 saved = LOS_IntLock();
    liteos_a_call_handler();
    LOS_IntRestore(saved);
    while (__atomic_load_n(&liteos_a_call_waits_for, __ATOMIC_ACQUIRE) != 0) {
        WFE;
    }
    __atomic_store_n(&taken, false, __ATOMIC_RELEASE);
    DSB;
    SEV;
    LOS_TaskUnlock();
}
#endif

uint32_t bareperf_port_init(void)
{
#if LITEOS_A_CPUS > 1
    if (LOS_HwiCreate(LOSCFG_PERF_CALL_IRQ, 0, 0, liteos_a_call_handler, NULL) != LOS_OK) {
        return LOS_ERRNO_PERF_SW_INIT_ERROR;
    }
#endif
#if BAREPERF_HW_PMU
    if (!liteos_a_connect_pmu()) {
        return LOS_ERRNO_PERF_HW_INIT_ERROR;
    }
#endif
#if BAREPERF_TIMED_PMU
    if (LOS_HwiCreate(LOSCFG_PERF_TIMER_IRQ, 0, 0, liteos_a_timer_handler, NULL) != LOS_OK) {
        return LOS_ERRNO_PERF_TIMED_INIT_ERROR;
    }
#endif
    liteos_a_unmask_here();
    return LOS_OK;
}
