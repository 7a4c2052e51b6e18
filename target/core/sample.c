/*
 * Samples in the stream. Each is compressed straight into the open chunk, so the ring holds several
 * times more than it would as words, and draining it is little more than a copy.
 */
#include "core/metadata.h"
#include "core/output.h"
#include "core/stack.h"

#if !BAREPERF_CLASSIC_FORMAT

struct sample {
    const struct bareperf_regs *regs;
    uint32_t event;
    uintptr_t detail;
    bool is_fault;
};

static bool sample_has_stack(const struct bareperf_writer *writer)
{
    return BAREPERF_BACKTRACE && bareperf_has_field(writer, BAREPERF_FIELD_STACK);
}

#if BAREPERF_MAPPINGS
static bool sample_describe_addresses(struct bareperf_writer *writer, uintptr_t pc)
{
    bool fits =
        !bareperf_has_field(writer, BAREPERF_FIELD_IP) || bareperf_describe_address(writer, pc);
#if BAREPERF_BACKTRACE
    for (uint32_t i = 0; fits && sample_has_stack(writer) && i < writer->taken->depth; i++) {
        fits = bareperf_describe_address(writer, writer->taken->values[i]);
    }
#endif
    return fits;
}
#endif

/* The prefixes that are not the stack's, the tag and the time. NULL if that needs a new context. */
static uint8_t *sample_put_head(struct bareperf_writer *writer, uint8_t *out,
                                const struct sample *sample, uint32_t tag)
{
    if (BAREPERF_BUFFER_MODES && sample->is_fault) {
        *out++ = BAREPERF_TAG_FAULT;
    }
    if ((BAREPERF_SW_PMU || BAREPERF_ACCOUNTS) && sample->detail != 0) {
        bool is_value =
            sample->is_fault || bareperf_event_at(sample->event)->type == PERF_EVENT_TYPE_SW;
        out = bareperf_put_operand(out, is_value ? BAREPERF_TAG_VALUE : BAREPERF_TAG_LATE,
                                   sample->detail);
    }
    *out++ = (uint8_t)tag;
    if (bareperf_has_field(writer, BAREPERF_FIELD_TIME)) {
        uint32_t delay = 0;
        if (!bareperf_take_delay(writer, &delay)) {
            return NULL;
        }
        out = bareperf_put_varint(out, bareperf_zigzag((uintptr_t)delay - writer->step));
        writer->step = delay;
    }
    return out;
}

#if BAREPERF_BACKTRACE
/* Says how the new stack differs from the decoder's, as far as the sample's tag cannot. */
static uint8_t *sample_put_change(struct bareperf_writer *writer, uint8_t *out, uint32_t push,
                                  uint32_t *tag)
{
    const struct bareperf_stack *taken = writer->taken;
    uint32_t pop = writer->sent->depth + push - taken->depth;

    if (taken->cut != writer->sent->cut) {
        *out++ = taken->cut != BAREPERF_NOT_CUT ? BAREPERF_TAG_CUT : BAREPERF_TAG_WHOLE;
        if (taken->cut != BAREPERF_NOT_CUT) {
            out = bareperf_put_operand(out, BAREPERF_TAG_CUT_CAUSE, taken->cut);
        }
    }
    if (pop > BAREPERF_SAMPLE_MAX_POP) {
        out = bareperf_put_operand(out, BAREPERF_TAG_POP, pop);
        pop = 0;
    }
    if (push > BAREPERF_SAMPLE_MAX_PUSH) {
        out = bareperf_put_operand(out, BAREPERF_TAG_PUSH, push);
        push = 0;
    }
    *tag += 16 * pop + push;
    return out;
}

static uint8_t *sample_put_with_stack(struct bareperf_writer *writer, const struct sample *sample)
{
    struct bareperf_stack *taken = writer->taken;
    uint32_t push = bareperf_stack_changes(writer);
    uint32_t tag = BAREPERF_TAG_SAMPLE;

    /* Better to find out now than after writing most of the entries. */
    if (!bareperf_ring_has_room(&writer->ring, push * BAREPERF_USUAL_ENTRY_BYTES)) {
        return NULL;
    }
    uint8_t *out = bareperf_stack_put_prefixes(taken, writer->ring.cursor, sample->regs);
    out = sample_put_change(writer, out, push, &tag);
    out = sample_put_head(writer, out, sample, tag);
    if (out != NULL && (out = bareperf_stack_put_entries(writer, out, push)) != NULL) {
        writer->taken = writer->sent;
        writer->sent = taken;
    }
    return out;
}
#endif

/*
 * Writes the sample, or returns false. A new context then follows, so it does not matter how far
 * the writer's state had moved on.
 */
static bool sample_put(struct bareperf_writer *writer, const struct sample *sample)
{
    uint8_t *out = NULL;

#if BAREPERF_MAPPINGS
    if (!sample_describe_addresses(writer, sample->regs->pc)) {
        return false;
    }
#endif
#if BAREPERF_BACKTRACE
    if (sample_has_stack(writer)) {
        out = sample_put_with_stack(writer, sample);
    }
#endif
    if (!sample_has_stack(writer)) {
        out = sample_put_head(writer, writer->ring.cursor, sample, BAREPERF_TAG_SAMPLE);
    }
    if (out == NULL) {
        if (!writer->owes_context) {
            bareperf_ring_end_chunk(&writer->ring);
        }
        return false;
    }
    if (bareperf_has_field(writer, BAREPERF_FIELD_IP)) {
        uintptr_t code = sample->regs->pc >> BAREPERF_ARCH_CODE_SHIFT;
        out = bareperf_put_varint(out, bareperf_zigzag(code - writer->code));
        writer->code = code;
    }
    bareperf_ring_commit(&writer->ring, out);
    BAREPERF_POKE(writer->ring.stored, writer->ring.stored + 1);
    return true;
}

static void sample_store(struct bareperf_writer *writer, const struct sample *sample)
{
    const struct bareperf_chunk_header *chunk = writer->ring.chunk;

#if BAREPERF_BACKTRACE
    if (sample_has_stack(writer)) {
        bareperf_stack_take(writer, sample->regs);
    }
#endif
    for (uint32_t attempt = 0; attempt < BAREPERF_WRITE_ATTEMPTS; attempt++) {
        if (!bareperf_prepare(writer, sample->event, sample->regs->irq)) {
            break;
        }
        if (sample_put(writer, sample)) {
            /* Where nothing else comes to it, each sample that had no chunk to begin does a piece.
             */
            if (writer->owed != 0 && writer->ring.chunk == chunk &&
                bareperf_ring_has_room(&writer->ring, 0)) {
                bareperf_metadata_put_next(writer);
            }
            bareperf_call_flush_hook();
            return;
        }
    }
    bareperf_ring_drop(&writer->ring, BAREPERF_LOST_SAMPLE, false);
}

void bareperf_sample(uint32_t event, const struct bareperf_regs *regs, uintptr_t detail)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    const struct sample sample = {regs, event, detail, false};

    if (!bareperf_cpu_of(writer)->selected || bareperf_is_frozen()) {
        return;
    }
    if (!bareperf_ring_enter(&writer->ring)) {
        bareperf_ring_drop(&writer->ring, BAREPERF_LOST_SAMPLE, true);
        return;
    }
    sample_store(writer, &sample);
    bareperf_ring_leave(&writer->ring);
}

#if BAREPERF_BUFFER_MODES
void bareperf_output_fault(const struct bareperf_regs *regs, bool has_return_address)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    const struct sample sample = {regs, 0, has_return_address, true};

    /* A writer that this has interrupted will never go on. What it had not committed is gone. */
    writer->ring.busy = true;
    writer->ring.was_full = false;
    writer->owes_context = true;
    writer->fields = bareperf_recorded_fields(writer->fields | BAREPERF_FIELD_TASK |
                                              BAREPERF_FIELD_TIME | BAREPERF_FIELD_STACK);
    /* No sample matters more than this one. */
    if (!bareperf_ring_has_free_slot(&writer->ring)) {
        BAREPERF_POKE(bareperf_rings->flags, bareperf_rings->flags | BAREPERF_CHUNK_OVERWRITES);
    }
    sample_store(writer, &sample);
    writer->ring.crossed_watermark = false;
    bareperf_ring_leave(&writer->ring);
}
#endif

#endif
