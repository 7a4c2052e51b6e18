/* A recording that waits to be read, in a ring of fixed size. All zeros has no ring yet. */
#ifndef BAREPERF_LIBRARY_BACKLOG_H
#define BAREPERF_LIBRARY_BACKLOG_H

#include "base/out.h"

struct backlog {
    uint8_t *ring; /* stays its owner's */
    size_t capacity, start, used;
    /* Names and maps cannot be dropped, so those that find the ring full wait here. */
    struct out overflow;
    size_t overflow_start;
};

/* Discards what is unread. */
void backlog_reset(struct backlog *backlog, void *ring, size_t capacity);
void backlog_add(struct backlog *backlog, const void *bytes, size_t size);
size_t backlog_take(struct backlog *backlog, void *destination, size_t size);

/* Unread bytes, in the ring or not. */
static inline size_t backlog_size(const struct backlog *backlog)
{
    return backlog->used + backlog->overflow.size - backlog->overflow_start;
}

#endif
