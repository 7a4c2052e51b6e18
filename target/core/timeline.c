/* The timeline's clock, and its records of switches, interrupts and the profiler's own time. */
#include "core/timeline.h"

#include "core/cost.h"

#if BAREPERF_HAS_TIMELINE

#define TIMELINE_PROFILER_BYTES 12U

const struct bareperf_watch *bareperf_watch;

/* The reader of this record needs none that came before it. */
static void timeline_open(struct bareperf_writer *writer, uint64_t time)
{
    struct bareperf_timeline *timeline = &writer->timeline;
    uintptr_t numbers[] = {(uint32_t)time, (uint32_t)(time >> 32), bareperf_cpu_of(writer)->task};

    bareperf_put_sized(writer, BAREPERF_TAG_TIMELINE, numbers, BAREPERF_COUNT_OF(numbers), NULL);
    timeline->is_open = true;
    timeline->mark = time;
    timeline->handler = 0;
    timeline->span = 0;
    timeline->span_name = timeline;
    timeline->spans_named = 0;
    timeline->objects_named = 0;
    bareperf_timeline_forget_priorities(timeline);
}

static void timeline_put_profiler(struct bareperf_writer *writer, uint32_t begun, uint32_t done)
{
    intptr_t start = (int32_t)(begun - (uint32_t)writer->timeline.mark);
    uintptr_t numbers[] = {bareperf_zigzag((uintptr_t)start), done - begun};

    writer->timeline.spent += done - begun;
    bareperf_put_sized(writer, BAREPERF_TAG_PROFILER, numbers, BAREPERF_COUNT_OF(numbers), NULL);
}

uint32_t bareperf_timeline_make_room(struct bareperf_writer *writer, uint32_t room, uint64_t begun,
                                     enum bareperf_edge edge)
{
    struct bareperf_timeline *timeline = &writer->timeline;
    struct bareperf_ring *ring = &writer->ring;

    if (bareperf_cpu_of(writer)->has_timeline && !bareperf_is_frozen()) {
        for (uint32_t attempt = 0; attempt < BAREPERF_WRITE_ATTEMPTS &&
                                   bareperf_prepare(writer, writer->event, writer->irq);
             attempt++) {
            uint64_t done = bareperf_now();
            uint64_t time = edge == BAREPERF_BEGINS ? done : begun;
            if (!timeline->is_open || time - timeline->mark > BAREPERF_MAX_DELAY) {
                timeline_open(writer, time);
            }
            if (bareperf_ring_has_room(ring, TIMELINE_PROFILER_BYTES + room)) {
                /* At the same tick as an end, it would seem to be inside what ends. */
                uint32_t since = (uint32_t)begun + (edge == BAREPERF_ENDS && done != begun);
                timeline_put_profiler(writer, since, (uint32_t)done);
                return bareperf_timeline_advance(timeline, time);
            }
            bareperf_ring_end_chunk(ring);
        }
        bareperf_ring_drop(ring, BAREPERF_LOST_OTHER, false);
    }
    timeline->is_open = false;
    timeline->mark = begun;
    bareperf_ring_leave(ring);
    return BAREPERF_NO_DELAY;
}

void bareperf_timeline_start(struct bareperf_writer *writer)
{
    bareperf_this_cpu()->has_timeline = true;
    BAREPERF_POKE(bareperf_hooks_armed[BAREPERF_ARMED_TIMELINE], 1);
    if (BAREPERF_BUFFER_MODES && bareperf_watch != NULL) {
        bareperf_watch->start();
    }
    /* TIMELINE names the running task, and comes with the first record. */
    if (bareperf_timeline_take_ring(writer) &&
        bareperf_timeline_make_room(writer, 0, bareperf_now(), BAREPERF_BEGINS) !=
            BAREPERF_NO_DELAY) {
        bareperf_ring_leave(&writer->ring);
    }
}

void bareperf_timeline_introduce(struct bareperf_writer *writer)
{
    /* If this finds no room, then neither will the record. */
    if (bareperf_ring_enter(&writer->ring)) {
        (void)bareperf_prepare(writer, writer->event, writer->irq);
        bareperf_ring_leave(&writer->ring);
    }
}

void bareperf_irq_crossed(uint32_t irq, bool entering)
{
    uintptr_t saved = bareperf_arch_irq_save();
    struct bareperf_writer *writer = bareperf_this_writer();
    enum bareperf_edge edge = entering ? BAREPERF_BEGINS : BAREPERF_ENDS;
    uint32_t number = irq - BAREPERF_IN_IRQ(0);
    uint32_t delay = bareperf_timeline_enter(writer, 0, edge);

    if (delay != BAREPERF_NO_DELAY) {
        bareperf_timeline_put_after(writer, entering ? BAREPERF_TAG_ENTER : BAREPERF_TAG_LEAVE,
                                    number, &writer->timeline.handler, delay);
    }
    if (BAREPERF_BUFFER_MODES && bareperf_watch != NULL) {
        bareperf_watch->handler(number, edge);
    }
    bareperf_arch_irq_restore(saved);
}

void bareperf_timeline_add_cost(uint32_t begun)
{
    struct bareperf_writer *writer = bareperf_this_writer();

    if (!bareperf_timeline_take_ring(writer)) {
        return;
    }
    uint64_t now = bareperf_now_masked();
    uint64_t start = now - bareperf_ticks_between(begun, (uint32_t)now);
    if (bareperf_timeline_can_go_on(writer, 0, now)) {
        timeline_put_profiler(writer, (uint32_t)start, (uint32_t)now);
    } else {
        /* No record follows that would move the reader's mark, so a new one is set. */
        writer->timeline.is_open = false;
        if (bareperf_timeline_make_room(writer, 0, start, BAREPERF_BEGINS) == BAREPERF_NO_DELAY) {
            return;
        }
    }
    bareperf_ring_leave(&writer->ring);
}

#endif
