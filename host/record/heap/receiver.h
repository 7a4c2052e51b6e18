/* The recorder's end of the channel. It trusts nothing there, since the program can write it. */
#ifndef BAREPERF_RECORD_HEAP_RECEIVER_H
#define BAREPERF_RECORD_HEAP_RECEIVER_H

#include "base/error.h"
#include "record/heap/channel.h"

/* All zeros is one that is closed. The thread that opens it must close it. */
struct receiver {
    struct heap_channel *channel;
    int segment;
    char *setting; /* "NAME=value", for the command's environment */
    uint64_t read, end;
    bool is_damaged; /* then it has stopped */
};

struct received {
    struct heap_message message;
    union heap_payload payload;
    char room_for_nul;
};

struct error *receiver_open(struct receiver *receiver, uint64_t interval);
/* Starts on the messages that are there now, and returns their size. */
uint64_t receiver_begin(struct receiver *receiver);
/* False after the last of them. A NUL follows the payload. */
bool receiver_next(struct receiver *receiver, struct received *received);
/* How many processes have the channel. That includes a child which has said nothing yet. */
size_t receiver_count_senders(const struct receiver *receiver);
/* The processes record no more, and never wait for us again. */
void receiver_stop(struct receiver *receiver);
void receiver_close(struct receiver *receiver);

#endif
