/* The calls of los_perf.h, and those of bareperf.h that make sense on Linux. */
#include "bareperf.h"
#include "base/notice.h"
#include "library/drainer.h"
#include "library/request.h"
#include "library/serving.h"
#include "record/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DEFAULT_BUFFER_SIZE = 32 << 20,
    SMALLEST_BUFFER_SIZE = 1024
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * Hooks run one at a time, so that those that read get the bytes in order, and none is left running
 * after a stop. This is taken before the other lock.
 */
static pthread_mutex_t hook_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_in_hook;

static void drain(void);

/* The lock guards all of it. Hooks run without it, so that they may call the API. */
static struct {
    struct monitor *monitor;                  /* NULL until a configuration is accepted */
    struct monitor *volatile parents_monitor; /* so that a child's leak checker finds it held */
    PerfConfigAttr attr;
    uint32_t default_scope;
    bool is_running;
    uint64_t start_ns, stop_ns;

    struct backlog backlog;
    void *default_buffer;
    bool is_past_watermark, owes_flush;
    PERF_BUF_NOTIFY_HOOK notify_hook;
    PERF_BUF_FLUSH_HOOK flush_hook;
    struct drainer drainer;
} state = {.drainer = {.lock = &lock, .drain = drain}};

static bool is_past_watermark(void)
{
    return backlog_size(&state.backlog) >= state.backlog.capacity / PERF_BUFFER_WATERMARK_ONE_N;
}

/* Call it without the lock. What a hook itself calls runs no hooks. */
static void run_hooks(void)
{
    if (is_in_hook)
        return;
    pthread_mutex_lock(&hook_lock);
    pthread_mutex_lock(&lock);
    struct backlog backlog = state.backlog;
    bool is_past = backlog.ring && is_past_watermark();
    PERF_BUF_NOTIFY_HOOK notify = is_past && !state.is_past_watermark ? state.notify_hook : NULL;
    PERF_BUF_FLUSH_HOOK flush = state.owes_flush && backlog.ring ? state.flush_hook : NULL;
    state.is_past_watermark = is_past;
    state.owes_flush = false;
    pthread_mutex_unlock(&lock);

    is_in_hook = true;
    if (flush)
        flush(backlog.ring, (UINT32)backlog.capacity);
    if (notify)
        notify();
    is_in_hook = false;
    pthread_mutex_unlock(&hook_lock);
}

static void drain(void)
{
    pthread_mutex_lock(&lock);
    size_t before = state.backlog.used;
    bool is_running = state.is_running;
    if (is_running)
        monitor_drain(state.monitor);
    state.owes_flush |= state.backlog.used != before;
    pthread_mutex_unlock(&lock);
    if (is_running)
        run_hooks();
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The events stay the parent's, so the child must neither stop nor close them. */
static void after_fork_in_child(void)
{
    if (state.monitor)
        state.parents_monitor = state.monitor;
    state.monitor = NULL;
    state.is_running = false;
    state.drainer.tid = 0;
    if (!is_in_hook) /* its holder, if any, is a thread that the child lacks */
        pthread_mutex_init(&hook_lock, NULL);
    backlog_reset(&state.backlog, state.backlog.ring, state.backlog.capacity);
    pthread_mutex_unlock(&lock);
}

/* A probe on malloc would outlive the process. */
static void at_exit(void)
{
    pthread_mutex_lock(&lock);
    if (state.is_running)
        drainer_watch(&state.drainer, -1);
    state.is_running = false;
    monitor_close(state.monitor);
    state.monitor = NULL;
    pthread_mutex_unlock(&lock);
}

/* From the start, since any call may hold a lock while another thread forks. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void watch_exit(void)
{
    atexit(at_exit);
}

void library_set_default_scope(uint32_t scope)
{
    pthread_mutex_lock(&lock);
    state.default_scope = scope;
    pthread_mutex_unlock(&lock);
}

size_t library_unread_size(void)
{
    pthread_mutex_lock(&lock);
    size_t size = backlog_size(&state.backlog);
    pthread_mutex_unlock(&lock);
    return size;
}

static void use_default_buffer(void)
{
    if (!state.default_buffer)
        state.default_buffer = mem_resize(NULL, DEFAULT_BUFFER_SIZE, 1);
    backlog_reset(&state.backlog, state.default_buffer, DEFAULT_BUFFER_SIZE);
}

UINT32 LOS_PerfInit(VOID *buf, UINT32 size)
{
    pthread_mutex_lock(&lock);
    UINT32 result = state.is_running                     ? LOS_ERRNO_PERF_STATUS_INVALID
                    : buf && size < SMALLEST_BUFFER_SIZE ? LOS_ERRNO_PERF_BUF_ERROR
                                                         : LOS_OK;
    if (result == LOS_OK && buf)
        backlog_reset(&state.backlog, buf, size);
    else if (result == LOS_OK)
        use_default_buffer();
    state.is_past_watermark &= result != LOS_OK;
    pthread_mutex_unlock(&lock);
    return result;
}

static struct error *open_monitor(struct monitor_request *request)
{
    struct measure_options *options = &request->options;
    bool has_filter = options->pids.count || options->tids.count;
    options->omits_children = options->tids.count;
    options->omits_processes = has_filter || state.default_scope == SCOPE_THIS_PROCESS;
    if (!has_filter && state.default_scope == SCOPE_WHOLE_SYSTEM)
        options->is_system_wide = true;
    else if (!has_filter)
        vec_push(&options->pids, state.default_scope == SCOPE_THIS_PROCESS ? (uint32_t)getpid()
                                                                           : state.default_scope);
    if (!state.backlog.ring)
        use_default_buffer();

    struct error *error = drainer_ensure_running(&state.drainer);
    options->omitted_tid = state.drainer.tid;
    if (!error)
        error = monitor_open(request, &state.backlog, &state.monitor);
    if (error)
        error->number = (int)(error->number == ENODEV ? LOS_ERRNO_PERF_INVALID_PMU
                                                      : LOS_ERRNO_PERF_PMU_CONFIG_ERROR);
    return error;
}

static UINT32 configure(const PerfConfigAttr *attr)
{
    if (state.is_running) {
        notice_note("cannot configure: a measurement is running; stop it first");
        return LOS_ERRNO_PERF_STATUS_INVALID;
    }
    monitor_close(state.monitor);
    state.monitor = NULL;
    state.attr = *attr;
    struct monitor_request request = {0};
    struct error *error = request_from_attr(attr, &request);
    if (!error)
        error = open_monitor(&request);
    monitor_request_free(&request);
    if (!error)
        return LOS_OK;
    notice_note("%s", error->message);
    UINT32 code = (UINT32)error->number;
    error_free(error);
    return code;
}

UINT32 LOS_PerfConfig(PerfConfigAttr *attr)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!attr)
        return LOS_ERRNO_PERF_CONFIG_NULL;
    pthread_once(&once, watch_exit);
    pthread_mutex_lock(&lock);
    UINT32 result = configure(attr);
    pthread_mutex_unlock(&lock);
    return result;
}

uint32_t bareperf_start(uint32_t section)
{
    pthread_mutex_lock(&lock);
    uint32_t result = state.is_running ? LOS_ERRNO_PERF_STATUS_INVALID
                      : !state.monitor ? LOS_ERRNO_PERF_PMU_CONFIG_ERROR
                                       : LOS_OK;
    if (result == LOS_OK) {
        drainer_watch(&state.drainer, monitor_wake_file(state.monitor));
        monitor_start(state.monitor, section);
        state.is_running = true;
        state.start_ns = record_clock_ns();
    }
    pthread_mutex_unlock(&lock);
    if (result == LOS_OK)
        run_hooks();
    return result;
}

uint32_t bareperf_stop(void)
{
    pthread_mutex_lock(&lock);
    bool was_running = state.is_running;
    if (was_running) {
        state.stop_ns = record_clock_ns();
        state.is_running = false;
        monitor_stop(state.monitor);
        drainer_watch(&state.drainer, -1);
        state.owes_flush = true;
    }
    pthread_mutex_unlock(&lock);
    if (was_running)
        run_hooks();
    return was_running ? LOS_OK : LOS_ERRNO_PERF_STATUS_INVALID;
}

enum PerfStatus bareperf_status(void)
{
    pthread_mutex_lock(&lock);
    bool is_running = state.is_running;
    pthread_mutex_unlock(&lock);
    return is_running ? PERF_STARTED : PERF_STOPPED;
}

uint64_t bareperf_elapsed_us(void)
{
    pthread_mutex_lock(&lock);
    uint64_t elapsed_ns = (state.is_running ? record_clock_ns() : state.stop_ns) - state.start_ns;
    pthread_mutex_unlock(&lock);
    return elapsed_ns / 1000;
}

/*
 * Each event's total, then its rows for single CPUs. A timed event counts periods, as on a target.
 */
static struct counts read_counts(PerfEventConfig *events)
{
    struct counts counts = {0};
    pthread_mutex_lock(&lock);
    if (state.monitor)
        monitor_read_counts(state.monitor, &counts);
    *events = state.attr.eventsCfg;
    pthread_mutex_unlock(&lock);
    size_t event_count = 0;
    vec_each(row, &counts.rows) {
        event_count += row->cpu == NO_ID;
        if (events->type == PERF_EVENT_TYPE_TIMED && event_count)
            row->count /= MAX(events->events[event_count - 1].period, SHORTEST_TIMED_PERIOD_US);
    }
    return counts;
}

uint32_t bareperf_count(uint32_t event, uint32_t cpu, uint64_t *count)
{
    if (!count)
        return LOS_ERRNO_PERF_CONFIG_NULL;
    PerfEventConfig events;
    struct counts counts = read_counts(&events);
    uint32_t result = LOS_ERRNO_PERF_PMU_CONFIG_ERROR;
    uint64_t event_count = 0;
    vec_each(row, &counts.rows) {
        event_count += row->cpu == NO_ID;
        if (event_count == (uint64_t)event + 1 && row->cpu == cpu && !row->reason) {
            *count = row->count;
            result = LOS_OK;
        }
    }
    counts_free(&counts);
    return result;
}

static void print_counts(void)
{
    PerfEventConfig events;
    struct counts counts = read_counts(&events);
    size_t event_count = 0;
    vec_each(row, &counts.rows) {
        event_count += row->cpu == NO_ID;
        uint32_t id = events.events[event_count ? event_count - 1 : 0].eventId;
        const char *name = bareperf_event_name(events.type, id);
        if (row->reason && row->cpu == NO_ID)
            fprintf(stderr, "[%s] not counted: %s\n", name, row->reason);
        else if (!row->reason && row->cpu != NO_ID)
            fprintf(stderr, "[%s] eventType: 0x%x [core %u]: %" PRIu64 "\n", name, id, row->cpu,
                    row->count);
    }
    counts_free(&counts);
}

VOID LOS_PerfStart(UINT32 sectionId)
{
    uint32_t result = bareperf_start(sectionId);
    if (result != LOS_OK)
        notice_note("cannot start: %s",
                    result == LOS_ERRNO_PERF_STATUS_INVALID ? "already running" : "not configured");
}

VOID LOS_PerfStop(VOID)
{
    if (bareperf_stop() != LOS_OK) {
        notice_note("cannot stop: not running");
        return;
    }
    print_counts();
    fprintf(stderr, "time used: %.6f(s)\n", (double)bareperf_elapsed_us() / 1e6);
}

UINT32 LOS_PerfDataRead(CHAR *dest, UINT32 size)
{
    pthread_mutex_lock(&lock);
    bool flushes = state.flush_hook && !is_in_hook;
    state.owes_flush |= flushes;
    pthread_mutex_unlock(&lock);
    if (flushes)
        run_hooks();

    pthread_mutex_lock(&lock);
    size_t taken = dest ? backlog_take(&state.backlog, dest, size) : 0;
    state.is_past_watermark &= is_past_watermark();
    pthread_mutex_unlock(&lock);
    return (UINT32)taken;
}

VOID LOS_PerfNotifyHookReg(PERF_BUF_NOTIFY_HOOK func)
{
    pthread_mutex_lock(&lock);
    state.notify_hook = func;
    pthread_mutex_unlock(&lock);
}

VOID LOS_PerfFlushHookReg(PERF_BUF_FLUSH_HOOK func)
{
    pthread_mutex_lock(&lock);
    state.flush_hook = func;
    pthread_mutex_unlock(&lock);
}
