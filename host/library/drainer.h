/* The thread that empties the kernel's rings while the program runs. It is never measured. */
#ifndef BAREPERF_LIBRARY_DRAINER_H
#define BAREPERF_LIBRARY_DRAINER_H

#include "base/error.h"

#include <pthread.h>
#include <semaphore.h>

struct drainer {
    pthread_mutex_t *lock;
    void (*drain)(void); /* called without the lock */

    pthread_cond_t changed;
    sem_t has_tid;
    uint32_t tid; /* 0 until it runs */
    int wake_file;
};

/* Call both with the lock held. A thread that starts before events open does not inherit them. */
struct error *drainer_ensure_running(struct drainer *drainer);
/* From now on it drains when the file is readable, and every few milliseconds; -1 makes it rest. */
void drainer_watch(struct drainer *drainer, int wake_file);

#endif
