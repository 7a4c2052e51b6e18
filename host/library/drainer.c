#include "library/drainer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    DRAIN_INTERVAL_MS = 10
};

static void *run(void *argument)
{
    struct drainer *drainer = argument;
    pthread_setname_np(pthread_self(), "bareperf");
    drainer->tid = (uint32_t)gettid();
    sem_post(&drainer->has_tid);
    for (;;) {
        pthread_mutex_lock(drainer->lock);
        while (drainer->wake_file < 0)
            pthread_cond_wait(&drainer->changed, drainer->lock);
        struct pollfd rings = {drainer->wake_file, POLLIN, 0};
        pthread_mutex_unlock(drainer->lock);
        poll(&rings, 1, DRAIN_INTERVAL_MS);
        drainer->drain();
    }
    return NULL;
}

struct error *drainer_ensure_running(struct drainer *drainer)
{
    if (drainer->tid)
        return NULL;
    drainer->wake_file = -1;
    pthread_cond_init(&drainer->changed, NULL);
    sem_init(&drainer->has_tid, 0, 0);

    /* The program's signals are for its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run, drainer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        errno = failure;
        return error_errno("cannot start a thread");
    }
    pthread_detach(thread);
    /* The lock stays held, or a second caller would come in half way through the first's work. */
    TEMP_FAILURE_RETRY(sem_wait(&drainer->has_tid));
    return NULL;
}

void drainer_watch(struct drainer *drainer, int wake_file)
{
    drainer->wake_file = wake_file;
    pthread_cond_broadcast(&drainer->changed);
}
