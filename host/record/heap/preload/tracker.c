#include "record/heap/preload/tracker.h"

#include "base/hash.h"
#include "record/heap/preload/glibc.h"
#include "record/heap/preload/stack.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WORKSPACE_COUNT = 64,
    /* A thread usually gets its name early, and asking for it takes a system call. */
    EARLY_NAME_CHECKS = 64,
    NAME_CHECK_INTERVAL_NS = 10000000,
};

/* The kernel gives a forked child zeros here, however it was forked, so it starts afresh. */
struct process {
    _Atomic uint32_t heap; /* 0 until the recorder has been told of it */
    atomic_bool is_announcing;
    pid_t pid;
    struct {
        _Alignas(HEAP_LINE_BYTES) atomic_bool is_taken;
    } claims[WORKSPACE_COUNT];
    struct code_cache code;
    struct workspace workspaces[WORKSPACE_COUNT];
};

struct thread {
    uint32_t heap, tid;
    size_t bytes_after_point; /* to the end of its run */
    uint64_t random;
    uint64_t allocation_count, last_time, name_due;
    char name[HEAP_TASK_NAME_BYTES];
    volatile bool is_tracking; /* so an allocation is a signal handler's, or the C library's */
};

PER_THREAD size_t bytes_before_point;
static PER_THREAD struct thread thread;
static struct heap_channel *channel;
static struct process *process;

/* A child would otherwise sample the very allocations that its siblings do. */
static void leave_parents_points(void)
{
    bytes_before_point = 0;
}

static void attach(void)
{
    channel = sender_attach();
    if (!channel)
        return;
    struct process *memory =
        mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || madvise(memory, sizeof *memory, MADV_WIPEONFORK) != 0)
        sender_count_loss();
    else
        process = memory;
}

static bool is_attached(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!process)
        pthread_once(&once, attach);
    return process && sender_is_open();
}

static size_t claim_workspace(void)
{
    for (size_t tried = 0;; tried++) {
        size_t index = (thread.tid + tried) % WORKSPACE_COUNT;
        if (!atomic_exchange_explicit(&process->claims[index].is_taken, true, memory_order_acquire))
            return index;
        if (tried >= WORKSPACE_COUNT)
            sched_yield();
    }
}

static void leave_workspace(size_t index)
{
    atomic_store_explicit(&process->claims[index].is_taken, false, memory_order_release);
}

static void announce_process(void)
{
    size_t index = claim_workspace();
    char *path = process->workspaces[index].code.path;
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
    uint32_t heap = atomic_fetch_add(&channel->heap_count, 1) + 1;
    process->pid = getpid();
    sender_send((struct heap_message){MESSAGE_START, .address = own_pid_namespace(), .heap = heap,
                                      .tid = (uint32_t)process->pid},
                path, (size_t)MAX(length, 0));
    leave_workspace(index);
    process->heap = heap;
}

/* Puts a point in the next run, which starts after this many bytes. */
static void place_point(size_t bytes_before_run)
{
    /* SplitMix64 */
    uint64_t random = thread.random += 0x9e3779b97f4a7c15U;
    random = (random ^ random >> 30) * 0xbf58476d1ce4e5b9U;
    random = (random ^ random >> 27) * 0x94d049bb133111ebU;
    size_t place = (size_t)((random >> 32) * channel->interval >> 32);
    bytes_before_point = bytes_before_run + place;
    thread.bytes_after_point = channel->interval - place;
}

static void join_process(void)
{
    if (!process->heap && !atomic_exchange(&process->is_announcing, true))
        announce_process();
    while (!process->heap)
        sched_yield();
    thread = (struct thread){process->heap, (uint32_t)gettid(), .random = hash_word(sender_time()),
                             .is_tracking = true};
    if (channel->interval)
        place_point(0);
}

/* False if nothing is to be recorded now. Else call end_tracking(). */
static bool begin_tracking(void)
{
    /* The loader allocates before there is an environment. */
    if (thread.is_tracking || (!process && !environ))
        return false;
    thread.is_tracking = true;
    if (!is_attached()) {
        bytes_before_point = SIZE_MAX;
        thread.is_tracking = false;
        return false;
    }
    if (!thread.heap || thread.heap != process->heap)
        join_process();
    return true;
}

static void end_tracking(void)
{
    thread.is_tracking = false;
}

static struct heap_message message_of(enum heap_message_kind kind)
{
    return (struct heap_message){(uint8_t)kind, .heap = thread.heap, .tid = thread.tid};
}

static void check_name(void)
{
    if (thread.allocation_count++ >= EARLY_NAME_CHECKS && thread.last_time < thread.name_due)
        return;
    thread.name_due = thread.last_time + NAME_CHECK_INTERVAL_NS;
    char name[HEAP_TASK_NAME_BYTES] = "";
    if (prctl(PR_GET_NAME, name) != 0 || memcmp(name, thread.name, sizeof name) == 0)
        return;
    memcpy(thread.name, name, sizeof name);
    struct heap_message message = message_of(MESSAGE_NAME);
    message.time = thread.last_time;
    sender_send(message, name, sizeof name);
}

static uint32_t count_points(size_t size)
{
    uint32_t points = 0;
    for (; bytes_before_point < size; points++)
        place_point(bytes_before_point + thread.bytes_after_point);
    bytes_before_point -= size;
    return points;
}

static inline __attribute__((always_inline)) void send_allocation(void *block, size_t size,
                                                                  uint32_t points)
{
    if (block && !mark(block)) {
        sender_count_loss();
        return;
    }
    struct heap_message message = message_of(block ? MESSAGE_ALLOCATION : MESSAGE_FAILURE);
    size_t index = claim_workspace();
    struct workspace *workspace = &process->workspaces[index];
    bool is_whole = stack_walk(stack_here(), &process->code, workspace, thread.heap);
    message.flags = is_whole ? 0 : MESSAGE_STACK_IS_CUT;
    message.points = points;
    message.address = (uintptr_t)block;
    message.size = size;
    message.time = thread.last_time = sender_time();
    check_name();
    sender_send(message, workspace->frames, workspace->depth * sizeof *workspace->frames);
    leave_workspace(index);
}

void *track_allocation(void *block, size_t size)
{
    int old_errno = errno;
    if (begin_tracking()) {
        /* No two points are this far apart, so is_passed_over() lets no such allocation by. */
        bool is_certain = size >= 2 * channel->interval;
        uint32_t points = is_certain ? 0 : count_points(MAX(size, 1));
        if ((is_certain || points) && (block || size))
            send_allocation(block, size, points);
        end_tracking();
    } else if (sender_is_open()) {
        sender_count_loss();
    }
    errno = old_errno;
    return block;
}

static void send_release(void *block, uint64_t time)
{
    int old_errno = errno;
    if (begin_tracking()) {
        struct heap_message message = message_of(MESSAGE_RELEASE);
        message.time = time;
        message.address = (uintptr_t)block;
        sender_send(message, NULL, 0);
        end_tracking();
    } else if (sender_is_open()) {
        sender_count_loss();
    }
    errno = old_errno;
}

void track_release(void *block)
{
    unmark(block);
    send_release(block, 0);
}

struct move track_move_begin(void *old_block)
{
    if (!is_marked(old_block))
        return (struct move){0};
    unmark(old_block);
    return (struct move){old_block, sender_time()};
}

void track_move_end(struct move move, bool is_released)
{
    if (move.time && is_released)
        send_release(move.old_block, move.time);
    else if (move.time)
        mark(move.old_block);
}

bool tracker_start(void)
{
    if (!begin_tracking())
        return false;
    register_fork_handlers(NULL, NULL, leave_parents_points, NULL);
    end_tracking();
    return true;
}

bool tracker_has_own_heap(void)
{
    return process && sender_is_open() && process->pid == getpid();
}

void track_exit(void)
{
    if (begin_tracking()) {
        sender_send(message_of(MESSAGE_EXIT), NULL, 0);
        end_tracking();
    }
}

void track_unloading(void)
{
    if (process)
        code_cache_clear(&process->code);
}
