/* What a core has told the stream's reader so far, and the pieces that records are made of. */
#ifndef BAREPERF_CORE_WRITER_H
#define BAREPERF_CORE_WRITER_H

#include "core/clock.h"
#include "core/ring.h"

#define BAREPERF_SLICES (BAREPERF_BACKTRACE && !BAREPERF_FRAME_POINTERS)
#define BAREPERF_CACHE_BITS (BAREPERF_SLICES ? 6U : 7U)
#define BAREPERF_CACHE_SLOTS (BAREPERF_BACKTRACE ? 1U << BAREPERF_CACHE_BITS : 1U)
#define BAREPERF_NAMED_TASKS (BAREPERF_TASKS ? 16U : 1U)
#define BAREPERF_KNOWN_MAPPINGS 8U

/* The most that a chain's entry takes, or what a slice's hardly ever exceeds. */
#define BAREPERF_ENTRY_BYTES (BAREPERF_SLICES ? 8U : sizeof(uintptr_t) == 8 ? 10U : 5U)

/* Longer delays are not sent as differences, so that 32 bits are enough to encode them. */
#define BAREPERF_MAX_DELAY 0x3FFFFFFFU

/* The event and the interrupt of a record, in one word that is quick to compare. */
#define BAREPERF_KEY(event, irq) ((uint32_t)(event) | (uint32_t)(irq) << 3)
#define BAREPERF_NO_KEY 7U

#define BAREPERF_OWES_CONTEXT 0x80U

struct bareperf_entry {
    uintptr_t place;
    uintptr_t value;
};

/* Where speed matters, everything that a sample touches is found from this one address. */
struct bareperf_writer {
    uint8_t fields;
    uint8_t owed_context;       /* BAREPERF_OWES_CONTEXT and any flags for it, or 0 */
    uint8_t described;          /* metadata records written since they last fell due */
    uint8_t undescribed_chunks; /* to come before they do again */
    uint8_t max_depth;
    uint8_t cut; /* BAREPERF_STACK_CUT or 0 */
    bool names_changed;
    uint8_t depth; /* of the decoder's stack */
    struct bareperf_ring ring;
    /* The key of the samples that can be written with no more ado, or BAREPERF_NO_KEY. */
    uint32_t ready_key;

    /* The decoder's state, as docs/stream-format.md names it. */
    uint64_t time;
    uint32_t key;
    uint32_t step;
    uintptr_t code;
    uint32_t task;
    uint32_t process;

    uint32_t named[BAREPERF_NAMED_TASKS]; /* task + 1 */
    uintptr_t cache[BAREPERF_CACHE_SLOTS];
#if BAREPERF_SLICES
    uint8_t cached_gaps[BAREPERF_CACHE_SLOTS];
    struct bareperf_entry stack[BAREPERF_MAX_DEPTH];
#elif BAREPERF_BACKTRACE
    /* Each has room for the link register, and for a word that ends the comparison of the two. */
    uintptr_t stack[BAREPERF_MAX_DEPTH + 2];  /* the last chain, outermost first */
    uintptr_t walked[BAREPERF_MAX_DEPTH + 2]; /* the new one, innermost first, from [1] */
#endif
#if BAREPERF_MAPPINGS
    uint32_t next_mapping;
    struct {
        uint32_t process;
        uintptr_t start;
        uintptr_t end;
    } mappings[BAREPERF_KNOWN_MAPPINGS];
#endif
};

extern struct bareperf_writer bareperf_writers[BAREPERF_CPUS];

BAREPERF_INLINE struct bareperf_writer *bareperf_this_writer(void)
{
    struct bareperf_writer *writer = &bareperf_writers[bareperf_cpu_number()];
    BAREPERF_OPAQUE(writer);
    return writer;
}

BAREPERF_INLINE const struct bareperf_cpu *bareperf_cpu_of(const struct bareperf_writer *writer)
{
    return &bareperf_cpus[bareperf_ring_cpu(&writer->ring)];
}

/* Where speed matters more than size, the encoders are inlined into a sample. */
#if BAREPERF_FOR_SIZE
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

/* Commits a record of varints, for which there is room. With text, the last is its length. */
void bareperf_put_sized(struct bareperf_writer *writer, uint32_t tag, const uintptr_t *numbers,
                        size_t count, const char *text);

/*
 * Writes all that must come before a record with this key: a new chunk if there is no room,
 * context, metadata, the task's name and changes of state. Then there is room, or it returns false.
 */
bool bareperf_prepare(struct bareperf_writer *writer, uint32_t key);

/*
 * Describes the mapping that holds the address, unless the reader has it already. There is still
 * room afterwards, or it returns false and ends the chunk.
 */
bool bareperf_describe_address(struct bareperf_writer *writer, uintptr_t address);

/* Gives the time since the last record and takes it as passed, or asks for a new context. */
BAREPERF_INLINE bool bareperf_take_delay(struct bareperf_writer *writer, uint32_t *delay)
{
    uint64_t now = bareperf_now();
    uint64_t passed = now - writer->time;

    if (BAREPERF_RARELY(passed > BAREPERF_MAX_DELAY)) {
        writer->owed_context = BAREPERF_OWES_CONTEXT;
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
