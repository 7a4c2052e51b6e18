#include "library/backlog.h"

void backlog_reset(struct backlog *backlog, void *ring, size_t capacity)
{
    out_abandon(&backlog->overflow);
    *backlog = (struct backlog){.ring = ring, .capacity = capacity};
}

static void refill_ring(struct backlog *backlog)
{
    struct out *overflow = &backlog->overflow;
    while (backlog->overflow_start < overflow->size && backlog->used < backlog->capacity) {
        size_t end = (backlog->start + backlog->used) % backlog->capacity;
        size_t room = MIN(backlog->capacity - backlog->used, backlog->capacity - end);
        size_t size = MIN(room, overflow->size - backlog->overflow_start);
        memcpy(backlog->ring + end, overflow->data + backlog->overflow_start, size);
        backlog->used += size;
        backlog->overflow_start += size;
    }
    if (backlog->overflow_start == overflow->size)
        backlog->overflow_start = overflow->size = 0;
}

void backlog_add(struct backlog *backlog, const void *bytes, size_t size)
{
    out_bytes(&backlog->overflow, bytes, size);
    refill_ring(backlog);
}

size_t backlog_take(struct backlog *backlog, void *destination, size_t size)
{
    size_t taken = 0;
    while (taken < size && backlog->used) {
        size_t run = MIN(backlog->used, backlog->capacity - backlog->start);
        run = MIN(run, size - taken);
        memcpy((uint8_t *)destination + taken, backlog->ring + backlog->start, run);
        taken += run;
        backlog->used -= run;
        /* An empty ring starts over, so that a prompt reader keeps few of its pages in memory. */
        backlog->start = backlog->used ? (backlog->start + run) % backlog->capacity : 0;
        refill_ring(backlog);
    }
    return taken;
}
