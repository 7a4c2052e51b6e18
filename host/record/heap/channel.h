/*
 * The shared memory through which every process of a command tells the recorder of its heap. It is
 * one ring of messages. A message counts only once it is whole, so a writer may be killed anywhere.
 */
#ifndef BAREPERF_RECORD_HEAP_CHANNEL_H
#define BAREPERF_RECORD_HEAP_CHANNEL_H

#include "base/memory.h"
#include "read/object.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

/* Holds "ID:KEY": the System V segment, and a number that tells it from a later one of that id. */
#define HEAP_CHANNEL_VARIABLE "BAREPERF_HEAP"
#define HEAP_LIBRARY_NAME "libbareperf-heap.so"

enum {
    /* Raise it with any change here: an upgrade may replace the library during a recording. */
    HEAP_CHANNEL_VERSION = 3,
    HEAP_RING_BYTES = 1 << 20,
    HEAP_MOST_FRAMES = 1024,
    HEAP_TASK_NAME_BYTES = 16,
    HEAP_LINE_BYTES = 64, /* of the cache */
};

enum heap_message_kind {
    MESSAGE_ALLOCATION, /* then the return addresses, from the leaf */
    MESSAGE_FAILURE,    /* likewise */
    MESSAGE_RELEASE,
    MESSAGE_START, /* of a heap, after an exec or a fork; then the program's path */
    MESSAGE_EXIT,
    MESSAGE_NAME, /* then the thread's name */
    MESSAGE_CODE, /* at `address`, of `size` bytes; then a struct heap_code */
    MESSAGE_EXEC, /* is about to be tried; then the path */
};

enum heap_message_flag {
    MESSAGE_STACK_IS_CUT = 1 << 0,
    MESSAGE_DROPS_LIBRARY = 1 << 1, /* of an exec: its environment does not preload us */
    MESSAGE_CHANGES_USER = 1 << 2,  /* likewise: it will have no right to the channel */
};

struct heap_message {
    uint8_t kind, flags;
    uint16_t payload_size;
    /* How many sampling points fell in the allocation; 0 if it stands for itself alone. */
    uint32_t points;
    uint32_t heap, tid; /* in a start, `tid` is the pid, and `address` its namespace */
    uint64_t time, address, size;
};

struct heap_code {
    uint64_t offset;
    struct build_id build_id;
    char path[PATH_MAX]; /* sent as far as its NUL */
};

union heap_payload {
    uint64_t frames[HEAP_MOST_FRAMES];
    struct heap_code code;
    char text[PATH_MAX];
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the two sides write different lines
struct heap_channel {
    uint64_t version, key;
    uint64_t interval; /* one sampling point lies in each run of this many bytes; 0 records all */
    uid_t owner;       /* who may attach, besides root */
    /* Both locks are robust. The recorder holds this one for as long as it reads the ring. */
    pthread_mutex_t presence;
    atomic_bool is_closed;

    _Alignas(HEAP_LINE_BYTES) pthread_mutex_t writing;
    _Atomic uint64_t written; /* bytes, ever */
    _Atomic uint64_t last_time;
    _Atomic uint64_t lost;
    _Atomic uint32_t heap_count;
    atomic_bool is_jammed; /* a writer was stopped while it held the lock */

    _Alignas(HEAP_LINE_BYTES) _Atomic uint64_t read;
    _Alignas(HEAP_LINE_BYTES) uint8_t ring[HEAP_RING_BYTES];
};

static inline void heap_ring_put(struct heap_channel *channel, uint64_t position, const void *bytes,
                                 size_t size)
{
    size_t at = position % HEAP_RING_BYTES;
    size_t first = HEAP_RING_BYTES - at;
    if (size <= first) {
        memcpy(channel->ring + at, bytes, size);
    } else {
        memcpy(channel->ring + at, bytes, first);
        memcpy(channel->ring, (const char *)bytes + first, size - first);
    }
}

static inline void heap_ring_get(const struct heap_channel *channel, uint64_t position, void *bytes,
                                 size_t size)
{
    size_t at = position % HEAP_RING_BYTES;
    size_t first = HEAP_RING_BYTES - at;
    if (size <= first) {
        memcpy(bytes, channel->ring + at, size);
    } else {
        memcpy(bytes, channel->ring + at, first);
        memcpy((char *)bytes + first, channel->ring, size - first);
    }
}

/* Equal for processes that see the same pids; 0 if it is unknown. */
static inline uint64_t own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

#endif
