#ifndef STANDIN_TASK_H
#define STANDIN_TASK_H

/* As in the kernel, only the scheduler's own file sees inside a task. */
typedef struct tskTaskControlBlock *TaskHandle_t;

TaskHandle_t xTaskGetIdleTaskHandle(void);

#endif
