/* Keeps a chunk open for the next record, with the context and the state that it needs. */
#include "core/memory.h"
#include "core/metadata.h"
#include "core/stack.h"

#if !BAREPERF_CLASSIC_FORMAT

/* With less room than this, the next sample may well have to begin a chunk itself. */
#define WRITER_NEARLY_FULL 32U

struct bareperf_writer bareperf_writers[BAREPERF_CPUS];

uint8_t *bareperf_put_operand(uint8_t *out, uint32_t tag, uintptr_t operand)
{
    *out++ = (uint8_t)tag;
    return bareperf_put_varint(out, operand);
}

void bareperf_put_sized(struct bareperf_writer *writer, uint32_t tag, const uintptr_t *numbers,
                        size_t count, const char *text)
{
    uint8_t *record = writer->ring.cursor;
    uint8_t *out = record + 2;

    for (size_t i = 0; i < count; i++) {
        out = bareperf_put_varint(out, numbers[i]);
    }
    for (uintptr_t left = text != NULL ? numbers[count - 1] : 0; left != 0; left--) {
        *out++ = (uint8_t)*text++;
    }
    record[0] = (uint8_t)tag;
    record[1] = (uint8_t)(out - record - 2);
    bareperf_ring_commit(&writer->ring, out);
}

uint8_t bareperf_recorded_fields(uint32_t asked)
{
    uint32_t fields = asked;

    if (bareperf_has_timeline()) {
        fields |= BAREPERF_FIELD_TASK | BAREPERF_FIELD_PROCESS;
    }
    if ((fields & BAREPERF_FIELD_STACK) != 0) {
        fields |= BAREPERF_FIELD_IP;
    }
    if (BAREPERF_MAPPINGS && (fields & BAREPERF_FIELD_IP) != 0) {
        fields |= BAREPERF_FIELD_PROCESS;
    }
    fields &= BAREPERF_TASKS ? ~0U : ~(BAREPERF_FIELD_TASK | BAREPERF_FIELD_PROCESS);
    fields &= BAREPERF_BACKTRACE ? ~0U : ~BAREPERF_FIELD_STACK;
    return (uint8_t)fields;
}

static void writer_put_context(struct bareperf_writer *writer)
{
    uint64_t now = bareperf_now();
    uintptr_t numbers[] = {
        (writer->starts_section ? BAREPERF_CONTEXT_START : 0) |
            (BAREPERF_SLICES ? BAREPERF_CONTEXT_SLICES : 0) |
            (BAREPERF_HAS_TABLE ? BAREPERF_CONTEXT_TABLE : 0) |
            (BAREPERF_HAS_LANES ? BAREPERF_CONTEXT_LANES : 0) |
            (BAREPERF_WORD == 8 ? BAREPERF_CONTEXT_WIDE : 0) |
            (bareperf_has_timeline() ? BAREPERF_CONTEXT_MARKS : 0),
        writer->fields,
        BAREPERF_ARCH_CODE_SHIFT,
        BAREPERF_CACHE_BITS,
        bareperf_state.run,
        bareperf_state.section,
        (uint32_t)now,
        (uint32_t)(now >> 32),
        writer->time_shift,
    };
    size_t count = BAREPERF_COUNT_OF(numbers) - (BAREPERF_HAS_LANES ? 0 : 1);

    bareperf_put_sized(writer, BAREPERF_TAG_CONTEXT, numbers, count, NULL);
    writer->owes_context = false;
    writer->starts_section = false;
    writer->time = now;
    writer->step = 0;
    writer->code = 0;
    writer->event = 0;
    writer->irq = 0;
    bareperf_memory_forget(writer);
    if (BAREPERF_TASKS) {
        writer->task = 0;
        writer->process = 0;
    }
#if BAREPERF_HAS_TIMELINE
    writer->timeline.is_open = false;
#endif
#if BAREPERF_BACKTRACE
    writer->cut = BAREPERF_NOT_CUT;
    bareperf_close_lanes(writer);
    if (bareperf_has_field(writer, BAREPERF_FIELD_STACK)) {
        bareperf_stack_clear_cache(writer);
    }
#endif
}

static bool writer_begin_chunk(struct bareperf_writer *writer)
{
    if (!bareperf_ring_begin_chunk(&writer->ring)) {
        return false;
    }
    writer_put_context(writer);
    bareperf_metadata_age(writer);
    return true;
}

static void writer_change(struct bareperf_writer *writer, uint32_t tag, uint32_t *state,
                          uint32_t value)
{
    *state = value;
    bareperf_ring_commit(&writer->ring, bareperf_put_operand(writer->ring.cursor, tag, value));
}

static void writer_put_state(struct bareperf_writer *writer, uint32_t event, uint32_t irq)
{
    const struct bareperf_cpu *cpu = bareperf_cpu_of(writer);

    if (BAREPERF_EVENTS > 1 && writer->event != event) {
        writer_change(writer, BAREPERF_TAG_USE_EVENT, &writer->event, event);
    }
    if (writer->irq != irq) {
        writer_change(writer, BAREPERF_TAG_USE_IRQ, &writer->irq, irq);
    }
    if (BAREPERF_TASKS && writer->task != cpu->task &&
        bareperf_has_field(writer, BAREPERF_FIELD_TASK)) {
        writer_change(writer, BAREPERF_TAG_USE_TASK, &writer->task, cpu->task);
    }
    if (bareperf_must_tell_process(writer)) {
        writer_change(writer, BAREPERF_TAG_USE_PROCESS, &writer->process, cpu->process);
    }
}

static bool writer_must_name_task(struct bareperf_writer *writer)
{
    return BAREPERF_TASKS && bareperf_has_field(writer, BAREPERF_FIELD_TASK) &&
           (*bareperf_name_slot(writer) != bareperf_cpu_of(writer)->task + 1 ||
            BAREPERF_PEEK(writer->names_changed));
}

/*
 * Metadata that has fallen due waits for bareperf_work_ahead(), unless nothing has come to that
 * during a whole chunk. Each turn writes one record, so that any of them may fill the chunk.
 */
bool bareperf_prepare(struct bareperf_writer *writer, uint32_t event, uint32_t irq)
{
    bool is_overdue = writer->starts_section;
    uint32_t chunks = 0;

    for (;;) {
        if (!bareperf_ring_has_room(&writer->ring, 0)) {
            is_overdue = writer->owed != 0;
            if (++chunks > BAREPERF_WRITE_ATTEMPTS || !writer_begin_chunk(writer)) {
                bareperf_ring_end_chunk(&writer->ring);
                return false;
            }
        } else if (writer->owes_context) {
            writer_put_context(writer);
        } else if ((is_overdue || !BAREPERF_WORKS_AHEAD) && writer->owed != 0) {
            bareperf_metadata_put_next(writer);
        } else if (writer_must_name_task(writer)) {
            bareperf_put_task_name(writer);
        } else {
            writer_put_state(writer, event, irq);
            if (bareperf_ring_has_room(&writer->ring, 0)) {
                writer->ring.has_news = true;
                return true;
            }
        }
    }
}

#if BAREPERF_WORKS_AHEAD
bool bareperf_work_ahead(struct bareperf_writer *writer)
{
    struct bareperf_ring *ring = &writer->ring;

    if (!bareperf_ring_has_room(ring, WRITER_NEARLY_FULL)) {
        /* It is for a sample to find the ring full, and until then this chunk may have room. */
        bool may_close = ring->has_news && bareperf_ring_has_free_slot(ring);
        return (may_close || ring->cursor == (uint8_t *)(ring->chunk + 1)) &&
               writer_begin_chunk(writer);
    }
    if (writer->owes_context || writer->owed == 0) {
        return false;
    }
    bareperf_metadata_put_next(writer);
    return true;
}
#endif

#endif
