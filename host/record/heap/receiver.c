#include "record/heap/receiver.h"

#include "record/clock.h"

#include <inttypes.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    /* Room is given back in steps, since the writers read that line for every message. */
    RETURN_STEP_BYTES = HEAP_RING_BYTES / 16
};

static void make_lock(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/* System V memory needs no descriptor in the program, and no path that a chroot would hide. */
struct error *receiver_open(struct receiver *receiver, uint64_t interval)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct heap_channel), S_IRUSR | S_IWUSR);
    struct heap_channel *channel = id < 0 ? NULL : shmat(id, NULL, 0);
    struct error *error = !channel || (intptr_t)channel == -1
                              ? error_errno("cannot make System V shared memory for --heap")
                              : NULL;
    /* It goes with its last user, and until then Linux lets others attach. */
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
    if (error || !channel)
        return error;
    channel->version = HEAP_CHANNEL_VERSION;
    channel->key = record_clock_ns();
    channel->interval = interval;
    channel->owner = geteuid();
    make_lock(&channel->writing);
    make_lock(&channel->presence);
    pthread_mutex_lock(&channel->presence);
    *receiver = (struct receiver){
        .channel = channel,
        .segment = id,
        .setting = mem_format(HEAP_CHANNEL_VARIABLE "=%d:%" PRIu64, id, channel->key),
    };
    return NULL;
}

static bool give_up(struct receiver *receiver)
{
    receiver->is_damaged = true;
    receiver->end = receiver->read;
    receiver_stop(receiver);
    return false;
}

uint64_t receiver_begin(struct receiver *receiver)
{
    receiver->end = atomic_load_explicit(&receiver->channel->written, memory_order_acquire);
    if (receiver->is_damaged || receiver->end - receiver->read > HEAP_RING_BYTES)
        give_up(receiver);
    return receiver->end - receiver->read;
}

bool receiver_next(struct receiver *receiver, struct received *received)
{
    struct heap_channel *channel = receiver->channel;
    struct heap_message *message = &received->message;
    uint64_t start = receiver->read;
    if (start == receiver->end)
        return false;
    heap_ring_get(channel, start, message, sizeof *message);
    size_t size = message->payload_size;
    if (message->kind > MESSAGE_EXEC || size > sizeof received->payload ||
        sizeof *message + size > receiver->end - start)
        return give_up(receiver);
    heap_ring_get(channel, start + sizeof *message, &received->payload, size);
    ((char *)received)[offsetof(struct received, payload) + size] = '\0';
    receiver->read += sizeof *message + size;
    if (receiver->read == receiver->end ||
        receiver->read / RETURN_STEP_BYTES != start / RETURN_STEP_BYTES)
        atomic_store_explicit(&channel->read, receiver->read, memory_order_release);
    return true;
}

size_t receiver_count_senders(const struct receiver *receiver)
{
    struct shmid_ds status;
    return shmctl(receiver->segment, IPC_STAT, &status) == 0 ? status.shm_nattch - 1 : 0;
}

void receiver_stop(struct receiver *receiver)
{
    receiver->channel->is_closed = true;
}

void receiver_close(struct receiver *receiver)
{
    if (!receiver->channel)
        return;
    receiver_stop(receiver);
    pthread_mutex_unlock(&receiver->channel->presence);
    shmdt(receiver->channel);
    free(receiver->setting);
    *receiver = (struct receiver){0};
}
