#include "core/ring.h"

#include "core/writer.h"

#if !BAREPERF_CLASSIC_FORMAT

#define RING_HAS_OTHER_RECORDS                                                                     \
    (BAREPERF_TIMELINE_RECORDS || BAREPERF_ACCOUNTS || BAREPERF_TASK_COUNTS ||                     \
     BAREPERF_HEAP_RECORDS)
#define RING_MIN_SLOT_SIZE 224U
#define RING_VERSION (BAREPERF_HAS_LANES ? BAREPERF_STREAM_LANES_VERSION : BAREPERF_STREAM_VERSION)

__attribute__((used)) struct bareperf_rings_header *bareperf_rings;

static struct bareperf_ring_state *ring_states(void)
{
    return (struct bareperf_ring_state *)(bareperf_rings + 1);
}

static struct bareperf_chunk_header *ring_slot(const struct bareperf_ring *ring, uint32_t position)
{
    uint32_t slots = bareperf_rings->slots;
    uint32_t slot =
        bareperf_ring_cpu(ring) * slots + (position < slots ? position : position - slots);
    uint8_t *first = (uint8_t *)(ring_states() + BAREPERF_CPUS);
    return (struct bareperf_chunk_header *)(first + slot * bareperf_rings->slot_size);
}

/* Only a writer that overwrites needs to know where the reader is. */
static uint32_t ring_unclaimed(uint32_t tail)
{
    return BAREPERF_BUFFER_MODES ? tail & ~BAREPERF_TAIL_CLAIMED : tail;
}

static uint32_t ring_after(uint32_t position)
{
    return position + 1 == 2 * bareperf_rings->slots ? 0 : position + 1;
}

BAREPERF_INLINE uint32_t ring_losses(const struct bareperf_ring *ring, enum bareperf_loss kind)
{
    if (kind == BAREPERF_LOST_OTHER && !RING_HAS_OTHER_RECORDS) {
        return 0;
    }
    return BAREPERF_PEEK(ring->dropped[kind][0]) + BAREPERF_PEEK(ring->dropped[kind][1]);
}

static void ring_publish_losses(struct bareperf_ring *ring)
{
    ring->shared->lost = ring_losses(ring, BAREPERF_LOST_SAMPLE);
    ring->shared->lost_other = ring_losses(ring, BAREPERF_LOST_OTHER);
}

void bareperf_ring_drop(struct bareperf_ring *ring, enum bareperf_loss kind, bool nested)
{
    uint32_t *dropped = &ring->dropped[kind][nested];
    BAREPERF_POKE(*dropped, *dropped + 1);
    ring_publish_losses(ring);
}

/* Until the chunk is closed, its losses are those that the chunk before it reported. */
static void ring_open(struct bareperf_ring *ring, uint32_t position, uint32_t lost,
                      uint32_t lost_other)
{
    struct bareperf_chunk_header *chunk = ring_slot(ring, position);

    chunk->marker_and_version = BAREPERF_CHUNK_MARKER | RING_VERSION << 24;
    chunk->length = sizeof *chunk;
    chunk->cpu = (uint8_t)bareperf_ring_cpu(ring);
    chunk->flags = 0;
    chunk->sequence = ring->sequence++;
    chunk->stored = ring->stored;
    chunk->lost = lost;
    chunk->lost_other = lost_other;
    ring->chunk = chunk;
    ring->cursor = (uint8_t *)(chunk + 1);
    ring->limit = NULL;
    ring->has_news = false;
    bareperf_release(&ring->shared->head, position);
}

/* Frees the oldest slot, unless a reader is in it. */
static bool ring_overwrite(struct bareperf_ring *ring, uint32_t tail)
{
    if ((tail & BAREPERF_TAIL_CLAIMED) != 0 || (!BAREPERF_SMP && ring->claiming) ||
        !bareperf_swap_if(&ring->shared->tail, tail, ring_after(tail))) {
        return false;
    }
    uint32_t samples = ring_slot(ring, ring_after(tail))->stored - ring_slot(ring, tail)->stored;
    BAREPERF_POKE(ring->overwritten, ring->overwritten + samples);
    return true;
}

/* The open one included. */
static uint32_t ring_slots_used(const struct bareperf_ring *ring, uint32_t tail)
{
    uint32_t head = ring->shared->head;
    uint32_t oldest = ring_unclaimed(tail);

    return (head >= oldest ? head : head + 2 * bareperf_rings->slots) - oldest + 1;
}

bool bareperf_ring_has_free_slot(const struct bareperf_ring *ring)
{
    return ring_slots_used(ring, bareperf_acquire(&ring->shared->tail)) < bareperf_rings->slots;
}

static bool ring_close(struct bareperf_ring *ring)
{
    uint32_t slots = bareperf_rings->slots;
    uint32_t flags = BAREPERF_PEEK(bareperf_rings->flags);
    uint32_t tail = bareperf_acquire(&ring->shared->tail);
    uint32_t used = ring_slots_used(ring, tail);

    if (used >= slots) {
        if (!BAREPERF_BUFFER_MODES || (flags & BAREPERF_CHUNK_OVERWRITES) == 0 ||
            !ring_overwrite(ring, tail)) {
            return false;
        }
    } else if (used == slots / PERF_BUFFER_WATERMARK_ONE_N) {
        ring->crossed_watermark = true;
    }

    struct bareperf_chunk_header *chunk = ring->chunk;
    uint8_t *end = ring->cursor;
    while (((uintptr_t)end & 3) != 0) {
        *end++ = BAREPERF_TAG_PAD;
    }
    chunk->length = (uint16_t)(end - (uint8_t *)chunk);
    chunk->flags = (uint8_t)flags;
    chunk->lost = ring_losses(ring, BAREPERF_LOST_SAMPLE);
    chunk->lost_other = ring_losses(ring, BAREPERF_LOST_OTHER);
    ring_open(ring, ring_after(ring->shared->head), chunk->lost, chunk->lost_other);
    return true;
}

static bool ring_is_blank(const struct bareperf_ring *ring)
{
    return ring->chunk->length == sizeof *ring->chunk;
}

bool bareperf_ring_begin_chunk(struct bareperf_ring *ring)
{
    /* Even a short record must not get in after a loss: losses are known to be at chunks' ends. */
    bareperf_ring_end_chunk(ring);
    if (BAREPERF_BUFFER_MODES && ring->was_full) {
        return false;
    }
    if (!ring_is_blank(ring) && !ring_close(ring)) {
        ring->was_full = bareperf_buffer_mode_is(BAREPERF_KEEP_OLDEST);
        return false;
    }
    if (BAREPERF_SMP) {
        BAREPERF_POKE(ring->close_wanted, false);
    }
    ring->limit = (uint8_t *)ring->chunk + bareperf_rings->slot_size - BAREPERF_CHUNK_CRC_SIZE -
                  BAREPERF_RING_SLACK;
    return true;
}

/* Fails only if the writer has just overwritten that chunk. */
static bool ring_mark_claimed(struct bareperf_ring *ring, uint32_t oldest)
{
    ring->claiming = true;
    BAREPERF_IN_ORDER();
    bool marked = bareperf_swap_if(&ring->shared->tail, oldest, oldest | BAREPERF_TAIL_CLAIMED);
    BAREPERF_IN_ORDER();
    ring->claiming = false;
    return marked;
}

struct bareperf_chunk_header *bareperf_ring_claim(struct bareperf_ring *ring)
{
    uint32_t *tail = &ring->shared->tail;

    for (;;) {
        uint32_t oldest = bareperf_acquire(tail);
        if (oldest == bareperf_acquire(&ring->shared->head)) {
            return NULL;
        }
        if (!BAREPERF_BUFFER_MODES || ring_mark_claimed(ring, oldest)) {
            return ring_slot(ring, oldest);
        }
    }
}

void bareperf_ring_give_back(struct bareperf_ring *ring)
{
    uint32_t *tail = &ring->shared->tail;
    bareperf_release(tail, ring_after(ring_unclaimed(BAREPERF_PEEK(*tail))));
}

static void ring_close_if_news(struct bareperf_ring *ring)
{
    if (bareperf_ring_enter(ring)) {
        if (ring->has_news || ring->chunk->lost != ring_losses(ring, BAREPERF_LOST_SAMPLE) ||
            ring->chunk->lost_other != ring_losses(ring, BAREPERF_LOST_OTHER)) {
            (void)ring_close(ring);
        }
        ring->crossed_watermark = false; /* the reader is here already */
        bareperf_ring_leave(ring);
    }
}

void bareperf_ring_close_early(struct bareperf_ring *ring)
{
    uintptr_t saved = bareperf_arch_irq_save();

    if (bareperf_ring_cpu(ring) == bareperf_cpu_number()) {
        ring_close_if_news(ring);
    } else if (bareperf_swap_if(&bareperf_state.status, PERF_STOPPED, BAREPERF_CLOSING_CHUNKS)) {
        ring_close_if_news(ring);
        bareperf_release(&bareperf_state.status, PERF_STOPPED);
    } else {
        BAREPERF_POKE(ring->close_wanted, true);
    }
    bareperf_arch_irq_restore(saved);
}

bool bareperf_rings_init(void *buffer, uint32_t size)
{
    static uint32_t generation;
    const uint32_t headers =
        sizeof(struct bareperf_rings_header) + BAREPERF_CPUS * sizeof(struct bareperf_ring_state);

    if (size < headers + BAREPERF_CPUS * 2 * RING_MIN_SLOT_SIZE) {
        return false;
    }
    uint32_t share = (size - headers) / BAREPERF_CPUS;
    struct bareperf_rings_header *rings = buffer;

    rings->magic[0] = BAREPERF_RINGS_MAGIC_0;
    rings->magic[1] = BAREPERF_RINGS_MAGIC_1;
    rings->generation = ++generation;
    rings->cpus = BAREPERF_CPUS;
    /* Long chunks compress best, but with few slots the reader holds up too much of the buffer. */
    rings->slots = share / BAREPERF_CHUNK_MAX + (share < 3 * BAREPERF_CHUNK_MAX ? 2 : 1);
    rings->slot_size = share / rings->slots & ~3U;
    rings->flags = BAREPERF_CHUNK_STOPPED;
    bareperf_rings = rings;

    /* The counters run on, so a reader can tell how many samples the old buffer took with it. */
    for (uint32_t cpu = 0; cpu < BAREPERF_CPUS; cpu++) {
        struct bareperf_ring *ring = &bareperf_writers[cpu].ring;
        if (BAREPERF_SMP) {
            ring->cpu = (uint8_t)cpu;
        }
        ring->shared = &ring_states()[cpu];
        ring->shared->tail = 0;
        ring_publish_losses(ring);
        ring_open(ring, 0, 0, 0);
    }
    return true;
}

void bareperf_losses(struct bareperf_losses *losses)
{
    losses->produced = 0;
    losses->lost = 0;
    losses->lost_other = 0;
    for (uint32_t cpu = 0; cpu < BAREPERF_CPUS; cpu++) {
        const struct bareperf_ring *ring = &bareperf_writers[cpu].ring;
        uint32_t dropped = ring_losses(ring, BAREPERF_LOST_SAMPLE);
        losses->produced += dropped + BAREPERF_PEEK(ring->stored);
        losses->lost += dropped + BAREPERF_PEEK(ring->overwritten);
        losses->lost_other += ring_losses(ring, BAREPERF_LOST_OTHER);
    }
}

#endif
