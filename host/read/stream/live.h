/* A stream that is read as it arrives. */
#ifndef BAREPERF_READ_STREAM_LIVE_H
#define BAREPERF_READ_STREAM_LIVE_H

#include "read/recording.h"

struct live_stream;
struct stream_index;

struct live_totals {
    uint64_t bytes;           /* of any kind */
    uint64_t chunks, damaged; /* the first counts whole ones */
    uint64_t samples, lost;
    uint32_t reboots;
    bool lacks_description; /* the newest measurement has samples, but no metadata yet */
    bool has_stopped;       /* a measurement was seen, and no core is in one now */
};

NEVER_NULL struct live_stream *live_stream_new(const char *name);
void live_stream_free(struct live_stream *stream);

/* Embed this in a struct of your own. It is called after each chunk has gone into the index. */
struct chunk_observer {
    void (*seen)(struct chunk_observer *observer, const struct stream_index *index);
};
void live_stream_observe(struct live_stream *stream, struct chunk_observer *observer);

/*
 * Takes what a link gave, in pieces of any size, log lines included. Samples go to `sink`, which
 * may be NULL, once the recording has their events and history.
 */
void live_stream_feed(struct live_stream *stream, struct bytes bytes, struct sink *sink);
/* It grows with each feed, has no slices, and is freed with the stream. */
NEVER_NULL struct recording *live_stream_recording(struct live_stream *stream);
struct live_totals live_stream_totals(const struct live_stream *stream);

#endif
