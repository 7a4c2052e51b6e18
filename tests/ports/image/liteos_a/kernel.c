#include "kernel.h"

#include "bareperf_liteos_a.h"

#define GICD_ISENABLER0 (*(volatile uint32_t *)0x08000100)
#define GICD_SGIR (*(volatile uint32_t *)0x08000F00)
#define GICC_IAR (*(volatile uint32_t *)0x0801000C)
#define GICC_EOIR (*(volatile uint32_t *)0x08010010)
#define PRIVATE_IRQS 32U
#define STACK_SIZE (2 * PAGE_SIZE)

enum {
    CONSOLE,
    IDLE,
    WORKER,
    APP,
    TASKS
};

extern const char kernel_vectors[];
void enter_kernel_task(void (*entry)(void), void *stack_end);
void enter_user_mode(void (*entry)(void), void *stack_end);
void kernel_dispatch(void);

static _Alignas(PAGE_SIZE) char worker_stack[STACK_SIZE], user_stack[STACK_SIZE];
static void (*handlers[PRIVATE_IRQS])(void);
static LosProcessCB kernel_process = {2, NULL};
static LosProcessCB user_process = {3, &user_space};

LosVmSpace user_space = {.archMmu.stack_is_resident = true};
LosTaskCB g_taskCBArray[TASKS] = {
    {.taskID = CONSOLE, .taskName = "console", .processCB = &kernel_process},
    {.taskID = IDLE, .taskName = "Idle", .processCB = &kernel_process, .taskEntry = OsIdleTask},
    {.taskID = WORKER,
     .taskName = "worker",
     .processCB = &kernel_process,
     .topOfStack = (uintptr_t)worker_stack,
     .stackSize = STACK_SIZE},
    {.taskID = APP, .taskName = "app", .processCB = &user_process},
};
UINT32 g_taskMaxNum = TASKS;
UINT32 g_intCount[BOARD_MAX_CPUS], g_taskScheduled;
int locks_held;
unsigned traced_calls;

static LosTaskCB *running[BOARD_MAX_CPUS] = {&g_taskCBArray[CONSOLE], &g_taskCBArray[IDLE]};

#define LOS_HOOK_TYPE_MEM_ALLOC_CallHook(...) traced_calls++
#define LOS_HOOK_TYPE_TASK_SWITCHEDIN_CallHook(...) traced_calls++
#define LOS_HOOK_TYPE_MOVEDTASKTOREADYSTATE_CallHook(task) (void)0
#define LOS_HOOK_TYPE_ISR_ENTER_CallHook(irq) traced_calls += (irq) == SPARE_IRQ
#define LOS_HOOK_TYPE_ISR_EXIT_CallHook(irq) (void)0

LosTaskCB *OsCurrTaskGet(void)
{
    return running[board_cpu()];
}

static void switch_to(unsigned task)
{
    UINT32 saved = LOS_IntLock();

    OsHookCall(LOS_HOOK_TYPE_TASK_SWITCHEDIN, &g_taskCBArray[task], running[0]);
    running[0] = &g_taskCBArray[task];
    LOS_IntRestore(saved);
}

void run_in_kernel_task(void (*entry)(void))
{
    switch_to(WORKER);
    enter_kernel_task(entry, worker_stack + STACK_SIZE);
    switch_to(CONSOLE);
}

void run_in_user_mode(void (*entry)(void))
{
    switch_to(APP);
    enter_user_mode(entry, user_stack + STACK_SIZE);
    switch_to(CONSOLE);
}

void kernel_wait_for_worker(void (*entry)(void))
{
    static LosMux bus_lock;
    LosTaskCB *console = &g_taskCBArray[CONSOLE];

    bus_lock.owner = &g_taskCBArray[WORKER];
    console->taskStatus = OS_TASK_STATUS_PENDING;
    console->waitFlag = OS_TASK_WAIT_MUTEX;
    console->waitID = (uintptr_t)&bus_lock;
    console->taskMux = &bus_lock;
    switch_to(WORKER);
    enter_kernel_task(entry, worker_stack + STACK_SIZE);
    bus_lock.owner = console;
    console->taskStatus = 0;
    OsHookCall(LOS_HOOK_TYPE_MOVEDTASKTOREADYSTATE, console);
    switch_to(CONSOLE);
}

void kernel_allocate(size_t size)
{
    OsHookCall(LOS_HOOK_TYPE_MEM_ALLOC, NULL, worker_stack, size);
}

void kernel_exec(void)
{
    user_space.regionRbTree.regions[1].unTypeData.rf.vnode = "/bin/other";
    user_space.regionRbTree.regions[2].unTypeData.rf.vnode = "/bin/other";
    g_taskCBArray[APP].taskName = "other";
    bareperf_names_changed(); /* the port's change to OsSetTaskName */
}

void kernel_dispatch(void)
{
    uint32_t acknowledged = GICC_IAR;
    uint32_t irq = acknowledged & 0x3FFU;

    if (irq < PRIVATE_IRQS) {
        g_intCount[board_cpu()]++;
        OsHookCall(LOS_HOOK_TYPE_ISR_ENTER, irq);
        if (handlers[irq] != NULL) {
            handlers[irq]();
        }
        OsHookCall(LOS_HOOK_TYPE_ISR_EXIT, irq);
        g_intCount[board_cpu()]--;
        GICC_EOIR = acknowledged;
    }
}

UINT32 LOS_HwiCreate(UINT32 irq, UINT16 priority, UINT16 mode, void (*handler)(void), void *param)
{
    (void)priority;
    (void)mode;
    (void)param;
    if (irq >= PRIVATE_IRQS || handlers[irq] != NULL) {
        return 1;
    }
    handlers[irq] = handler;
    return LOS_OK;
}

void HalIrqUnmask(UINT32 irq)
{
    GICD_ISENABLER0 = 1U << irq;
}

void HalIrqSendIpi(UINT32 cores, UINT32 irq)
{
    GICD_SGIR = cores << 16 | irq;
    __asm__ volatile("dsb; isb" ::: "memory");
}

static bool is_user_stack(VADDR_T address)
{
    return address - (uintptr_t)user_stack < STACK_SIZE;
}

bool LOS_IsUserAddress(VADDR_T address)
{
    return address - USER_ASPACE_BASE < USER_ASPACE_SIZE || is_user_stack(address);
}

int LOS_ArchMmuQuery(const LosArchMmu *mmu, VADDR_T address, void *physical, UINT32 *flags)
{
    (void)physical;
    *flags = VM_MAP_REGION_FLAG_PERM_READ;
    return is_user_stack(address) && !mmu->stack_is_resident;
}

LosVmMapRegion *OsFindRegion(LosRbTree *tree, VADDR_T address, size_t length);
LosVmMapRegion *OsFindRegion(LosRbTree *tree, VADDR_T address, size_t length)
{
    (void)length;
    for (size_t i = 0; i < sizeof tree->regions / sizeof tree->regions[0]; i++) {
        if (address - tree->regions[i].range.base < tree->regions[i].range.size) {
            return &tree->regions[i];
        }
    }
    return NULL;
}

void OsIdleTask(void)
{
    __asm__ volatile("mcr p15, 0, %0, c12, c0, 0; isb" ::"r"(kernel_vectors)); /* VBAR */
    __atomic_or_fetch(&g_taskScheduled, CPUID_TO_AFFI_MASK(board_cpu()), __ATOMIC_RELEASE);
    SEV;
}

void kernel_boot(void)
{
    /* The program's code follows a page of its headers, which follows another file. */
    user_space.regionRbTree = (LosRbTree){{
        {{USER_ASPACE_BASE - 2 * PAGE_SIZE, PAGE_SIZE}, 0, {{"/lib/libc.so"}}},
        {{USER_ASPACE_BASE - PAGE_SIZE, PAGE_SIZE}, 0, {{"/bin/app"}}},
        {{USER_ASPACE_BASE, USER_ASPACE_SIZE}, 3, {{"/bin/app"}}},
    }};
    OsIdleTask();
    if (module_init() != LOS_OK) {
        board_exit(1);
    }
    if (LOSCFG_KERNEL_CORE_NUM > 1 && board_start_cpu(1, OsIdleTask)) {
        while (__atomic_load_n(&g_taskScheduled, __ATOMIC_ACQUIRE) != 3) {
            WFE;
        }
    }
}
