#include "record/heap/preload/sender.h"

#include "record/clock.h"
#include "record/heap/preload/glibc.h"

#include <errno.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* A writer holds the lock for a copy, so one that takes this long has been stopped. */
    LONGEST_LOCK_WAIT_S = 2,
    ROOM_WAIT_NS = 200000,
};

static struct heap_channel *channel;
/* A signal handler that allocates must not wait for the lock that its own thread holds. */
static PER_THREAD volatile bool is_sending;

const char *environment_value(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    }
    return NULL;
}

/* strtoull() needs the locale, which the first allocation may come before. */
static uint64_t read_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ':';
    return number;
}

struct heap_channel *sender_attach(void)
{
    const char *address = environment_value(environ, HEAP_CHANNEL_VARIABLE);
    if (!address || !has_glibc())
        return NULL;
    int id = (int)read_number(&address);
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof *channel)
        return NULL;
    struct heap_channel *found = shmat(id, NULL, 0);
    if ((intptr_t)found == -1)
        return NULL;
    if (found->version == HEAP_CHANNEL_VERSION && found->key == read_number(&address))
        channel = found;
    else
        shmdt(found);
    return channel;
}

bool sender_is_open(void)
{
    return channel && !atomic_load_explicit(&channel->is_closed, memory_order_relaxed);
}

bool sender_can_be_inherited(void)
{
    return geteuid() == channel->owner || geteuid() == 0;
}

uint64_t sender_time(void)
{
    uint64_t now = record_clock_ns();
    uint64_t last = atomic_load_explicit(&channel->last_time, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&channel->last_time, &last, MAX(now, last + 1)))
        continue;
    return MAX(now, last + 1);
}

void sender_count_loss(void)
{
    atomic_fetch_add(&channel->lost, 1);
}

static bool lock(void)
{
    int failure = pthread_mutex_trylock(&channel->writing);
    if (failure == EBUSY && !channel->is_jammed) {
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += LONGEST_LOCK_WAIT_S;
        failure = pthread_mutex_clocklock(&channel->writing, CLOCK_MONOTONIC, &deadline);
    }
    if (failure == EOWNERDEAD)
        failure = pthread_mutex_consistent(&channel->writing);
    atomic_store_explicit(&channel->is_jammed, failure != 0, memory_order_relaxed);
    return !failure;
}

static void wait_for_room(void)
{
    int failure = pthread_mutex_trylock(&channel->presence);
    if (failure != EBUSY)
        channel->is_closed = true;
    else /* nanosleep() would let the thread be cancelled, which malloc() never does */
        syscall(SYS_nanosleep, &(struct timespec){0, ROOM_WAIT_NS}, NULL);
    if (!failure || failure == EOWNERDEAD)
        pthread_mutex_unlock(&channel->presence);
}

/* With the lock held. */
static bool put(const struct heap_message *message, const void *payload)
{
    uint64_t start = atomic_load_explicit(&channel->written, memory_order_relaxed);
    uint64_t end = start + sizeof *message + message->payload_size;
    if (end - atomic_load_explicit(&channel->read, memory_order_acquire) > HEAP_RING_BYTES)
        return false;
    heap_ring_put(channel, start, message, sizeof *message);
    if (payload)
        heap_ring_put(channel, start + sizeof *message, payload, message->payload_size);
    atomic_store_explicit(&channel->written, end, memory_order_release);
    return true;
}

void sender_send(struct heap_message message, const void *payload, size_t payload_size)
{
    if (is_sending) {
        sender_count_loss();
        return;
    }
    is_sending = true;
    message.payload_size = (uint16_t)payload_size;
    message.time = message.time ? message.time : sender_time();
    while (sender_is_open()) {
        if (!lock()) {
            sender_count_loss();
            break;
        }
        bool is_sent = put(&message, payload);
        pthread_mutex_unlock(&channel->writing);
        if (is_sent)
            break;
        wait_for_room();
    }
    is_sending = false;
}
