/* The allocator's calls in a stream, and their order, which is that of their numbers. */
#ifndef BAREPERF_READ_STREAM_HEAP_CALLS_H
#define BAREPERF_READ_STREAM_HEAP_CALLS_H

#include "read/stream/index.h"

/* What the decoder's records say about the heap. All zeros is its state after a CONTEXT. */
struct heap_call {
    uint32_t number;
    uint64_t block;
    uint64_t delay; /* ticks since the decoder's time */
    bool is_release;
    bool awaits_sample;
};

/* Give it every record. True if this one, a RELEASE or an ALLOCATION's sample, completes a call. */
bool heap_call_follow(struct heap_call *call, const struct decoder *decoder);

/* And it is recorded, not only counted. */
bool stream_event_is_heap(const struct stream_event *event);

struct ordered_call {
    uint64_t key;
    uint64_t time; /* its own, or just enough later to follow the call before it */
    bool follows_loss, precedes_loss;
    bool precedes_reboot;
};

/*
 * After stream_publish(), for a whole file. If it has a heap, this sets recording.has_heap and
 * index.heap_order, and notes what is missing.
 */
void heap_order_build(struct stream_index *index, struct bytes chunks);
void heap_order_free(struct heap_order *order);
/* NULL for a call that the order lacks. */
const struct ordered_call *heap_order_find(const struct heap_order *order, uint32_t boot,
                                           uint32_t number);

#endif
