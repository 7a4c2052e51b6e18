/* The program's end of the channel. Nothing in this folder allocates, or keeps a file open. */
#ifndef BAREPERF_RECORD_HEAP_PRELOAD_SENDER_H
#define BAREPERF_RECORD_HEAP_PRELOAD_SENDER_H

#include "record/heap/channel.h"

/* Everything else in the library is hidden from the program. */
#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* The channel that the environment names, or NULL. Call it once. */
struct heap_channel *sender_attach(void);
/* False before that, and once the recorder has stopped or died. */
bool sender_is_open(void);
/* Whether a program that this process starts has the right to attach. */
bool sender_can_be_inherited(void);

/* The monotonic clock, but later than at any earlier call in any process. */
uint64_t sender_time(void);
/* Waits while the ring is full. It fills in a `time` of 0, and may change errno. */
void sender_send(struct heap_message message, const void *payload, size_t payload_size);
void sender_count_loss(void);

/* The value of a variable. Some programs define a getenv() that does not work this early. */
const char *environment_value(char *const *environment, const char *name);

#endif
