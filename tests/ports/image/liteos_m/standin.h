/* A stand-in for the names of LiteOS-M that the port uses. The build makes each of the kernel's
 * headers a line that includes this one. */
#ifndef STANDIN_LITEOS_M_H
#define STANDIN_LITEOS_M_H

#include "los_perf.h"

#include <stdint.h>
#include <stdio.h>

#define LOSCFG_USE_SYSTEM_DEFINED_INTERRUPT 1
#define OS_SYS_VECTOR_CNT 16U
#define PRINTK printf

#define OS_INT_ACTIVE (LOS_HwiCurIrqNum() != 0)
#define OS_TASK_STATUS_PEND 0x08U
#define OS_TASK_STATUS_SUSPEND 0x10U
#define OS_TASK_STATUS_DELAY 0x20U

typedef struct {
    UINT32 taskID;
    const CHAR *taskName;
    UINT32 topOfStack;
    UINT32 stackSize;
    UINT16 taskStatus, priority;
    void *taskMux, *taskSem;
    struct {
        void *pstNext;
    } pendList;
} LosTaskCB;

typedef struct {
    LosTaskCB *owner;
} LosMuxCB;

extern struct running_tasks {
    LosTaskCB *runTask;
    LosTaskCB *newTask;
} g_losTask;
extern LosTaskCB *g_taskCBArray;
extern UINT32 g_taskMaxNum, g_idleTaskID;

UINT32 LOS_TaskDelay(UINT32 ticks);
UINT32 LOS_MS2Tick(UINT32 ms);

typedef void (*HWI_PROC_FUNC)(void);
UINT32 LOS_IntLock(void);
void LOS_IntRestore(UINT32 saved);
UINT32 LOS_HwiCurIrqNum(void);
UINT32 LOS_HwiCreate(UINT32 irq, UINT16 priority, UINT16 mode, HWI_PROC_FUNC handler, void *param);
void *ArchGetHwiFrom(void);

#define CMD_TYPE_EX 2
#define XARGS 0xFFFFFFFFU
typedef UINT32 (*CmdCallBackFunc)(UINT32 argc, const CHAR **argv);
UINT32 OsShellInit(void);
UINT32 osCmdReg(int type, const CHAR *name, UINT32 arguments, CmdCallBackFunc function);
INT32 UartGetc(void);

#endif
