/* The recorder's end of handover.h: it takes the memory that recorded processes share with it. */
#ifndef BAREPERF_RECORD_RUN_SHARED_MEMORY_H
#define BAREPERF_RECORD_RUN_SHARED_MEMORY_H

#include "base/error.h"
#include "base/vec.h"
#include "record/run/handover.h"

/* All zeros is one that is closed. */
struct shared_memory_listener {
    char address[HANDOVER_ADDRESS_SIZE]; /* for handover_share() */
    int file;                            /* readable when a process has connected */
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
void shared_memory_close(struct shared_memory_listener *listener);

/*
 * Never waits: false if none has come. An ordinary user takes only what that user's processes
 * share, and root takes anyone's, since a server may change its user.
 */
bool shared_memory_accept(struct shared_memory_listener *listener, struct shared_memory *memory);
void shared_memory_release(struct shared_memory *memory);

#endif
