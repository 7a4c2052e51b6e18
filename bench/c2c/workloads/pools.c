/* Work that moves between the threads, so that in time each of them uses every job's data. */
#include "workload.h"

enum {
    JOBS = 5,
    WAITING_JOBS = JOBS - 2,
    LONG_JOB = 1 << 15,
#ifdef PADDED
    /* Padded steps are quicker, and turns far shorter than 100 microseconds look like contention.
     */
    SHORT_JOB = LONG_JOB,
#else
    SHORT_JOB = 1 << 13,
#endif
    BINS = 64,
};

static struct {
    LINE atomic_int job;
} waiting[WAITING_JOBS] = {{2}, {3}, {4}};

/* Trades the thread's job for one that is waiting. No job is ever in two hands. */
static int next_job(int thread)
{
    static _Thread_local int job, trades;
    job = atomic_exchange(&waiting[trades % WAITING_JOBS].job, trades ? job : thread);
    trades++;
    return job;
}

static LINE struct {
    APART atomic_long count;
} counters[JOBS];

static void count_in_jobs(int thread, long steps, long job_steps)
{
    for (long done = 0; done < steps; done += job_steps) {
        atomic_long *count = &counters[next_job(thread)].count;
        REPEAT(job_steps) BUMP(count);
    }
}

static void long_jobs(int thread, long steps)
{
    count_in_jobs(thread, steps, LONG_JOB);
}

static void short_jobs(int thread, long steps)
{
    count_in_jobs(thread, steps, SHORT_JOB);
}

static LINE struct session {
    APART volatile int requests;
    volatile int bytes;
    volatile int request_size;
} sessions[JOBS];

static void job_objects(int thread, long steps)
{
    struct session *session = &sessions[next_job(thread)];
    REPEAT(steps)
    {
        session->requests++;
        session->bytes += session->request_size;
        atomic_thread_fence(memory_order_seq_cst);
    }
}

static LINE struct {
    APART atomic_long count;
} bins[BINS][JOBS];

static void job_columns(int thread, long steps)
{
    int job = next_job(thread);
    uint64_t random = now_ns();
    REPEAT(steps) BUMP(&bins[(random = churn(random, 1)) >> 58][job].count);
}

static LINE struct {
    APART atomic_long counts[4];
} totals[2];

/* Here too every thread uses every counter, but with no turns. */
static void any_counter(int thread, long steps)
{
    atomic_long *counts = totals[OWN_IF_PADDED(thread)].counts;
    uint64_t random = now_ns();
    REPEAT(steps) BUMP(&counts[(random = churn(random, 1)) >> 62]);
}

/* The threads move from one counter to the next together. */
static void current_counter(int thread, long steps)
{
    atomic_long *count = &totals[OWN_IF_PADDED(thread)].counts[now_ns() / 10000000 % 4];
    REPEAT(steps) BUMP(count);
}

const struct workload workloads[] = {
    {.name = "long-jobs", long_jobs},
    {.name = "short-jobs", short_jobs},
    {.name = "job-objects", job_objects},
    {.name = "job-columns", job_columns},
    {.name = "any-counter", any_counter},
    {.name = "current-counter", current_counter},
    {0},
};
