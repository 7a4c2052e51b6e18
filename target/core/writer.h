/* What a core has told the stream's reader so far, and the pieces that records are made of. */
#ifndef BAREPERF_CORE_WRITER_H
#define BAREPERF_CORE_WRITER_H

#include "core/clock.h"
#include "core/ring.h"

#define BAREPERF_CACHE_BITS (BAREPERF_SLICES ? 6U : 7U)
#define BAREPERF_CACHE_SLOTS (1U << BAREPERF_CACHE_BITS)
#define BAREPERF_NAMED_TASKS (BAREPERF_TASKS ? 16U : 1U)
#define BAREPERF_KNOWN_MAPPINGS 8U

/* Longer delays are not sent as differences, so that 32 bits are enough to encode them. */
#define BAREPERF_MAX_DELAY 0x3FFFFFFFU

/* A sample's stack, innermost entry first. */
struct bareperf_stack {
    uint8_t depth;
    uint8_t cut;   /* enum bareperf_cut */
    bool has_link; /* a chain starts with the link register, which may be stale */
    bool has_fp;   /* a slice's frame pointer points into a stack */
    bool has_outer;
#if BAREPERF_SLICES
    uintptr_t places[BAREPERF_MAX_DEPTH];
#endif
    uintptr_t values[BAREPERF_MAX_DEPTH + 1]; /* with room for a link register */
};

struct bareperf_writer {
    struct bareperf_ring ring;
    uint8_t fields;
    uint8_t max_depth;
    bool owes_context;
    bool starts_section; /* the context that is owed does */
    bool names_changed;
    uint8_t chunks_to_description;
    uint16_t owed; /* the metadata that has fallen due: see metadata.c */

    /* The decoder's state, as docs/stream-format.md names it. */
    uint64_t time;
    uint32_t step;
    uintptr_t code;
    uint32_t event;
    uint32_t irq;
    uint32_t task;
    uint32_t process;

    uint32_t stored_at_naming;            /* when a task switch last wrote a name */
    uint32_t named[BAREPERF_NAMED_TASKS]; /* task + 1 */
#if BAREPERF_BACKTRACE
    /* The decoder's stack and the new one. They change places once that has been written. */
    struct bareperf_stack *sent;
    struct bareperf_stack *taken;
    uintptr_t cache[BAREPERF_CACHE_SLOTS];
#if BAREPERF_SLICES
    uint8_t cached_gaps[BAREPERF_CACHE_SLOTS];
#endif
    struct bareperf_stack stacks[2];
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
    return &bareperf_writers[bareperf_cpu_number()];
}

BAREPERF_INLINE const struct bareperf_cpu *bareperf_cpu_of(const struct bareperf_writer *writer)
{
    return &bareperf_cpus[bareperf_ring_cpu(&writer->ring)];
}

BAREPERF_INLINE bool bareperf_has_field(const struct bareperf_writer *writer, uint32_t field)
{
    return (writer->fields & field) != 0;
}

static inline uint8_t *bareperf_put_varint(uint8_t *out, uintptr_t value)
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

/* The fields that this build records when it is asked for these. */
uint8_t bareperf_recorded_fields(uint32_t asked);

/*
 * Writes all that must come before a record of this event and interrupt: a new chunk if there is
 * no room, context, the task's name and changes of state. Then there is room, or it returns false.
 */
bool bareperf_prepare(struct bareperf_writer *writer, uint32_t event, uint32_t irq);

/*
 * Does one piece of what the next sample would otherwise have to: begins a chunk if this one is
 * nearly full, or writes a record of metadata. Returns false if there was nothing that it could do.
 */
bool bareperf_work_ahead(struct bareperf_writer *writer);

/* Gives the time since the last record and takes it as passed, or asks for a new context. */
BAREPERF_INLINE bool bareperf_take_delay(struct bareperf_writer *writer, uint32_t *delay)
{
    uint64_t now = bareperf_now();
    uint64_t passed = now - writer->time;

    if (passed > BAREPERF_MAX_DELAY) {
        writer->owes_context = true;
        return false;
    }
    writer->time = now;
    *delay = (uint32_t)passed;
    return true;
}

/* Enough for a new context, a chunk filled by metadata and a chunk to fit in. */
#define BAREPERF_WRITE_ATTEMPTS 4U

#endif
