/* A stand-in for the names of FreeRTOS that the port uses. */
#ifndef STANDIN_FREERTOS_H
#define STANDIN_FREERTOS_H

#include <stddef.h>
#include <stdint.h>

#include "FreeRTOSConfig.h"

typedef uint32_t StackType_t;
typedef uint32_t TickType_t;
typedef unsigned long UBaseType_t;

size_t xPortGetFreeHeapSize(void);

#define portBYTE_ALIGNMENT 8
#define portUSING_MPU_WRAPPERS 1
#define configUSE_MPU_WRAPPERS_V1 0

/* Assembly in freertos_face.c has these offsets. */
typedef struct {
    uint32_t ulSystemCallStackBuffer[64];
    uint32_t *pulSystemCallStack; /* its end */
    uint32_t *pulTaskStack;       /* NULL between calls */
    uint32_t ulLinkRegisterAtSystemCallEntry;
} xSYSTEM_CALL_STACK_INFO;

typedef struct {
    xSYSTEM_CALL_STACK_INFO xSystemCallStackInfo;
} xMPU_SETTINGS;

#endif
