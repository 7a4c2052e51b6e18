/*
 * A recording that waits to be read, in a ring of fixed size. All zeros has no ring yet.
 *
 * A sample means nothing without its description: the header, names and maps before it. So that
 * enters the ring whole or waits, and samples that come meanwhile count as lost.
 */
#ifndef BAREPERF_LIBRARY_BACKLOG_H
#define BAREPERF_LIBRARY_BACKLOG_H

#include "base/out.h"

struct perf_event_header; /* whose own header clashes with los_perf.h */

struct backlog {
    uint8_t *ring; /* stays its owner's */
    size_t capacity, start, used;

    /* A description that would crowd the samples out of an empty ring. It is read first. */
    struct out preamble;
    size_t preamble_start;

    struct out waiting;
    uint64_t unreported_losses;
    bool has_open_round;
};

/* Discards what is unread. */
void backlog_reset(struct backlog *backlog, void *ring, size_t capacity);

/* The header is that of a perf.data in its pipe form. */
void backlog_begin_section(struct backlog *backlog, const void *header, size_t size);
void backlog_add(struct backlog *backlog, const struct perf_event_header *record);
/* Call it after each batch of records. */
void backlog_end_round(struct backlog *backlog);
void backlog_end_section(struct backlog *backlog);

size_t backlog_take(struct backlog *backlog, void *destination, size_t size);

/* Unread bytes, in the ring or not. */
static inline size_t backlog_size(const struct backlog *backlog)
{
    return backlog->preamble.size - backlog->preamble_start + backlog->used + backlog->waiting.size;
}

#endif
