/* The records of one chunk, with the compression undone: see docs/stream-format.md. */
#ifndef BAREPERF_READ_STREAM_DECODER_H
#define BAREPERF_READ_STREAM_DECODER_H

#include "base/id_map.h"
#include "read/stream/chunk.h"

struct stream_context {
    uint32_t flags, fields, shift, cache_bits, run, section, time_shift;
};

/* A return address, or a word of a slice. */
struct stack_entry {
    uint64_t place, value;
};

/* What applies to one sample only. */
struct sample_prefixes {
    uint64_t pop, push, value, late, frame_offset, outer_sp;
    bool is_fault, is_new_lane, has_link, has_frame_offset, has_outer_sp;
};

/* One task's last sample. */
struct stream_lane {
    uint32_t task, depth;
    uint64_t code;
    uint64_t chain[BAREPERF_STREAM_MAX_ENTRIES]; /* outermost first */
};

/* What the tag does not use is stale. */
struct timeline_record {
    uint32_t subject; /* a task, an interrupt or a span's slot; NO_ID for none */
    uint32_t wait;    /* enum bareperf_wait_kind */
    int32_t urgency, number;
    uint64_t object;
    uint64_t start, length; /* the profiler's ticks; the start is relative to the record's time */
    uint32_t microseconds;  /* of the limit that was passed */
    struct bytes text;
};

/* The state since a TIMELINE record. */
struct timeline_state {
    bool is_open;
    uint64_t mark;
    uint32_t subject_prefix, handler, span;
    uint32_t named_spans; /* a bit for each slot */
};

struct decoder {
    struct cursor records;
    bool is_malformed; /* the rest of the chunk makes no sense, though its CRC is right */

    /* The record just read. */
    enum bareperf_stream_tag tag;
    struct cursor body; /* of a sized record */
    struct sample_prefixes prefixes;
    uint64_t ip;
    struct timeline_record timeline;
    uint64_t now; /* its time, or that of the last record that had one */

    struct stream_context context;
    uint64_t word_mask;
    uint64_t time, step, code;
    uint32_t event, task, process, irq;
    struct timeline_state marks;
    bool is_cut;
    uint32_t cut_cause; /* enum bareperf_cut, or 0 if none was given */
    uint32_t depth;
    struct stack_entry stack[BAREPERF_STREAM_MAX_ENTRIES]; /* outermost first */
    struct {
        uint64_t gap, value;
    } cache[1U << BAREPERF_STREAM_MAX_CACHE_BITS];
    unsigned lanes_in_use; /* a bit for each */
    struct stream_lane lanes[BAREPERF_STREAM_LANES];
};

void decoder_start(struct decoder *decoder, const struct chunk *chunk);
/*
 * Moves to the next sample, timeline record or sized record, applying the state records on the way.
 * Every sample has the tag BAREPERF_TAG_SAMPLE, and a record that has several spellings has that of
 * the first: SWITCH, IRQ_ENTER, IRQ_EXIT, BEGIN or END. False at the end, or at a malformed record.
 */
bool decoder_next(struct decoder *decoder);

/* Whether the record just read has filled in `timeline`. */
static inline bool decoder_has_timeline_record(const struct decoder *decoder)
{
    enum bareperf_stream_tag tag = decoder->tag;
    return tag < BAREPERF_TAG_FIRST_SIZED
               ? tag != BAREPERF_TAG_STOP
               : tag >= BAREPERF_TAG_TIMELINE && tag <= BAREPERF_TAG_OVERRUN;
}

static inline unsigned decoder_word_size(const struct decoder *decoder)
{
    return decoder->context.flags & BAREPERF_CONTEXT_WIDE ? 8 : 4;
}

/* The field types of a sized record's body. */
uint32_t field_u32(struct cursor *body);
uint64_t field_pair(struct cursor *body);
uint64_t field_signed(struct cursor *body); /* in two's complement, so that sums wrap */
struct bytes field_text(struct cursor *body);

#endif
