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

int main(int word_count, char **words)
{
    CHECK(word_count == 2);
    if (strcmp(words[1], "sections") == 0)
        sections();
    else if (strcmp(words[1], "overflow") == 0)
        overflow();
    else if (strcmp(words[1], "states") == 0)
        states();
    else
        count(strcmp(words[1], "switches") == 0 ? PERF_COUNT_SW_TASK_SWITCH
                                                : PERF_COUNT_SW_MEM_ALLOC);
    return 0;
}
