/* What a core has told the stream's reader so far, and the pieces that records are made of. */
#ifndef BAREPERF_CORE_WRITER_H
#define BAREPERF_CORE_WRITER_H

#include "core/clock.h"
#include "core/ring.h"

#define BAREPERF_SLICES (BAREPERF_BACKTRACE && !BAREPERF_FRAME_POINTERS)
#define BAREPERF_CACHE_BITS (BAREPERF_SLICES ? 6U : 7U)
#define BAREPERF_CACHE_SLOTS (BAREPERF_BACKTRACE ? 1U << BAREPERF_CACHE_BITS : 1U)
#define BAREPERF_NAMED_TASKS (BAREPERF_TASKS ? 16U : 1U)
#define BAREPERF_KNOWN_MAPPINGS (BAREPERF_MAPPINGS ? 8U : 1U)

/* Longer delays are not sent as differences, so that 32 bits are enough to encode them. */
#define BAREPERF_MAX_DELAY 0x3FFFFFFFU

/* The event and the interrupt of a record, in one word that is quick to compare. */
#define BAREPERF_KEY(event, irq) ((uint32_t)(event) | (uint32_t)(irq) << 3)
#define BAREPERF_NO_KEY 7U

struct bareperf_entry {
#if BAREPERF_SLICES
    uintptr_t place;
#endif
    uintptr_t value;
};

struct bareperf_writer {
    uint8_t fields;
    bool needs_context;
    bool names_changed;
    bool cut;
    uint8_t described;       /* metadata records written since they last fell due */
    uint8_t described_since; /* the low bits of that chunk's sequence */
    uint16_t max_depth;
    uint32_t ready_key; /* the key that needs no more than its own record, or BAREPERF_NO_KEY */

    /* The decoder's state, as docs/stream-format.md names it. */
    uint32_t key;
    uint32_t task;
    uint32_t process;
    uint32_t step;
    uint64_t time;
    uintptr_t code;
    uint32_t depth;
    struct bareperf_entry stack[BAREPERF_BACKTRACE ? BAREPERF_MAX_DEPTH : 1];
    uintptr_t cache[BAREPERF_CACHE_SLOTS];
#if BAREPERF_SLICES
    uint8_t cached_gaps[BAREPERF_CACHE_SLOTS];
#elif BAREPERF_BACKTRACE
    uintptr_t walked[BAREPERF_MAX_DEPTH];
#endif

    uint32_t named[BAREPERF_NAMED_TASKS]; /* task + 1 */
    uint32_t next_mapping;
    struct {
        uint32_t process;
        uintptr_t start;
        uintptr_t end;
    } mappings[BAREPERF_KNOWN_MAPPINGS];
};

extern struct bareperf_writer bareperf_writers[BAREPERF_CPUS];

/* Where speed matters more than size, the encoders are inlined into a sample. */
#if defined(__OPTIMIZE_SIZE__)
uint8_t *bareperf_put_varint(uint8_t *out, uintptr_t value);
#else
#define bareperf_put_varint bareperf_put_varint_inline
#endif

BAREPERF_INLINE uint8_t *bareperf_put_varint_inline(uint8_t *out, uintptr_t value)
{
    while (value > 0x7F) {
        *out++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *out++ = (uint8_t)value;
    return out;
}

BAREPERF_INLINE uintptr_t bareperf_zigzag(uintptr_t difference)
{
    return difference << 1 ^ (uintptr_t)((intptr_t)difference >> (8 * sizeof difference - 1));
}

/* A record whose operand is one varint. */
uint8_t *bareperf_put_operand(uint8_t *out, uint32_t tag, uintptr_t operand);

/*
 * Writes all that must come before a record with this key: a new chunk if there is no room,
 * context, metadata, the task's name and changes of state. Then there is room, or it returns false.
 */
bool bareperf_prepare(uint32_t cpu, uint32_t key);

/*
 * Describes the mapping that holds the address, unless the reader has it already. Returns false if
 * the open chunk has no room for that.
 */
bool bareperf_describe_address(uint32_t cpu, uintptr_t address);

/* Gives the time since the last record and takes it as passed, or asks for a new context. */
BAREPERF_INLINE bool bareperf_take_delay(struct bareperf_writer *writer, uint32_t *delay)
{
    uint64_t now = bareperf_now();
    uint64_t passed = now - writer->time;

    if (BAREPERF_RARELY(passed > BAREPERF_MAX_DELAY)) {
        writer->needs_context = true;
        writer->ready_key = BAREPERF_NO_KEY;
        return false;
    }
    writer->time = now;
    *delay = (uint32_t)passed;
    return true;
}

/* Enough for a new context, a chunk filled by metadata and a chunk to fit in. */
#define BAREPERF_WRITE_ATTEMPTS 4U

#endif
