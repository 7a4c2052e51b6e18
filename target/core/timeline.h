/*
 * The timeline's records. They have a clock of their own in the stream, so they leave the samples'
 * state alone. All of this runs with interrupts masked.
 */
#ifndef BAREPERF_CORE_TIMELINE_H
#define BAREPERF_CORE_TIMELINE_H

#include "core/writer.h"

#if BAREPERF_HAS_TIMELINE

/* Where the time goes that it takes to make room: never into what is being timed. */
enum bareperf_edge {
    BAREPERF_ENDS,   /* the record has the time from before that */
    BAREPERF_BEGINS, /* from after it */
};

#define BAREPERF_NO_DELAY UINT32_MAX

/* Calls would be a fifth of a record's cost, so these are inline unless size matters more. */
#ifdef __OPTIMIZE_SIZE__
#define BAREPERF_TIMELINE_STEP static inline
#else
#define BAREPERF_TIMELINE_STEP BAREPERF_INLINE
#endif

BAREPERF_INLINE bool bareperf_timeline_can_go_on(const struct bareperf_writer *writer,
                                                 uint32_t room, uint64_t now)
{
    return writer->timeline.is_open && now - writer->timeline.mark <= BAREPERF_MAX_DELAY &&
           bareperf_ring_has_room(&writer->ring, room) && !bareperf_is_frozen();
}

BAREPERF_INLINE uint32_t bareperf_timeline_advance(struct bareperf_timeline *timeline,
                                                   uint64_t time)
{
    uint32_t delay = (uint32_t)(time - timeline->mark);

    timeline->mark = time;
    return delay;
}

BAREPERF_INLINE bool bareperf_timeline_take_ring(struct bareperf_writer *writer)
{
    if (bareperf_ring_enter(&writer->ring)) {
        return true;
    }
    bareperf_ring_drop(&writer->ring, BAREPERF_LOST_OTHER, true);
    return false;
}

/*
 * The rest of bareperf_timeline_enter(), once in a chunk. It may take longer than the handler that
 * it is in, so it records all since `begun` as the profiler's time.
 */
uint32_t bareperf_timeline_make_room(struct bareperf_writer *writer, uint32_t room, uint64_t begun,
                                     enum bareperf_edge edge);

/*
 * Takes the ring, with room for these bytes besides its slack, and returns the delay that the next
 * record must have. If there is to be no record, it counts any loss and returns BAREPERF_NO_DELAY.
 */
BAREPERF_TIMELINE_STEP uint32_t bareperf_timeline_enter(struct bareperf_writer *writer,
                                                        uint32_t room, enum bareperf_edge edge)
{
    if (!bareperf_timeline_take_ring(writer)) {
        return BAREPERF_NO_DELAY;
    }
    uint64_t now = bareperf_now_masked();
    if (__builtin_expect(!bareperf_timeline_can_go_on(writer, room, now), 0)) {
        return bareperf_timeline_make_room(writer, room, now, edge);
    }
    return bareperf_timeline_advance(&writer->timeline, now);
}

BAREPERF_INLINE void bareperf_timeline_forget_priorities(struct bareperf_timeline *timeline)
{
    for (uint32_t slot = 0; slot < BAREPERF_TOLD_PRIORITIES; slot++) {
        timeline->priorities[slot].task = BAREPERF_NO_TASK;
    }
}

/* What runs on this core, as far as the port can be asked. */
BAREPERF_INLINE uint32_t bareperf_timeline_irq(void)
{
    return BAREPERF_SW_PMU ? bareperf_port_irq() : BAREPERF_IN_TASK;
}

/* Commits a record that has a subject and a delay, and gives up the ring. */
BAREPERF_TIMELINE_STEP void bareperf_timeline_put(struct bareperf_writer *writer, uint32_t tag,
                                                  uint32_t subject, uint32_t delay)
{
    uint8_t *out = writer->ring.cursor;

    if (subject >> BAREPERF_SUBJECT_BITS != 0) {
        out = bareperf_put_operand(out, BAREPERF_TAG_SUBJECT, subject >> BAREPERF_SUBJECT_BITS);
    }
    /* One varint, whose first byte is the subject's. */
    out[0] = (uint8_t)tag;
    out[1] = (uint8_t)(subject | 0x80);
    bareperf_ring_commit(&writer->ring, bareperf_put_varint(out + 2, delay));
    bareperf_ring_leave(&writer->ring);
}

/* The same for a record whose next tag stands for the subject in *last. */
BAREPERF_TIMELINE_STEP void bareperf_timeline_put_after(struct bareperf_writer *writer,
                                                        uint32_t tag, uint32_t subject,
                                                        uint32_t *last, uint32_t delay)
{
    uint8_t *out = writer->ring.cursor;

    if (subject != *last) {
        *last = subject;
        bareperf_timeline_put(writer, tag, subject, delay);
        return;
    }
    *out = (uint8_t)(tag + 1);
    bareperf_ring_commit(&writer->ring, bareperf_put_varint(out + 1, delay));
    bareperf_ring_leave(&writer->ring);
}

/* Before a record that belongs to whatever runs. */
BAREPERF_INLINE void bareperf_timeline_use_irq(struct bareperf_writer *writer, uint32_t irq)
{
    if (writer->irq != irq) {
        writer->irq = irq;
        writer->ring.cursor = bareperf_put_operand(writer->ring.cursor, BAREPERF_TAG_USE_IRQ, irq);
    }
}

/* Follows each span's and handler's record. It is a pointer, so that only its users link it. */
struct bareperf_watch {
    void (*start)(void); /* on each core */
    void (*span)(const char *name, uint32_t irq, enum bareperf_edge edge);
    void (*handler)(uint32_t number, enum bareperf_edge edge);
};
extern const struct bareperf_watch *bareperf_watch;

void bareperf_timeline_start(struct bareperf_writer *writer);

/* Writes the running task's name and process, as far as the reader lacks them. */
__attribute__((cold)) void bareperf_timeline_introduce(struct bareperf_writer *writer);

__attribute__((cold)) void bareperf_timeline_put_priority(uint32_t task, int32_t urgency,
                                                          uint32_t number);

/* With several cores, another may have told of a change since this one last did. */
BAREPERF_INLINE void bareperf_timeline_rank(uint32_t task, int32_t urgency, uint32_t number)
{
    const struct bareperf_priority *told =
        &bareperf_writers[0]
             .timeline.priorities[bareperf_task_hash(task) % BAREPERF_TOLD_PRIORITIES];

    if (BAREPERF_SMP || told->task != task || told->urgency != urgency) {
        bareperf_timeline_put_priority(task, urgency, number);
    }
}

BAREPERF_INLINE void bareperf_timeline_switch(struct bareperf_writer *writer, uint32_t task,
                                              uint32_t process)
{
    /* A timeline always has the fields of task and process. */
    if (writer->named[bareperf_task_hash(task) % BAREPERF_NAMED_TASKS] != task + 1 ||
        writer->process != process || BAREPERF_PEEK(writer->names_changed)) {
        bareperf_timeline_introduce(writer);
    }
    uint32_t delay = bareperf_timeline_enter(writer, 0, BAREPERF_BEGINS);
    if (delay != BAREPERF_NO_DELAY) {
        bareperf_timeline_put(writer, BAREPERF_TAG_RUN, task, delay);
    }
}

BAREPERF_INLINE void bareperf_timeline_stop(struct bareperf_cpu *cpu)
{
    cpu->has_timeline = false;
    bareperf_this_writer()->timeline.is_open = false;
}

#else

#define bareperf_timeline_start(writer) ((void)0)
#define bareperf_timeline_switch(writer, task, process) ((void)0)
#define bareperf_timeline_rank(task, urgency, number) ((void)(urgency), (void)(number))
#define bareperf_timeline_stop(cpu) ((void)0)

#endif

#endif
