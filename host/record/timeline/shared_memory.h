/* The recorder's end of handover.h: it takes the memory that recorded processes share with it. */
#ifndef BAREPERF_RECORD_TIMELINE_SHARED_MEMORY_H
#define BAREPERF_RECORD_TIMELINE_SHARED_MEMORY_H

#include "base/error.h"
#include "base/vec.h"
#include "record/timeline/handover.h"

/* All zeros is one that is closed. */
struct shared_memory_listener {
    char address[HANDOVER_ADDRESS_SIZE]; /* for handover_share() */
    VEC(int) sockets;                    /* one in each network namespace */
    VEC(int) links;                      /* connections whose memory has yet to come */
    uint64_t failures;                   /* connections that ended without usable memory */
};

/* The process can change all of `data` at any time, so trust no size or position in it. */
struct shared_memory {
    void *data;
    size_t size;
    uint32_t pid; /* as this process numbers them */
};

struct error *shared_memory_listen(struct shared_memory_listener *listener);
/*
 * An address reaches no further than its network namespace, so this listens in that of a process
 * too, unless it does already. `*is_new` says which.
 */
struct error *shared_memory_listen_beside(struct shared_memory_listener *listener, uint32_t pid,
                                          bool *is_new);
/* Whether something listens at the address. */
bool shared_memory_is_heard(const char *address);
void shared_memory_close(struct shared_memory_listener *listener);

/*
 * Never waits: false if none has come. An ordinary user takes only what that user's processes
 * share, and root takes anyone's, since a server may change its user.
 */
bool shared_memory_accept(struct shared_memory_listener *listener, struct shared_memory *memory);
void shared_memory_release(struct shared_memory *memory);

#endif
