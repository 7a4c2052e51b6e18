/* What a core has told the stream's reader so far, and the pieces that records are made of. */
#ifndef BAREPERF_CORE_WRITER_H
#define BAREPERF_CORE_WRITER_H

#include "core/clock.h"
#include "core/ring.h"

#define BAREPERF_HAS_LANES BAREPERF_HAS_TABLE
#define BAREPERF_LANES (BAREPERF_HAS_LANES && BAREPERF_TASKS ? BAREPERF_STREAM_LANES : 1U)
#define BAREPERF_CACHE_BITS (BAREPERF_SLICES ? 6U : 7U)
#define BAREPERF_CACHE_SLOTS (1U << BAREPERF_CACHE_BITS)
#define BAREPERF_NAMED_TASKS (BAREPERF_TASKS ? 16U : 1U)
#define BAREPERF_KNOWN_MAPPINGS 8U
#define BAREPERF_TOLD_PRIORITIES (BAREPERF_TASKS && !BAREPERF_SMP ? 16U : 1U)

/* Longer delays are not sent as differences, so that 32 bits are enough to encode them. */
#define BAREPERF_MAX_DELAY 0x3FFFFFFFU

#if BAREPERF_SLICES || BAREPERF_HAS_TABLE
/*
 * A word of a stack. In a chain from the table, its place is 0 unless the place and the value
 * alone decide the next entry outwards.
 */
typedef struct {
    uintptr_t place;
    uintptr_t value;
} bareperf_entry;
#define BAREPERF_VALUE_OF(entry) ((entry).value)
#else
typedef uintptr_t bareperf_entry;
#define BAREPERF_VALUE_OF(entry) (entry)
#endif

/* A sample's stack. Its innermost entry comes first, but for a chain in a lane. */
struct bareperf_stack {
    uint8_t depth;
    uint8_t cut;   /* enum bareperf_cut */
    bool has_link; /* a chain's innermost entry is the link register, beyond the limit of depth */
    bool has_fp;   /* a slice's frame pointer points into a stack */
    bool has_outer;
    bareperf_entry entries[BAREPERF_MAX_DEPTH + 1];
};

/* The last stack of one task; or without lanes, of any. */
struct bareperf_lane {
    struct bareperf_stack *stack;
    uint32_t task;
    uintptr_t code;
    uint8_t first_tag;
    bool is_in_use; /* the decoder has that stack */
};

/* How a lane's new stack differs from its last. */
struct bareperf_change {
    uint32_t pop;
    uint32_t push;
    uintptr_t replaced; /* a chain's outermost popped entry */
};

/* The decoder's state since the last TIMELINE record. */
struct bareperf_timeline {
    bool is_open; /* there has been one since the last context, and the core still runs */
    uint8_t spans_named;
    uint8_t objects_named; /* a bit for each slot */
    uint32_t handler;
    uint32_t span;
    const void *span_name; /* the one in that slot, or with none an address that is no name */
    uint32_t spent; /* the ticks in all PROFILER records, which only differences make sense of */
    uint64_t mark;
    struct bareperf_priority {
        uint32_t task;
        int32_t urgency;
    } priorities[BAREPERF_TOLD_PRIORITIES];
};

struct bareperf_writer {
    struct bareperf_ring ring;
    uint8_t fields;
    uint8_t max_depth;
    uint8_t time_shift;
    uint8_t cut; /* the decoder's, as an enum bareperf_cut */
    uint8_t lanes_taken;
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
#if BAREPERF_HAS_TIMELINE
    struct bareperf_timeline timeline;
#endif
#if BAREPERF_BACKTRACE
    struct bareperf_stack *found; /* the new stack, innermost first, on its way into a lane */
    struct bareperf_lane lanes[BAREPERF_LANES];
#if BAREPERF_SLICES
    struct bareperf_cached_word {
        uintptr_t value;
        uintptr_t gap;
    } cache[BAREPERF_CACHE_SLOTS];
#else
    uintptr_t cache[BAREPERF_CACHE_SLOTS];
#endif
    struct bareperf_stack stacks[BAREPERF_LANES + 1];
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

/* The next stack in each is written in full. */
BAREPERF_INLINE void bareperf_close_lanes(struct bareperf_writer *writer)
{
#if BAREPERF_BACKTRACE
    for (uint32_t i = 0; i < BAREPERF_LANES; i++) {
        writer->lanes[i].is_in_use = false;
    }
#else
    (void)writer;
#endif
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

BAREPERF_INLINE bool bareperf_must_tell_process(const struct bareperf_writer *writer)
{
    return BAREPERF_TASKS && writer->process != bareperf_cpu_of(writer)->process &&
           bareperf_has_field(writer, BAREPERF_FIELD_PROCESS);
}

/* Small ids get a slot each; the upper bits spread ids that are addresses. */
BAREPERF_INLINE uint32_t bareperf_task_hash(uint32_t task)
{
    return task ^ task >> 4 ^ task >> 8;
}

/* Holds the running task's id + 1 once it has been named, and 0 if it is free. */
BAREPERF_INLINE uint32_t *bareperf_name_slot(struct bareperf_writer *writer)
{
    return &writer->named[bareperf_task_hash(bareperf_cpu_of(writer)->task) % BAREPERF_NAMED_TASKS];
}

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

/*
 * Gives the time since the last record, less its low bits, and takes that as passed. Returns false
 * if it needs a new context.
 */
BAREPERF_INLINE bool bareperf_take_delay(struct bareperf_writer *writer, uint32_t low_bits,
                                         uint32_t *delay)
{
    uint64_t passed = bareperf_now_masked() - writer->time;

    if (passed > BAREPERF_MAX_DELAY) {
        writer->owes_context = true;
        return false;
    }
    *delay = (uint32_t)passed >> low_bits;
    writer->time += *delay << low_bits;
    return true;
}

/* Enough for a new context, a chunk filled by metadata and a chunk to fit in. */
#define BAREPERF_WRITE_ATTEMPTS 4U

#endif
