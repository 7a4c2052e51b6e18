/*
 * The part of bareperf_freertos.h that tells a timeline why a task does not run.
 * A macro that the application has defined stays its own, and the timeline then lacks those
 * records.
 */
#ifndef BAREPERF_FREERTOS_TIMELINE_H
#define BAREPERF_FREERTOS_TIMELINE_H

#include "bareperf_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Not for direct use. */
extern const volatile void *bareperf_freertos_suspensions; /* the scheduler's count of them */
uint32_t bareperf_freertos_number(const void *task);
void bareperf_freertos_woken_in_irq(const void *task);
void bareperf_freertos_note_stream(const void *stream);
const void *bareperf_freertos_noted_stream(void);

#ifdef __cplusplus
}
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements, and may be empty */
#define BAREPERF_FREERTOS_TRACE(ours, also)                                                        \
    do {                                                                                           \
        if (BAREPERF_TIMELINE_IS_ARMED) {                                                          \
            ours;                                                                                  \
        }                                                                                          \
        also;                                                                                      \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- In tasks.c ---- */

#define BAREPERF_FREERTOS_PRIORITY(task)                                                           \
    bareperf_hook_priority((uint32_t)(task)->uxTCBNumber, (int32_t)(task)->uxPriority,             \
                           (uint32_t)(task)->uxPriority)

/* A new priority, inherited or not, moves a ready task to another list, so it is seen here too. */
#ifndef tracePOST_MOVED_TASK_TO_READY_STATE
#ifndef BAREPERF_ALSO_tracePOST_MOVED_TASK_TO_READY_STATE
#define BAREPERF_ALSO_tracePOST_MOVED_TASK_TO_READY_STATE(task)
#endif
#define tracePOST_MOVED_TASK_TO_READY_STATE(task)                                                  \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_ready((uint32_t)(task)->uxTCBNumber);                    \
                            BAREPERF_FREERTOS_PRIORITY(task),                                      \
                            BAREPERF_ALSO_tracePOST_MOVED_TASK_TO_READY_STATE(task))
#endif

#ifndef traceTASK_DELAY
#ifndef BAREPERF_ALSO_traceTASK_DELAY
#define BAREPERF_ALSO_traceTASK_DELAY()
#endif
#define traceTASK_DELAY()                                                                          \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_block(BAREPERF_WAIT_DELAY, NULL, NULL),                  \
                            BAREPERF_ALSO_traceTASK_DELAY())
#endif

#ifndef traceTASK_DELAY_UNTIL
#ifndef BAREPERF_ALSO_traceTASK_DELAY_UNTIL
#define BAREPERF_ALSO_traceTASK_DELAY_UNTIL(tick)
#endif
#define traceTASK_DELAY_UNTIL(tick)                                                                \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_block(BAREPERF_WAIT_DELAY, NULL, NULL),                  \
                            BAREPERF_ALSO_traceTASK_DELAY_UNTIL(tick))
#endif

#ifndef traceTASK_SUSPEND
#ifndef BAREPERF_ALSO_traceTASK_SUSPEND
#define BAREPERF_ALSO_traceTASK_SUSPEND(task)
#endif
#define traceTASK_SUSPEND(task)                                                                    \
    BAREPERF_FREERTOS_TRACE((task) == bareperf_freertos_running                                    \
                                ? bareperf_hook_block(BAREPERF_WAIT_SUSPENSION, NULL, NULL)        \
                                : bareperf_hook_suspend((uint32_t)(task)->uxTCBNumber),            \
                            BAREPERF_ALSO_traceTASK_SUSPEND(task))
#endif

#ifndef traceTASK_RESUME_FROM_ISR
#ifndef BAREPERF_ALSO_traceTASK_RESUME_FROM_ISR
#define BAREPERF_ALSO_traceTASK_RESUME_FROM_ISR(task)
#endif
#define traceTASK_RESUME_FROM_ISR(task)                                                            \
    BAREPERF_FREERTOS_TRACE(bareperf_freertos_woken_in_irq(task),                                  \
                            BAREPERF_ALSO_traceTASK_RESUME_FROM_ISR(task))
#endif

#ifndef traceTASK_DELETE
#ifndef BAREPERF_ALSO_traceTASK_DELETE
#define BAREPERF_ALSO_traceTASK_DELETE(task)
#endif
#define traceTASK_DELETE(task)                                                                     \
    do {                                                                                           \
        bareperf_hook_task_end((uint32_t)(task)->uxTCBNumber);                                     \
        BAREPERF_FREERTOS_STACK_DELETED(task);                                                     \
        BAREPERF_ALSO_traceTASK_DELETE(task);                                                      \
    } while (0)
#endif

/* These have no parameter before V10.4, and the notification's index since. */
#ifndef traceTASK_NOTIFY_TAKE_BLOCK
#ifndef BAREPERF_ALSO_traceTASK_NOTIFY_TAKE_BLOCK
#define BAREPERF_ALSO_traceTASK_NOTIFY_TAKE_BLOCK(...)
#endif
#define traceTASK_NOTIFY_TAKE_BLOCK(...)                                                           \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_block(BAREPERF_WAIT_NOTIFICATION, NULL, NULL),           \
                            BAREPERF_ALSO_traceTASK_NOTIFY_TAKE_BLOCK(__VA_ARGS__))
#endif

BAREPERF_HOOK bareperf_freertos_await_notification(void)
{
    const void *stream = bareperf_freertos_noted_stream();

    bareperf_hook_block(stream != NULL ? BAREPERF_WAIT_STREAM : BAREPERF_WAIT_NOTIFICATION, stream,
                        NULL);
}

#ifndef traceTASK_NOTIFY_WAIT_BLOCK
#ifndef BAREPERF_ALSO_traceTASK_NOTIFY_WAIT_BLOCK
#define BAREPERF_ALSO_traceTASK_NOTIFY_WAIT_BLOCK(...)
#endif
#define traceTASK_NOTIFY_WAIT_BLOCK(...)                                                           \
    BAREPERF_FREERTOS_TRACE(bareperf_freertos_await_notification(),                                \
                            BAREPERF_ALSO_traceTASK_NOTIFY_WAIT_BLOCK(__VA_ARGS__))
#endif

#ifndef traceTASK_NOTIFY_WAIT
#ifndef BAREPERF_ALSO_traceTASK_NOTIFY_WAIT
#define BAREPERF_ALSO_traceTASK_NOTIFY_WAIT(...)
#endif
#define traceTASK_NOTIFY_WAIT(...)                                                                 \
    BAREPERF_FREERTOS_TRACE((void)bareperf_freertos_noted_stream(),                                \
                            BAREPERF_ALSO_traceTASK_NOTIFY_WAIT(__VA_ARGS__))
#endif

#define BAREPERF_FREERTOS_NOTIFIED_IN_IRQ()                                                        \
    bareperf_freertos_woken_in_irq(ucOriginalNotifyState == taskWAITING_NOTIFICATION ? pxTCB : NULL)

#ifndef traceTASK_NOTIFY_FROM_ISR
#ifndef BAREPERF_ALSO_traceTASK_NOTIFY_FROM_ISR
#define BAREPERF_ALSO_traceTASK_NOTIFY_FROM_ISR(...)
#endif
#define traceTASK_NOTIFY_FROM_ISR(...)                                                             \
    BAREPERF_FREERTOS_TRACE(BAREPERF_FREERTOS_NOTIFIED_IN_IRQ(),                                   \
                            BAREPERF_ALSO_traceTASK_NOTIFY_FROM_ISR(__VA_ARGS__))
#endif

#ifndef traceTASK_NOTIFY_GIVE_FROM_ISR
#ifndef BAREPERF_ALSO_traceTASK_NOTIFY_GIVE_FROM_ISR
#define BAREPERF_ALSO_traceTASK_NOTIFY_GIVE_FROM_ISR(...)
#endif
#define traceTASK_NOTIFY_GIVE_FROM_ISR(...)                                                        \
    BAREPERF_FREERTOS_TRACE(BAREPERF_FREERTOS_NOTIFIED_IN_IRQ(),                                   \
                            BAREPERF_ALSO_traceTASK_NOTIFY_GIVE_FROM_ISR(__VA_ARGS__))
#endif

/* ---- In queue.c ---- */

#define BAREPERF_FREERTOS_IS_MUTEX(queue)                                                          \
    ((queue)->ucQueueType == queueQUEUE_TYPE_MUTEX ||                                              \
     (queue)->ucQueueType == queueQUEUE_TYPE_RECURSIVE_MUTEX)

/* In V10.0, pxMutexHolder is a macro that stands for the member pcTail. Later it is no macro. */
#define BAREPERF_FREERTOS_HOLDER(queue) BAREPERF_FREERTOS_HOLDER_BY(pxMutexHolder, queue)
#define BAREPERF_FREERTOS_HOLDER_BY(name, queue) BAREPERF_FREERTOS_HOLDER_PASTE(name, queue)
#define BAREPERF_FREERTOS_HOLDER_PASTE(name, queue) BAREPERF_FREERTOS_HOLDER_IN_##name(queue)
#define BAREPERF_FREERTOS_HOLDER_IN_pcTail(queue) (queue)->pcTail
#define BAREPERF_FREERTOS_HOLDER_IN_pxMutexHolder(queue) (queue)->u.xSemaphore.xMutexHolder

#if defined(configQUEUE_REGISTRY_SIZE) && configQUEUE_REGISTRY_SIZE > 0
#define BAREPERF_FREERTOS_QUEUE_NAME(queue) pcQueueGetName(queue)
#else
#define BAREPERF_FREERTOS_QUEUE_NAME(queue) NULL
#endif

BAREPERF_HOOK bareperf_freertos_await_queue(const void *queue, const char *name, bool has_items,
                                            bool is_mutex, const void *holder)
{
    if (is_mutex && holder != NULL) {
        bareperf_hook_holder(queue, bareperf_freertos_number(holder));
    }
    bareperf_hook_block(is_mutex    ? BAREPERF_WAIT_MUTEX
                        : has_items ? BAREPERF_WAIT_QUEUE
                                    : BAREPERF_WAIT_SEMAPHORE,
                        queue, name);
}

#define BAREPERF_FREERTOS_AWAIT_QUEUE(queue)                                                       \
    bareperf_freertos_await_queue(queue, BAREPERF_FREERTOS_QUEUE_NAME(queue),                      \
                                  (queue)->uxItemSize != 0, BAREPERF_FREERTOS_IS_MUTEX(queue),     \
                                  BAREPERF_FREERTOS_HOLDER(queue))

#ifndef traceBLOCKING_ON_QUEUE_PEEK
#ifndef BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_PEEK
#define BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_PEEK(queue)
#endif
#define traceBLOCKING_ON_QUEUE_PEEK(queue)                                                         \
    BAREPERF_FREERTOS_TRACE(BAREPERF_FREERTOS_AWAIT_QUEUE(queue),                                  \
                            BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_PEEK(queue))
#endif

#ifndef traceBLOCKING_ON_QUEUE_SEND
#ifndef BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_SEND
#define BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_SEND(queue)
#endif
#define traceBLOCKING_ON_QUEUE_SEND(queue)                                                         \
    BAREPERF_FREERTOS_TRACE(BAREPERF_FREERTOS_AWAIT_QUEUE(queue),                                  \
                            BAREPERF_ALSO_traceBLOCKING_ON_QUEUE_SEND(queue))
#endif

#define BAREPERF_FREERTOS_FIRST_IN(list)                                                           \
    (listLIST_IS_EMPTY(&(list)) ? NULL : listGET_OWNER_OF_HEAD_ENTRY(&(list)))
#define BAREPERF_FREERTOS_IS_WANTED(queue) (!listLIST_IS_EMPTY(&(queue)->xTasksWaitingToReceive))

/* A mutex's holder can be read when a task comes to wait. A semaphore keeps no such record. */
#ifndef traceQUEUE_RECEIVE
#ifndef BAREPERF_ALSO_traceQUEUE_RECEIVE
#define BAREPERF_ALSO_traceQUEUE_RECEIVE(queue)
#endif
#define traceQUEUE_RECEIVE(queue)                                                                  \
    do {                                                                                           \
        if (BAREPERF_TIMELINE_IS_ARMED && (queue)->uxItemSize == 0 &&                              \
            (queue)->uxMessagesWaiting == 1 &&                                                     \
            (!BAREPERF_FREERTOS_IS_MUTEX(queue) || BAREPERF_FREERTOS_IS_WANTED(queue))) {          \
            bareperf_hook_holder(queue, bareperf_freertos_number(bareperf_freertos_running));      \
        }                                                                                          \
        BAREPERF_ALSO_traceQUEUE_RECEIVE(queue);                                                   \
    } while (0)
#endif

#ifndef traceQUEUE_SEND_FROM_ISR
#ifndef BAREPERF_ALSO_traceQUEUE_SEND_FROM_ISR
#define BAREPERF_ALSO_traceQUEUE_SEND_FROM_ISR(queue)
#endif
#define traceQUEUE_SEND_FROM_ISR(queue)                                                            \
    BAREPERF_FREERTOS_TRACE(bareperf_freertos_woken_in_irq(                                        \
                                BAREPERF_FREERTOS_FIRST_IN((queue)->xTasksWaitingToReceive)),      \
                            BAREPERF_ALSO_traceQUEUE_SEND_FROM_ISR(queue))
#endif

#ifndef traceQUEUE_RECEIVE_FROM_ISR
#ifndef BAREPERF_ALSO_traceQUEUE_RECEIVE_FROM_ISR
#define BAREPERF_ALSO_traceQUEUE_RECEIVE_FROM_ISR(queue)
#endif
#define traceQUEUE_RECEIVE_FROM_ISR(queue)                                                         \
    BAREPERF_FREERTOS_TRACE(                                                                       \
        bareperf_freertos_woken_in_irq(BAREPERF_FREERTOS_FIRST_IN((queue)->xTasksWaitingToSend)),  \
        BAREPERF_ALSO_traceQUEUE_RECEIVE_FROM_ISR(queue))
#endif

/* ---- In event_groups.c and stream_buffer.c ---- */

#ifndef traceEVENT_GROUP_WAIT_BITS_BLOCK
#ifndef BAREPERF_ALSO_traceEVENT_GROUP_WAIT_BITS_BLOCK
#define BAREPERF_ALSO_traceEVENT_GROUP_WAIT_BITS_BLOCK(group, wanted)
#endif
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, wanted)                                            \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_block(BAREPERF_WAIT_EVENT, group, NULL),                 \
                            BAREPERF_ALSO_traceEVENT_GROUP_WAIT_BITS_BLOCK(group, wanted))
#endif

#ifndef traceEVENT_GROUP_SYNC_BLOCK
#ifndef BAREPERF_ALSO_traceEVENT_GROUP_SYNC_BLOCK
#define BAREPERF_ALSO_traceEVENT_GROUP_SYNC_BLOCK(group, set, wanted)
#endif
#define traceEVENT_GROUP_SYNC_BLOCK(group, set, wanted)                                            \
    BAREPERF_FREERTOS_TRACE(bareperf_hook_block(BAREPERF_WAIT_EVENT, group, NULL),                 \
                            BAREPERF_ALSO_traceEVENT_GROUP_SYNC_BLOCK(group, set, wanted))
#endif

/* A stream waits for a notification, which may have come already. So the wait is recorded there. */
#ifndef traceBLOCKING_ON_STREAM_BUFFER_SEND
#ifndef BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_SEND
#define BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_SEND(stream)
#endif
#define traceBLOCKING_ON_STREAM_BUFFER_SEND(stream)                                                \
    BAREPERF_FREERTOS_TRACE(bareperf_freertos_note_stream(stream),                                 \
                            BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_SEND(stream))
#endif

#ifndef traceBLOCKING_ON_STREAM_BUFFER_RECEIVE
#ifndef BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_RECEIVE
#define BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream)
#endif
#define traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream)                                             \
    BAREPERF_FREERTOS_TRACE(bareperf_freertos_note_stream(stream),                                 \
                            BAREPERF_ALSO_traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream))
#endif

#endif
