#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Each worker has tables of its own, so more than this costs memory and gains little. */
enum {
    MAX_WORKERS = 16
};

struct batch {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct worker {
    struct batch *batch;
    unsigned number;
    pthread_t thread;
    struct error *error;
    size_t failed_index;
};

static unsigned worker_count;

static void count_workers(void)
{
    const char *chosen = getenv("BAREPERF_THREADS");
    long count = chosen ? strtol(chosen, NULL, 10) : 0;
    cpu_set_t allowed;
    if (count <= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    worker_count = (unsigned)MAX(1, MIN(count, MAX_WORKERS));
}

unsigned parallel_worker_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_workers);
    return worker_count;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct batch *batch = worker->batch;
    for (size_t index; (index = atomic_fetch_add(&batch->next, 1)) < batch->count;) {
        worker->error = batch->job(batch->context, index, worker->number);
        if (worker->error) {
            worker->failed_index = index;
            atomic_store(&batch->next, batch->count);
            break;
        }
    }
    return NULL;
}

struct error *parallel_for(size_t count, parallel_job *job, void *context)
{
    struct batch batch = {job, context, count, 0};
    struct worker workers[MAX_WORKERS] = {{.batch = &batch}};
    size_t wanted = MIN(count, parallel_worker_count());
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.batch = &batch, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break; /* the others take its share */
    }
    work(&workers[0]);

    struct worker *first = &workers[0];
    for (struct worker *other = workers + 1; other < workers + started; other++) {
        pthread_join(other->thread, NULL);
        if (other->error && (!first->error || other->failed_index < first->failed_index)) {
            error_free(first->error);
            first = other;
        } else {
            error_free(other->error);
        }
    }
    return first->error;
}
