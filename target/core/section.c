/* How a section of the stream starts and ends, and the timeline between. */
#include "core/output.h"
#include "core/writer.h"

#if !BAREPERF_CLASSIC_FORMAT

/* Takes the ring and makes room for a record that is not a sample, or counts that as lost. */
static bool section_enter(struct bareperf_writer *writer, uint32_t irq, uint32_t *delay)
{
    struct bareperf_ring *ring = &writer->ring;

    if (ring->busy != 0) {
        bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, true);
        return false;
    }
    bareperf_ring_enter(ring);
    writer->ready_key = BAREPERF_NO_KEY;
    for (uint32_t attempt = 0; attempt < 2; attempt++) {
        if (bareperf_prepare(writer, BAREPERF_KEY(writer->key & 7, irq)) &&
            (delay == NULL || bareperf_take_delay(writer, delay))) {
            return true;
        }
    }
    bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
    bareperf_ring_leave(ring);
    return false;
}

/* A record whose operand is the time since the last. */
static void section_put_moment(uint32_t tag, uint32_t irq)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    uint32_t delay = 0;

    if (section_enter(writer, irq, &delay)) {
        bareperf_ring_commit(&writer->ring, bareperf_put_operand(writer->ring.cursor, tag, delay));
        bareperf_ring_leave(&writer->ring);
    }
}

static void section_put_count(uint32_t tag, uint32_t event, uint64_t count, uint32_t task)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    uintptr_t numbers[] = {event, (uint32_t)count, (uint32_t)(count >> 32), task};

    if (section_enter(writer, BAREPERF_IN_TASK, NULL)) {
        bareperf_put_sized(writer, tag, numbers, tag == BAREPERF_TAG_COUNT ? 3 : 4, NULL);
        bareperf_ring_leave(&writer->ring);
    }
}

#if BAREPERF_EXTRAS
void bareperf_irq_crossed(uint32_t irq, bool entering)
{
    uintptr_t saved = bareperf_arch_irq_save();
    if (bareperf_this_cpu()->running && bareperf_has_flag(BAREPERF_TIMELINE)) {
        section_put_moment(entering ? BAREPERF_TAG_IRQ_ENTER : BAREPERF_TAG_IRQ_EXIT, irq);
    }
    bareperf_arch_irq_restore(saved);
}
#endif

void bareperf_output_task_changed(void)
{
    struct bareperf_writer *writer = bareperf_this_writer();

    if (BAREPERF_FOR_SIZE || !bareperf_cpu_of(writer)->selected ||
        (writer->fields & (BAREPERF_FIELD_TASK | BAREPERF_FIELD_PROCESS)) != 0) {
        writer->ready_key = BAREPERF_NO_KEY;
    }
    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
        section_put_moment(BAREPERF_TAG_SWITCH, BAREPERF_IN_TASK);
    }
}

static uint8_t section_fields(void)
{
    uint32_t fields = bareperf_state.sample_type;

    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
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

/* If the ring is full, the first record that fits brings the context and the metadata with it. */
void bareperf_output_start_cpu(void)
{
    struct bareperf_writer *writer = bareperf_this_writer();

    bool overwrites = bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST);
    BAREPERF_POKE(bareperf_rings->flags, overwrites ? BAREPERF_CHUNK_OVERWRITES : 0);
    /* Nothing on this core makes records yet, unless another has armed the hooks. */
    if (BAREPERF_SMP) {
        bareperf_ring_enter(&writer->ring);
    }
    if (BAREPERF_EXTRAS) {
        writer->ring.frozen = false;
    }
    if (BAREPERF_BACKTRACE) {
        /* So many entries fit in an empty chunk, beside its header, a context and the slack. */
        uint32_t fitting = (bareperf_rings->slot_size - 128) / BAREPERF_ENTRY_BYTES;
        writer->max_depth =
            (uint8_t)(fitting < bareperf_state.depth ? fitting : bareperf_state.depth);
    }
    writer->fields = section_fields();
    writer->owed_context = BAREPERF_OWES_CONTEXT | BAREPERF_CONTEXT_START;
    writer->ready_key = BAREPERF_NO_KEY;
    writer->described = 0;
    writer->undescribed_chunks = 0; /* so that a short run survives damage to its first chunk */
    (void)bareperf_prepare(writer, 0);
    writer->owed_context &= BAREPERF_OWES_CONTEXT;
    if (BAREPERF_SMP) {
        bareperf_ring_leave(&writer->ring);
    }
    if (bareperf_has_flag(BAREPERF_TIMELINE)) {
        BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_TIMELINE], 1);
        section_put_moment(BAREPERF_TAG_SWITCH, BAREPERF_IN_TASK);
    }
}

#if BAREPERF_EXTRAS
void bareperf_output_stop_cpu(void)
{
    bareperf_this_writer()->ring.frozen = false;
    for (uint32_t i = 0; i < bareperf_event_count(); i++) {
        section_put_count(BAREPERF_TAG_COUNT, i, bareperf_this_cpu()->tallies[i].count, 0);
    }
    section_put_moment(BAREPERF_TAG_STOP, BAREPERF_IN_TASK);
}
#endif

void bareperf_output_end(void)
{
    for (uint32_t i = 0; BAREPERF_EXTRAS && i < bareperf_state.task_counts_nr; i++) {
        const struct bareperf_task_counts *row = &bareperf_state.task_counts[i];
        for (uint32_t event = 0; row->used != 0 && event < bareperf_event_count(); event++) {
            uintptr_t saved = bareperf_arch_irq_save();
            section_put_count(BAREPERF_TAG_TASK_COUNT, event, row->counts[event], row->task);
            bareperf_arch_irq_restore(saved);
        }
    }
    uint32_t flags = BAREPERF_EXTRAS ? bareperf_rings->flags : 0;
    BAREPERF_POKE(bareperf_rings->flags, flags | BAREPERF_CHUNK_STOPPED);
}

#endif
