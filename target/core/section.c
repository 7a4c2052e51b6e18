/* How a section of the stream starts and ends, and what is written between its samples. */
#include "core/memory.h"
#include "core/metadata.h"
#include "core/output.h"
#include "core/stack.h"
#include "core/timeline.h"

#if !BAREPERF_CLASSIC_FORMAT

/* Besides a stack's entries, a chunk needs its header, a context, some state and the slack. */
#define SECTION_CHUNK_OVERHEAD (BAREPERF_WORD == 8 ? 144U : 128U)

/* Takes the ring and makes room for a record that is not a sample, or counts that as lost. */
static bool section_enter(struct bareperf_writer *writer, uint32_t *delay)
{
    struct bareperf_ring *ring = &writer->ring;

    if (!bareperf_ring_enter(ring)) {
        bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, true);
        return false;
    }
    for (uint32_t attempt = 0; attempt < 2; attempt++) {
        if (bareperf_prepare(writer, writer->event, BAREPERF_IN_TASK) &&
            (delay == NULL || bareperf_take_delay(writer, 0, delay))) {
            return true;
        }
    }
    bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
    bareperf_ring_leave(ring);
    return false;
}

static void section_put_count(uint32_t tag, uint32_t event, uint64_t count, uint32_t task)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    uintptr_t numbers[] = {event, (uint32_t)count, (uint32_t)(count >> 32), task};

    if (section_enter(writer, NULL)) {
        bareperf_put_sized(writer, tag, numbers, tag == BAREPERF_TAG_COUNT ? 3 : 4, NULL);
        bareperf_ring_leave(&writer->ring);
    }
}

#if BAREPERF_TASKS
/*
 * Spares the sampling interrupt the task's name. Many tasks run and are never sampled, so this
 * displaces no other name, and writes at most one for each sample.
 */
static void section_name_ahead(struct bareperf_writer *writer)
{
    struct bareperf_ring *ring = &writer->ring;

    if (*bareperf_name_slot(writer) == 0 && writer->stored_at_naming != ring->stored &&
        bareperf_has_field(writer, BAREPERF_FIELD_TASK) && bareperf_cpu_of(writer)->selected &&
        !bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST) && bareperf_ring_enter(ring)) {
        if (bareperf_ring_has_room(ring, 0)) {
            writer->stored_at_naming = ring->stored;
            bareperf_put_task_name(writer);
        }
        bareperf_ring_leave(ring);
    }
}

void bareperf_output_task_changed(void)
{
    if (!bareperf_is_frozen()) {
        section_name_ahead(bareperf_this_writer());
    }
}
#endif

#if BAREPERF_WORKS_AHEAD
bool bareperf_output_work_ahead(void)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    bool has_worked = false;

    if (bareperf_cpu_of(writer)->running && bareperf_writes() &&
        bareperf_ring_enter(&writer->ring)) {
        has_worked = bareperf_work_ahead(writer);
        bareperf_ring_leave(&writer->ring);
    }
    bareperf_arch_irq_restore(saved);
    return has_worked;
}
#endif

/* If the ring is full, the first record that fits brings the context and the metadata with it. */
void bareperf_output_start_cpu(void)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    bool overwrites = bareperf_buffer_mode_is(BAREPERF_KEEP_NEWEST);

    BAREPERF_POKE(bareperf_rings->flags, overwrites ? BAREPERF_CHUNK_OVERWRITES : 0);
    /* Nothing on this core makes records yet, unless another has armed the hooks. */
    (void)bareperf_ring_enter(&writer->ring);
#if BAREPERF_BACKTRACE
    uint32_t fitting =
        (bareperf_rings->slot_size - SECTION_CHUNK_OVERHEAD - BAREPERF_MEMORY_PREFIX_BYTES) /
        BAREPERF_LONG_ENTRY_BYTES;
    writer->max_depth = (uint8_t)(fitting < bareperf_state.depth ? fitting : bareperf_state.depth);
    for (uint32_t i = 0; i < BAREPERF_LANES; i++) {
        writer->lanes[i].stack = &writer->stacks[i];
        writer->lanes[i].first_tag = (uint8_t)(BAREPERF_TAG_SAMPLE + i * BAREPERF_LANE_TAGS);
    }
    writer->found = &writer->stacks[BAREPERF_LANES];
#endif
    /* A sample's time keeps its microseconds, and no more. */
    if (BAREPERF_HAS_LANES) {
        writer->time_shift = 0;
        for (uint32_t hz = bareperf_port_time_hz(); hz >= 2 * BAREPERF_MICROSECONDS; hz /= 2) {
            writer->time_shift++;
        }
    }
    writer->ring.was_full = false;
    writer->fields = bareperf_recorded_fields(bareperf_state.sample_type);
    writer->owes_context = true;
    writer->starts_section = true;
    bareperf_metadata_start(writer);
    (void)bareperf_prepare(writer, 0, BAREPERF_IN_TASK);
    writer->starts_section = false;
    bareperf_ring_leave(&writer->ring);
    if (bareperf_has_timeline()) {
        bareperf_timeline_start(writer);
    }
}

#if BAREPERF_ACCOUNTS
void bareperf_output_stop_cpu(void)
{
    struct bareperf_writer *writer = bareperf_this_writer();
    const struct bareperf_cpu *cpu = bareperf_cpu_of(writer);

    writer->ring.was_full = false;
    if (cpu->cost.spent != 0 && bareperf_ring_enter(&writer->ring)) {
        if (bareperf_prepare(writer, writer->event, BAREPERF_IN_TASK)) {
            bareperf_put_cost(writer);
        }
        bareperf_ring_leave(&writer->ring);
    }
    for (uint32_t i = 0; i < bareperf_event_count(); i++) {
        section_put_count(BAREPERF_TAG_COUNT, i, cpu->tallies[i].count, 0);
    }
    uint32_t delay = 0;
    if (section_enter(writer, &delay)) {
        bareperf_ring_commit(&writer->ring,
                             bareperf_put_operand(writer->ring.cursor, BAREPERF_TAG_STOP, delay));
        bareperf_ring_leave(&writer->ring);
    }
}
#endif

void bareperf_output_end(void)
{
    if (BAREPERF_STACK_RECORDS) {
        bareperf_depth_put_all_marks();
    }
    for (uint32_t i = 0; BAREPERF_TASK_COUNTS && i < bareperf_state.task_counts_nr; i++) {
        const struct bareperf_task_counts *row = &bareperf_state.task_counts[i];
        for (uint32_t event = 0; row->used != 0 && event < bareperf_event_count(); event++) {
            /* The table holds events, and the stream what the counter counted. */
            uint64_t count = row->counts[event];
            count =
                bareperf_is_divided(bareperf_event_at(event)) ? count / BAREPERF_DIVISOR : count;
            uintptr_t saved = bareperf_arch_irq_save();
            section_put_count(BAREPERF_TAG_TASK_COUNT, event, count, row->task);
            bareperf_arch_irq_restore(saved);
        }
    }
    BAREPERF_POKE(bareperf_rings->flags, bareperf_rings->flags | BAREPERF_CHUNK_STOPPED);
}

#endif
