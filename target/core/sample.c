/*
 * Samples in the stream. Each is compressed straight into the open chunk, so the ring holds several
 * times more than it would as words, and draining it is little more than a copy.
 */
#include "core/memory.h"
#include "core/metadata.h"
#include "core/output.h"
#include "core/stack.h"

#if !BAREPERF_CLASSIC_FORMAT

#define SAMPLE_MAX_POP (BAREPERF_HAS_LANES ? BAREPERF_LANE_MAX_POP : BAREPERF_SAMPLE_MAX_POP)
#define SAMPLE_MAX_PUSH (BAREPERF_HAS_LANES ? BAREPERF_LANE_MAX_PUSH : BAREPERF_SAMPLE_MAX_PUSH)

/* In place of an event's index. */
#define SAMPLE_FAULT PERF_MAX_EVENT

struct sample {
    const struct bareperf_regs *regs;
    uint32_t event;
    uintptr_t detail;
    struct bareperf_lane *lane; /* NULL if it has no stack */
    struct bareperf_change change;
};

static bool sample_is_fault(const struct sample *sample)
{
    return BAREPERF_BUFFER_MODES && sample->event == SAMPLE_FAULT;
}

static bool sample_describe_addresses(struct bareperf_writer *writer, const struct sample *sample)
{
    bool fits = !BAREPERF_MAPPINGS || !bareperf_has_field(writer, BAREPERF_FIELD_IP) ||
                bareperf_describe_address(writer, sample->regs->pc);

#if BAREPERF_MAPPINGS && BAREPERF_BACKTRACE
    for (uint32_t i = 0; fits && sample->lane != NULL && i < sample->lane->stack->depth; i++) {
        fits =
            bareperf_describe_address(writer, BAREPERF_VALUE_OF(sample->lane->stack->entries[i]));
    }
#endif
    return fits;
}

static uint8_t *sample_put_detail(uint8_t *out, const struct sample *sample)
{
    if (sample_is_fault(sample)) {
        *out++ = BAREPERF_TAG_FAULT;
    }
    if ((BAREPERF_SW_PMU || BAREPERF_ACCOUNTS) && sample->detail != 0) {
        bool is_value = sample->event >= PERF_MAX_EVENT ||
                        bareperf_event_at(sample->event)->type == PERF_EVENT_TYPE_SW;
        out = bareperf_put_operand(out, is_value ? BAREPERF_TAG_VALUE : BAREPERF_TAG_LATE,
                                   sample->detail);
    }
    return out;
}

#if BAREPERF_BACKTRACE
/* The running task's lane. If it has none, it takes the one that was taken longest ago. */
static struct bareperf_lane *sample_find_lane(struct bareperf_writer *writer)
{
    uint32_t task = bareperf_cpu_of(writer)->task;
    struct bareperf_lane *lane = writer->lanes;

    if (BAREPERF_LANES == 1) {
        return lane;
    }
    while (lane->task != task) {
        if (++lane == writer->lanes + BAREPERF_LANES) {
            lane = &writer->lanes[writer->lanes_taken++ % BAREPERF_LANES];
            lane->task = task;
            lane->is_in_use = false;
        }
    }
    return lane;
}

/*
 * Says how the new stack differs from the decoder's, as far as the sample's tag cannot, and gives
 * that tag and the number of entries to write. Returns NULL if there is no room for them.
 */
static uint8_t *sample_put_change(struct bareperf_writer *writer, const struct sample *sample,
                                  uint32_t *tag, uint32_t *entries)
{
    struct bareperf_lane *lane = sample->lane;
    const struct bareperf_stack *stack = lane->stack;
    uint32_t pop = sample->change.pop;
    uint32_t push = sample->change.push;
    uint8_t *out = writer->ring.cursor;

    if (!lane->is_in_use) {
        lane->is_in_use = true;
        lane->code = 0;
        pop = 0;
        push = stack->depth;
        if (BAREPERF_HAS_LANES) {
            *out++ = BAREPERF_TAG_NEW_LANE;
        }
    }
    *entries = push;
    if (!bareperf_ring_has_room(&writer->ring, push * BAREPERF_ENTRY_ROOM)) {
        return NULL;
    }
    if (BAREPERF_HAS_LANES) {
        /* What comes first is in the same function as what it replaces. */
        writer->code = pop != 0 ? sample->change.replaced >> BAREPERF_ARCH_CODE_SHIFT : lane->code;
        lane->code = sample->regs->pc >> BAREPERF_ARCH_CODE_SHIFT;
    }
    if (!BAREPERF_HAS_TABLE) {
        out = bareperf_stack_put_prefixes(stack, out, sample->regs);
    }
    if (stack->cut != writer->cut) {
        writer->cut = stack->cut;
        *out++ = writer->cut != BAREPERF_NOT_CUT ? BAREPERF_TAG_CUT : BAREPERF_TAG_WHOLE;
        if (writer->cut != BAREPERF_NOT_CUT) {
            out = bareperf_put_operand(out, BAREPERF_TAG_CUT_CAUSE, writer->cut);
        }
    }
    if (pop > SAMPLE_MAX_POP) {
        out = bareperf_put_operand(out, BAREPERF_TAG_POP, pop);
        pop = 0;
    }
    if (push > SAMPLE_MAX_PUSH) {
        out = bareperf_put_operand(out, BAREPERF_TAG_PUSH, push);
        push = 0;
    }
    *tag = lane->first_tag + pop * (SAMPLE_MAX_PUSH + 1) + push;
    return out;
}
#endif

/*
 * Returns the sample's end, or NULL if it needs a new chunk or context. That resets the writer's
 * state, so it does not matter how far that had moved on.
 */
static uint8_t *sample_encode(struct bareperf_writer *writer, const struct sample *sample)
{
    uint8_t *out = writer->ring.cursor;
    uint32_t tag = BAREPERF_TAG_SAMPLE;

#if BAREPERF_BACKTRACE
    uint32_t entries = 0;
    if (sample->lane != NULL && (out = sample_put_change(writer, sample, &tag, &entries)) == NULL) {
        return NULL;
    }
#endif
    out = sample_put_detail(out, sample);
    *out++ = (uint8_t)tag;
    if (bareperf_has_field(writer, BAREPERF_FIELD_TIME)) {
        uint32_t delay = 0;
        if (!bareperf_take_delay(writer, BAREPERF_HAS_LANES ? writer->time_shift : 0, &delay)) {
            return NULL;
        }
        out = bareperf_put_varint(out, bareperf_zigzag((uintptr_t)delay - writer->step));
        writer->step = delay;
    }
#if BAREPERF_BACKTRACE
    if (entries != 0 &&
        (out = bareperf_stack_put_entries(writer, sample->lane->stack, out, entries)) == NULL) {
        return NULL;
    }
#endif
    if (bareperf_has_field(writer, BAREPERF_FIELD_IP)) {
        uintptr_t code = sample->regs->pc >> BAREPERF_ARCH_CODE_SHIFT;
        out = bareperf_put_varint(out, bareperf_zigzag(code - writer->code));
        writer->code = code;
    }
    return out;
}

static bool sample_prepare(struct bareperf_writer *writer, const struct sample *sample)
{
    uint32_t event = sample_is_fault(sample) ? 0 : sample->event;

    /* A lane that is in use has had its task named, and its number tells the decoder the task. */
    if (BAREPERF_HAS_LANES && sample->lane != NULL && sample->lane->is_in_use &&
        bareperf_ring_has_room(&writer->ring, 0) && !writer->owes_context &&
        writer->event == event && writer->irq == sample->regs->irq &&
        !bareperf_must_tell_process(writer) && !BAREPERF_PEEK(writer->names_changed)) {
        writer->task = bareperf_cpu_of(writer)->task;
        return true;
    }
    return bareperf_prepare(writer, event, sample->regs->irq);
}

static bool sample_store(struct bareperf_writer *writer, const struct sample *sample)
{
    struct bareperf_ring *ring = &writer->ring;

    for (uint32_t attempt = 0; attempt < BAREPERF_WRITE_ATTEMPTS && sample_prepare(writer, sample);
         attempt++) {
        bool has_room = sample_describe_addresses(writer, sample) &&
                        bareperf_memory_put_prefixes(writer, sample->event, sample->regs);
        uint8_t *end = has_room ? sample_encode(writer, sample) : NULL;
        if (end != NULL) {
            bareperf_ring_commit(ring, end);
            BAREPERF_POKE(ring->stored, ring->stored + 1);
            return true;
        }
        if (!writer->owes_context) {
            bareperf_ring_end_chunk(ring);
        }
    }
    return false;
}

void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    struct bareperf_ring *ring = &writer->ring;
    struct sample sample = {regs, event, detail, NULL, {0, 0, 0}};

    if ((!bareperf_cpu_of(writer)->selected || bareperf_is_frozen()) && !sample_is_fault(&sample)) {
        return;
    }
    if (!bareperf_ring_enter(ring)) {
        bareperf_ring_drop(ring, BAREPERF_LOST_SAMPLE, true);
        return;
    }
#if BAREPERF_BACKTRACE
    if (bareperf_has_field(writer, BAREPERF_FIELD_STACK)) {
        sample.lane = sample_find_lane(writer);
        bareperf_stack_take(writer, sample.lane, regs, &sample.change);
    }
#endif
    bool owed_before = BAREPERF_WORKS_AHEAD && writer->owed != 0;
    if (sample_store(writer, &sample)) {
        /* If nothing else has come to the metadata since the last sample, this one does a piece. */
        if (owed_before && writer->owed != 0 && bareperf_ring_has_room(ring, 0)) {
            bareperf_metadata_put_next(writer);
        }
        bareperf_call_flush_hook();
    } else {
        bareperf_ring_drop(ring, BAREPERF_LOST_SAMPLE, false);
    }
    bareperf_ring_leave(ring);
}

#if BAREPERF_SW_PMU
void bareperf_output_drop_sample(void)
{
    bareperf_ring_drop(&bareperf_this_writer()->ring, BAREPERF_LOST_SAMPLE, true);
}
#endif

#if BAREPERF_BUFFER_MODES
void bareperf_output_fault(const struct bareperf_regs *regs, bool has_return_address)
{
    struct bareperf_writer *writer = bareperf_this_writer();

    /* A writer that this has interrupted will never go on. What it had not committed is gone. */
    writer->ring.busy = false;
    writer->ring.was_full = false;
    writer->owes_context = true;
    writer->fields = bareperf_recorded_fields(writer->fields | BAREPERF_FIELD_TASK |
                                              BAREPERF_FIELD_TIME | BAREPERF_FIELD_STACK);
    /* No sample matters more than this one. */
    if (!bareperf_ring_has_free_slot(&writer->ring)) {
        BAREPERF_POKE(bareperf_rings->flags, bareperf_rings->flags | BAREPERF_CHUNK_OVERWRITES);
    }
    bareperf_sample(SAMPLE_FAULT, regs, has_return_address);
}
#endif

#endif
