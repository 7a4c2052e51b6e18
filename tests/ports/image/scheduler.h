/* The scheduler under the stand-ins for FreeRTOS, LiteOS-M and the template's kernel. Each of those
 * gives it one kernel's face: the structures and the hook calls that its port relies on. */
#ifndef PORTS_SCHEDULER_H
#define PORTS_SCHEDULER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TICK_HZ 1000U
#define MAX_THREADS 6U
#define IDLE_THREAD 0U

/* Threads are numbered in the order of their creation. */
void face_created(uint32_t thread, const char *name, uint32_t *stack, size_t words);
/* At each decision, also when the same thread goes on. */
void face_switch(uint32_t thread);
void face_interrupt(bool is_tick);
void face_allocated(void *block, size_t size);
/* At each lock of the mutex. */
void face_lock(bool waits);
void face_queue_wait(void);
void face_delay(void);
/* After any of those waits. */
void face_wake(uint32_t thread);

uint32_t scheduler_mutex_holder(void);

#endif
