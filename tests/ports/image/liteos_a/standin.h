/* A stand-in for the names of LiteOS-A that the port uses. The build makes each of the kernel's
 * headers a line that includes this one. It cannot lock a mutex: a sample must not take one. */
#ifndef STANDIN_LITEOS_A_H
#define STANDIN_LITEOS_A_H

#include "board.h"
#include "los_perf.h"

#include <stdio.h>

#define LOSCFG_KERNEL_CORE_NUM BAREPERF_CPUS
#define LOSCFG_BASE_CORE_TICK_PER_SECOND 1000U
#define LOSCFG_PERF_PMU_IRQ 23U
#define LOSCFG_PERF_TIMER_IRQ 27U
#define LOSCFG_PERF_CALL_IRQ 7U

#define PRINTK printf
#define PRINT_ERR printf
#define LOS_MODULE_INIT(function, level) UINT32 (*const module_init)(void) = function
extern UINT32 (*const module_init)(void);

/* ---- The processor ---- */

#define PSR_MODE_USR 0x10U
#define PSR_T_THUMB 0x20U
#define DSB __asm__ volatile("dsb" ::: "memory")
#define SEV __asm__ volatile("sev" ::: "memory")
#define WFE __asm__ volatile("wfe" ::: "memory")
#define CP15_REG(n, op1, m, op2) "p15, " #op1 ", %0, " #n ", " #m ", " #op2
#define ARM_SYSREG_WRITE(name, value) __asm__ volatile("mcr " name "; isb" ::"r"(value))
#define ARM_SYSREG_READ(name)                                                                      \
    __extension__({                                                                                \
        UINT32 value;                                                                              \
        __asm__ volatile("mrc " name : "=r"(value));                                               \
        value;                                                                                     \
    })
#define ArchCurrCpuid board_cpu
#define LOS_IntLock board_mask_all
#define LOS_IntRestore board_unmask_all
#define HalClockGetCycles board_clock
#define LOS_TickCountGet() (board_clock() / (BOARD_CLOCK_HZ / LOSCFG_BASE_CORE_TICK_PER_SECOND))
#define g_sysClock BOARD_CLOCK_HZ
#define __text_start __bareperf_code_start
#define __text_end __bareperf_code_end
extern const char __text_start, __text_end;

/* ---- Interrupts ---- */

#define OS_EXC_SVC_STACK_SIZE 0x2000U
#define OS_INT_ACTIVE (g_intCount[board_cpu()] != 0)
#define CPUID_TO_AFFI_MASK(cpu) (1U << (cpu))
extern UINT32 g_intCount[], g_taskScheduled;
extern const char __svc_stack_top;

UINT32 LOS_HwiCreate(UINT32 irq, UINT16 priority, UINT16 mode, void (*handler)(void), void *param);
void HalIrqUnmask(UINT32 irq);
void HalIrqSendIpi(UINT32 cores, UINT32 irq);
void HalIrqSetAffinity(UINT32 irq, UINT32 cores);

/* ---- Locks, which only count here ---- */

extern int locks_held;
#define LOS_SpinLock(lock) (locks_held++, (void)(lock))
#define LOS_SpinUnlock(lock) (locks_held--, (void)(lock))
#define SCHEDULER_LOCK(saved) ((saved) = 0, locks_held++)
#define SCHEDULER_UNLOCK(saved) (locks_held--, (void)(saved))
#define LOS_TaskLock() locks_held++
#define LOS_TaskUnlock() locks_held--

/* ---- Address spaces ---- */

#define PAGE_SIZE 4096U
#define VM_MAP_REGION_FLAG_CACHED 0U
#define VM_MAP_REGION_FLAG_CACHE_MASK 3U
#define VM_MAP_REGION_FLAG_PERM_READ 8U
extern const char __start_user_text[], __stop_user_text[];
#define USER_ASPACE_BASE ((uintptr_t)__start_user_text)
#define USER_ASPACE_SIZE ((uintptr_t)__stop_user_text - USER_ASPACE_BASE)

typedef uintptr_t VADDR_T;

typedef struct {
    struct {
        VADDR_T base;
        UINT32 size;
    } range;
    UINT32 pgOff;
    struct {
        struct {
            const char *vnode; /* the file's path stands for it */
        } rf;
    } unTypeData;
} LosVmMapRegion;

typedef struct {
    LosVmMapRegion regions[3];
} LosRbTree;

typedef struct {
    int lock;
    bool stack_is_resident;
} LosArchMmu;

typedef struct {
    LosRbTree regionRbTree;
    struct {
        UINT16 muxCount;
        void *owner;
    } regionMux;
    LosArchMmu archMmu;
} LosVmSpace;

#define LOS_IsRegionFileValid(region) ((region)->unTypeData.rf.vnode != NULL)
#define OsGetRegionNameOrFilePath(region) ((region)->unTypeData.rf.vnode)
bool LOS_IsUserAddress(VADDR_T address);
int LOS_ArchMmuQuery(const LosArchMmu *mmu, VADDR_T address, void *physical, UINT32 *flags);

/* ---- Tasks ---- */

#define OS_TASK_STATUS_READY 0x02U
#define OS_TASK_STATUS_RUNNING 0x04U
#define OS_TASK_STATUS_SUSPENDED 0x08U
#define OS_TASK_STATUS_PENDING 0x10U
#define OS_TASK_STATUS_DELAY 0x20U
#define LOS_SCHED_DEADLINE 6U

enum {
    OS_TASK_WAIT_ANYPROCESS = 1,
    OS_TASK_WAIT_PROCESS = 2,
    OS_TASK_WAIT_GID = 4,
    OS_TASK_WAIT_SEM,
    OS_TASK_WAIT_QUEUE,
    OS_TASK_WAIT_JOIN,
    OS_TASK_WAIT_SIGNAL,
    OS_TASK_WAIT_LITEIPC,
    OS_TASK_WAIT_MUTEX,
    OS_TASK_WAIT_FUTEX,
    OS_TASK_WAIT_EVENT,
};

typedef struct {
    UINT16 policy, basePrio, priority;
} SchedHPF;

typedef struct {
    void *owner;
} LosMux;

typedef struct {
    UINT16 semCount;
} LosSemCB;

#define GET_SEM(id) ((LosSemCB *)(id))
#define GET_QUEUE_HANDLE(id) ((void *)(id))

typedef void (*TSK_ENTRY_FUNC)(void);

typedef struct {
    UINT32 processID;
    LosVmSpace *vmSpace;
} LosProcessCB;

typedef struct {
    UINT32 taskID;
    const char *taskName;
    LosProcessCB *processCB;
    TSK_ENTRY_FUNC taskEntry;
    uintptr_t topOfStack;
    UINT32 stackSize;
    UINT16 taskStatus, waitFlag;
    uintptr_t waitID;
    void *taskMux, *taskEvent;
    SchedHPF sp;
} LosTaskCB;

extern LosTaskCB g_taskCBArray[];
extern UINT32 g_taskMaxNum;
#define OS_PCB_FROM_TCB(task) ((task)->processCB)
#define OsCurrProcessGet() (OsCurrTaskGet()->processCB)
LosTaskCB *OsCurrTaskGet(void);
void OsIdleTask(void);

#endif
