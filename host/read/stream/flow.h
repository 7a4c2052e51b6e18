/* How a board's stream flowed, in the board's own time, as its chunks tell. */
#ifndef BAREPERF_READ_STREAM_FLOW_H
#define BAREPERF_READ_STREAM_FLOW_H

#include "read/stream/live.h"

/* What a series of chunks carried, and what the board dropped between them. */
struct stretch {
    double seconds, bytes, samples, dropped;
    uint64_t chunks;
};

/* Samples a second, kept or dropped. */
static inline double stretch_sample_rate(const struct stretch *stretch)
{
    return stretch->seconds > 0 ? (stretch->samples + stretch->dropped) / stretch->seconds : 0;
}

static inline double stretch_sample_size(const struct stretch *stretch)
{
    return stretch->samples > 0 ? stretch->bytes / stretch->samples : 0;
}

/* A time in which the buffer was full again and again. */
struct overflow {
    uint64_t gaps, dropped;
    struct stretch first; /* the chunk that filled the buffer */
    /* From the first gap to the last. The buffer was full at both, so this much left it. */
    struct stretch between;
};

struct flow {
    struct chunk_observer observer;
    bool is_polled; /* gaps then come with the visits, however many chunks lie between */

    struct stretch all;
    double framed_bytes; /* of all whole chunks */
    uint64_t dropped, dropped_other, missing_samples;
    uint64_t longest_gap; /* samples */
    struct overflow worst;
    /* Chunks that were read while they held only losses, so the buffer was not full. */
    uint64_t refusals;

    /* Of the newest measurement. */
    uint32_t cores;
    bool has_timeline, has_slices, has_heap;
    bool is_timed;   /* it samples the timer alone */
    uint64_t period; /* 0 unless it samples one event */

    struct overflow present;
    struct stretch since_gap;
    uint64_t samples, last_dropped;
    size_t run_count;
    double run_seconds;
};

/* In bytes of chunks, and for the first two a second. 0 is unknown. */
struct flow_rates {
    double needed;
    double carried; /* while the buffer was full again and again */
    double sample_size;
};

/* The flow must outlive the stream. */
void flow_follow(struct flow *flow, struct live_stream *stream, bool is_polled);
/* In place of that, for a flow that starts as all zeros: call it after each stream_index_add(). */
void flow_add_chunk(struct flow *flow, const struct stream_index *index);
struct flow_rates flow_rates(const struct flow *flow);
enum loss_cause flow_loss_cause(const struct flow *flow);

#endif
