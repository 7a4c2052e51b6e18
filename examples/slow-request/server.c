/* A server whose requests take 0.1 ms, except for the one that meets the cache's compaction. */
#include <bareperf.h>

#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noinline)) void compute(long microseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        for (volatile int i = 0; i < 2000; i++)
            continue;
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
             microseconds);
}

static void *compact_cache(void *unused)
{
    prctl(PR_SET_NAME, "compactor");
    usleep(200000);
    pthread_mutex_lock(&cache_lock);
    compute(50000);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

static void look_up(void)
{
    pthread_mutex_lock(&cache_lock);
    compute(100);
    pthread_mutex_unlock(&cache_lock);
}

int main(void)
{
    pthread_t compactor;
    pthread_create(&compactor, NULL, compact_cache, NULL);
    for (int i = 0; i < 500; i++) {
        bareperf_span_begin("request");
        look_up();
        bareperf_span_end("request");
        usleep(1000);
    }
    return pthread_join(compactor, NULL);
}
