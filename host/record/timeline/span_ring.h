/*
 * What libbareperf and the recorder agree on, to get spans from one to the other. The two may be
 * of different releases and word sizes, so a change here needs a new SPAN_PROTOCOL.
 */
#ifndef BAREPERF_RECORD_TIMELINE_SPAN_RING_H
#define BAREPERF_RECORD_TIMELINE_SPAN_RING_H

#include "record/timeline/handover.h"

#include <stdint.h>

#define SPAN_PROTOCOL "bareperf-span-1"
/* Gives a command, and all that it starts, the recorder's address. */
#define SPAN_VARIABLE "BAREPERF_SPANS"
/* The library's section that holds its span_switch, for a recorder that attaches. */
#define SPAN_SECTION ".bareperf.spans"

struct span_switch {
    char protocol[sizeof SPAN_PROTOCOL];
    char address[HANDOVER_ADDRESS_SIZE];
    uint32_t recording; /* 0 while there is none, and another number for each recorder */
};

/*
 * An entry is a header word and then `length` bytes, padded to whole words. The header has the kind
 * in its low bits, then the length, then as many bits of the monotonic clock's ns as fit.
 */
enum span_entry_kind {
    SPAN_ENTRY_BEGIN, /* with the name, which has no terminator */
    SPAN_ENTRY_END,
    SPAN_ENTRY_THREAD, /* with a word: the id of the thread that writes from here on */
    SPAN_ENTRY_LOSS,   /* with a word: the ring's `dropped` */
};

enum {
    SPAN_KIND_BITS = 2,
    SPAN_LENGTH_BITS = 6,
    SPAN_TIME_SHIFT = SPAN_KIND_BITS + SPAN_LENGTH_BITS,
    SPAN_MOST_WORDS = 8, /* after a header */
    SPAN_RING_WORDS = 1 << 17,
};

/* One thread at a time writes to a ring. Positions count words, and wrap around. */
struct span_ring {
    _Alignas(64) char protocol[sizeof SPAN_PROTOCOL];
    uint32_t pid;     /* as the process itself knows it */
    uint32_t dropped; /* begins and ends, in all */
    uint32_t head;

    /* The recorder writes these. */
    _Alignas(64) uint32_t tail;
    uint32_t is_closed;

    _Alignas(64) uint64_t words[SPAN_RING_WORDS];
};

static inline uint32_t span_words(size_t length)
{
    return (uint32_t)((length + sizeof(uint64_t) - 1) / sizeof(uint64_t));
}

#endif
