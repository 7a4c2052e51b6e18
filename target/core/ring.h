/*
 * Each core's ring of chunks. One chunk is always open for the core to write in; the closed ones
 * before it belong to the reader. docs/stream-format.md describes the memory.
 */
#ifndef BAREPERF_CORE_RING_H
#define BAREPERF_CORE_RING_H

#include "core/state.h"

/* A writer that finds its cursor within the limit may add this many bytes. */
#define BAREPERF_RING_SLACK (BAREPERF_WORD == 8 ? 64U : 48U)

enum bareperf_loss {
    BAREPERF_LOST_SAMPLE,
    BAREPERF_LOST_OTHER,
};

struct bareperf_ring {
    /*
     * While the core writes or closes a chunk. Interrupts are masked then, so only one that cannot
     * be masked finds it so, and its record is lost.
     */
    bool busy;
    bool has_news; /* the open chunk holds more than what was written ahead of need */
    bool crossed_watermark;
    bool was_full;     /* in keep-oldest mode, so it takes no more */
    bool close_wanted; /* by a reader on another core */
    bool claiming; /* the reader is swapping the tail, which on one core only masks interrupts */
    uint8_t cpu;
    uint8_t *cursor;
    uint8_t *limit; /* NULL if the open chunk has been ended, or has not been begun */
    struct bareperf_chunk_header *chunk;
    struct bareperf_ring_state *shared;
    uint32_t sequence;
    uint32_t stored;
    uint32_t overwritten;
    /* By enum bareperf_loss, then by whether the writer was nested, so that each has one writer. */
    uint32_t dropped[2][2];
};

extern struct bareperf_rings_header *bareperf_rings;

void bareperf_ring_drop(struct bareperf_ring *ring, enum bareperf_loss kind, bool nested);

/* Returns false if this has interrupted a writer. */
BAREPERF_INLINE bool bareperf_ring_enter(struct bareperf_ring *ring)
{
    if (ring->busy) {
        return false;
    }
    ring->busy = true;
    BAREPERF_IN_ORDER();
    return true;
}

static inline void bareperf_ring_leave(struct bareperf_ring *ring)
{
    BAREPERF_IN_ORDER();
    ring->busy = false;
    if (ring->crossed_watermark) {
        ring->crossed_watermark = false;
        bareperf_call_notify_hook();
    }
}

BAREPERF_INLINE uint32_t bareperf_ring_cpu(const struct bareperf_ring *ring)
{
    return BAREPERF_SMP ? ring->cpu : 0;
}

/* Makes the bytes up to end part of the open chunk. */
BAREPERF_INLINE void bareperf_ring_commit(struct bareperf_ring *ring, uint8_t *end)
{
    BAREPERF_IN_ORDER();
    ring->cursor = end;
    ring->chunk->length = (uint16_t)(end - (uint8_t *)ring->chunk);
}

/* Whether the open chunk has room for these bytes, and then for BAREPERF_RING_SLACK more. */
BAREPERF_INLINE bool bareperf_ring_has_room(const struct bareperf_ring *ring, uint32_t bytes)
{
    return (uintptr_t)ring->cursor + bytes <= (uintptr_t)ring->limit &&
           !(BAREPERF_SMP && BAREPERF_PEEK(ring->close_wanted));
}

/* No more goes into the open chunk. */
BAREPERF_INLINE void bareperf_ring_end_chunk(struct bareperf_ring *ring)
{
    ring->limit = NULL;
}

/* Whether a chunk can be closed now without the loss of another. */
bool bareperf_ring_has_free_slot(const struct bareperf_ring *ring);

/*
 * A newly opened chunk has no room until its writer has begun it with this call, so that the
 * writer notices when a reader has closed the one before. If the open chunk is in use, closes it
 * first. Returns false if the ring is full.
 */
bool bareperf_ring_begin_chunk(struct bareperf_ring *ring);

/* For the reader: the oldest closed chunk, which is its own until it gives it back; or NULL. */
struct bareperf_chunk_header *bareperf_ring_claim(struct bareperf_ring *ring);
void bareperf_ring_give_back(struct bareperf_ring *ring);

/* For a reader that has found no closed chunk: closes the open one if it has any news. */
void bareperf_ring_close_early(struct bareperf_ring *ring);

/* Lays the rings out in a buffer, or returns false if it is too small. */
bool bareperf_rings_init(void *buffer, uint32_t size);

#endif
