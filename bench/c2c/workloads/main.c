/* usage: PROGRAM NAME SECONDS. Prints the CPU time of a step, in ns, summed over the threads. */
#include "workload.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS_BETWEEN_CHECKS = 1 << 15
};

struct job {
    LINE const struct workload *workload;
    int thread, cpu;
    uint64_t deadline_ns;
    double step_ns;
};

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void *work(void *argument)
{
    struct job *job = argument;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)job->cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    pthread_setname_np(pthread_self(), job->thread ? "second" : "first");
    long steps = 0;
    for (; now_ns() < job->deadline_ns; steps += STEPS_BETWEEN_CHECKS)
        job->workload->run(job->thread, STEPS_BETWEEN_CHECKS);
    job->step_ns = (double)read_clock(CLOCK_THREAD_CPUTIME_ID) / (double)(steps + !steps);
    return NULL;
}

/* The first two that this process may use, or the same one twice. */
static void choose_cpus(struct job *jobs)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int found = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && found < (jobs->workload->uses_one_cpu ? 1 : 2); cpu++) {
        if (CPU_ISSET((size_t)cpu, &allowed))
            jobs[1].cpu = jobs[found++].cpu = cpu;
    }
}

static void run_both(struct job *jobs)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        if (!jobs->workload->uses_processes) {
            pthread_create(&threads[i], NULL, work, &jobs[i]);
        } else if (fork() == 0) {
            work(&jobs[i]);
            _exit(0);
        }
    }
    for (int i = 0; i < 2; i++) {
        if (jobs->workload->uses_processes)
            wait(NULL);
        else
            pthread_join(threads[i], NULL);
    }
}

int main(int count, char **words)
{
    const struct workload *workload = workloads;
    while (count == 3 && workload->name && strcmp(workload->name, words[1]) != 0)
        workload++;
    if (count != 3 || !workload->name) {
        fprintf(stderr, "usage: %s NAME SECONDS\n", words[0]);
        return 2;
    }
    if (workload->prepare)
        workload->prepare();
    struct job *jobs =
        mmap(NULL, 2 * sizeof *jobs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t deadline_ns = now_ns() + (uint64_t)(strtod(words[2], NULL) * 1e9);
    for (int i = 0; i < 2; i++)
        jobs[i] = (struct job){.workload = workload, .thread = i, .deadline_ns = deadline_ns};
    choose_cpus(jobs);
    run_both(jobs);
    printf("%.4f\n", jobs[0].step_ns + jobs[1].step_ns);
    return 0;
}
