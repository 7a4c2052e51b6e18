/* A program that measures itself through los_perf.h. usage: self SCENARIO; data goes to stdout. */
#include <bareperf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "split.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)))

static PerfConfigAttr attr_for(UINT32 type, UINT32 id, UINT32 period, BOOL samples)
{
    return (PerfConfigAttr){.eventsCfg = {.type = type, .events = {{id, period}}, .eventsNr = 1},
                            .sampleType = PERF_RECORD_IP | PERF_RECORD_CALLCHAIN,
                            .needSample = samples};
}

static void configure(UINT32 type, UINT32 id, UINT32 period, BOOL samples)
{
    PerfConfigAttr attr = attr_for(type, id, period, samples);
    if (LOS_PerfConfig(&attr) != LOS_OK)
        exit(4);
}

static void save(void)
{
    char piece[77];
    for (UINT32 size; (size = LOS_PerfDataRead(piece, sizeof piece));)
        fwrite(piece, 1, size, stdout);
}

static void work_for(long milliseconds)
{
    wanted_ms = milliseconds;
    work(NULL);
}

static void sections(void)
{
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 250, TRUE);
    LOS_PerfStart(1);
    work_for(600);
    LOS_PerfStop();
    work_for(100);
    LOS_PerfStart(2);
    pthread_t thread;
    wanted_ms = 150;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    LOS_PerfStop();
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 250, TRUE);
    LOS_PerfStart(3);
    work_for(50);
    LOS_PerfStop();
    save();
}

static char small_buffer[20480];
static atomic_int notified, flushed;

static void count_notice(void)
{
    notified++;
}

static void count_flush(VOID *buffer, UINT32 size)
{
    CHECK(buffer == small_buffer && size == sizeof small_buffer);
    flushed++;
}

static void overflow(void)
{
    CHECK(LOS_PerfInit(small_buffer, sizeof small_buffer) == LOS_OK);
    LOS_PerfNotifyHookReg(count_notice);
    LOS_PerfFlushHookReg(count_flush);
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 250, TRUE);
    LOS_PerfStart(0);
    work_for(200);
    LOS_PerfStop();
    save();
    CHECK(notified == 1 && flushed > 0);
}

static void count(UINT32 id)
{
    configure(PERF_EVENT_TYPE_SW, id, 1, FALSE);
    for (int round = 0; round < 2; round++) {
        LOS_PerfStart(0);
        for (int i = 0; i < 50; i++) {
            usleep(100);
            void *volatile block = malloc(10);
            free(block);
        }
        LOS_PerfStop();
    }
    uint64_t total;
    CHECK(bareperf_count(0, BAREPERF_ALL_CPUS, &total) == LOS_OK);
    printf("%llu\n", (unsigned long long)total);
}

static void states(void)
{
    PerfConfigAttr attr = attr_for(PERF_EVENT_TYPE_MAX, 0, 1000, TRUE);
    CHECK(sizeof attr == 340);
    CHECK(LOS_PerfConfig(NULL) == LOS_ERRNO_PERF_CONFIG_NULL);
    CHECK(LOS_PerfConfig(&attr) == LOS_ERRNO_PERF_INVALID_PMU);
    attr = attr_for(PERF_EVENT_TYPE_SW, PERF_COUNT_SW_MAX, 1, TRUE);
    CHECK(LOS_PerfConfig(&attr) == LOS_ERRNO_PERF_PMU_CONFIG_ERROR);
    attr = attr_for(PERF_EVENT_TYPE_HW, PERF_COUNT_HW_CPU_CYCLES, 255, TRUE);
    CHECK(LOS_PerfConfig(&attr) == LOS_ERRNO_PERF_PMU_CONFIG_ERROR);
    attr = attr_for(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    attr.taskIdsNr = PERF_MAX_FILTER_TSKS + 1;
    CHECK(LOS_PerfConfig(&attr) == LOS_ERRNO_PERF_PMU_CONFIG_ERROR);
    CHECK(bareperf_start(0) == LOS_ERRNO_PERF_PMU_CONFIG_ERROR);
    CHECK(LOS_PerfInit(small_buffer, 8) == LOS_ERRNO_PERF_BUF_ERROR);
    attr.taskIdsNr = 0;
    CHECK(LOS_PerfConfig(&attr) == LOS_OK && bareperf_start(0) == LOS_OK);
    CHECK(LOS_PerfConfig(&attr) == LOS_ERRNO_PERF_STATUS_INVALID);
    CHECK(LOS_PerfInit(NULL, 0) == LOS_ERRNO_PERF_STATUS_INVALID);

    pid_t child = fork();
    if (child == 0)
        exit(bareperf_status() != PERF_STOPPED || LOS_PerfConfig(&attr) != LOS_OK);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    work_for(30);
    CHECK(bareperf_stop() == LOS_OK && bareperf_stop() == LOS_ERRNO_PERF_STATUS_INVALID);
    save();
}

static void switches(void)
{
    count(PERF_COUNT_SW_TASK_SWITCH);
}

static void allocations(void)
{
    count(PERF_COUNT_SW_MEM_ALLOC);
}

static void sample_section(UINT32 section, long milliseconds)
{
    CHECK(bareperf_start(section) == LOS_OK);
    work_for(milliseconds);
    CHECK(bareperf_stop() == LOS_OK);
}

static void least_buffer(void)
{
    CHECK(LOS_PerfInit(small_buffer, 1023) == LOS_ERRNO_PERF_BUF_ERROR);
    CHECK(LOS_PerfInit(small_buffer, 1024) == LOS_OK);
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    for (UINT32 section = 1; section <= 2; section++) {
        sample_section(section, 40);
        save();
    }
}

static void unread_sections(void)
{
    CHECK(LOS_PerfInit(small_buffer, sizeof small_buffer) == LOS_OK);
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    sample_section(1, 20);
    for (int i = 0; i < 40; i++)
        sample_section(2, 0);
    sample_section(3, 100);
    save();
}

static void save_on_flush(VOID *buffer, UINT32 size)
{
    static atomic_bool is_running;
    (void)buffer;
    (void)size;
    CHECK(!atomic_exchange(&is_running, true));
    save();
    usleep(2000);
    is_running = false;
}

static void reading_hooks(void)
{
    CHECK(LOS_PerfInit(small_buffer, 1024) == LOS_OK);
    LOS_PerfFlushHookReg(save_on_flush);
    LOS_PerfNotifyHookReg(save);
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 4000, TRUE);
    for (UINT32 section = 1; section <= 5; section++)
        sample_section(section, 25);
    save();
}

static void children(void)
{
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    LOS_PerfStart(0);
    pid_t child = fork();
    work_for(30);
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    LOS_PerfStop();
    save();
}

static void one_thread(void)
{
    PerfConfigAttr attr = attr_for(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    attr.taskIds[attr.taskIdsNr++] = (UINT32)getpid();
    CHECK(LOS_PerfConfig(&attr) == LOS_OK && bareperf_start(0) == LOS_OK);
    work_for(30);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    LOS_PerfStop();
    save();
}

static pthread_barrier_t gate;

static void *call_at_random(void *seed)
{
    PerfConfigAttr attr = attr_for(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 250, TRUE);
    pthread_barrier_wait(&gate);
    LOS_PerfConfig(&attr);
    for (UINT32 i = 0; i < 24; i++) {
        char piece[77];
        uint64_t total;
        int choice = rand_r(seed) % 8;
        attr.needSample = i % 4;
        if (choice == 0)
            LOS_PerfConfig(&attr);
        else if (choice == 1)
            LOS_PerfInit(small_buffer, sizeof small_buffer);
        else if (choice == 2)
            LOS_PerfDataRead(piece, sizeof piece);
        else if (choice == 3)
            bareperf_count(0, BAREPERF_ALL_CPUS, &total);
        else if (choice < 6)
            bareperf_start(i);
        else
            bareperf_stop();
        usleep(500);
    }
    return NULL;
}

/* Threads race from the first configuration on. Afterwards the library must still work. */
static void racing_threads(void)
{
    pthread_t threads[4];
    unsigned seeds[] = {1, 2, 3, 4};
    alarm(60);
    LOS_PerfNotifyHookReg(count_notice);
    pthread_barrier_init(&gate, NULL, 4);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_at_random, &seeds[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    bareperf_stop();
    CHECK(LOS_PerfInit(NULL, 0) == LOS_OK);
    configure(PERF_EVENT_TYPE_TIMED, PERF_COUNT_CPU_CLOCK, 1000, TRUE);
    sample_section(99, 20);
    save();
}

int main(int word_count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"sections", sections},      {"overflow", overflow},       {"states", states},
        {"switches", switches},      {"allocations", allocations}, {"least", least_buffer},
        {"unread", unread_sections}, {"hooks", reading_hooks},     {"children", children},
        {"thread", one_thread},      {"race", racing_threads},
    };
    CHECK(word_count == 2);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(words[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
