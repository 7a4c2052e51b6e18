#ifndef STANDIN_TASK_H
#define STANDIN_TASK_H

/* As in the kernel, only the scheduler's own file sees inside a task. */
typedef struct tskTaskControlBlock *TaskHandle_t;

TaskHandle_t xTaskGetIdleTaskHandle(void);

/* As in an MPU port, a call from outside the kernel is a system call. */
#ifndef MPU_WRAPPERS_INCLUDED_FROM_API_FILE
TaskHandle_t MPU_xTaskGetIdleTaskHandle(void);
#define xTaskGetIdleTaskHandle MPU_xTaskGetIdleTaskHandle
#endif

#endif
