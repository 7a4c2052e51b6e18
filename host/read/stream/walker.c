#include "read/stream/walker.h"

#define NOBODY ((struct owner){NO_ID, NO_ID})

enum {
    /* A handler may itself choose the next task, but it does not go on choosing. */
    MOST_SIGNS_OF_TASKS = 2
};

struct stream_position stream_position_copy(const struct stream_position *position)
{
    struct stream_position copy = {.boot = position->boot};
    /* Each slice keeps one, so it has no room to spare. */
    copy.cores.capacity = MAX(position->cores.count, 1);
    copy.cores.items = mem_array(struct core_position, copy.cores.capacity);
    vec_append(&copy.cores, position->cores.items, position->cores.count);
    return copy;
}

void stream_position_free(struct stream_position *position)
{
    vec_free(&position->cores);
}

static void announce(struct walker *walker, const struct core_position *core,
                     enum interval_kind kind, struct owner owner, uint64_t start,
                     enum interval_end how)
{
    if (walker->interval_ended)
        walker->interval_ended(walker, core,
                               &(struct interval){start, core->ticks, kind, owner.pid, owner.tid,
                                                  core->header.cpu, core->context.section,
                                                  core->nesting},
                               how);
}

static void end_run(struct walker *walker, struct core_position *core, enum interval_end how)
{
    if (core->is_seen && core->task.tid != NO_ID)
        announce(walker, core, INTERVAL_RUN, core->task, core->task_since, how);
    core->task = NOBODY;
}

static void end_handler(struct walker *walker, struct core_position *core, uint32_t level,
                        enum interval_end how)
{
    struct open_handler *handler = &core->handlers[level];
    struct owner owner = {NO_ID, handler->number};
    uint64_t start = handler->since;
    if (level < --core->nesting)
        memmove(handler, handler + 1, (core->nesting - level) * sizeof *handler);
    announce(walker, core, INTERVAL_HANDLER, owner, start, how);
}

static void release(struct walker *walker, struct core_position *core)
{
    end_run(walker, core, END_OF_RECORD);
    while (core->nesting) {
        bool had_ended = core->handlers[core->nesting - 1].signs_of_tasks > MOST_SIGNS_OF_TASKS;
        end_handler(walker, core, core->nesting - 1, had_ended ? END_MISSED : END_OF_RECORD);
    }
}

static void end_section(struct walker *walker, struct core_position *core)
{
    release(walker, core);
    if (core->is_in_timeline && walker->timeline_ended)
        walker->timeline_ended(walker, core);
    core->is_in_timeline = core->has_gap = false;
}

void walker_release_cores(struct walker *walker)
{
    vec_each(core, &walker->position.cores)
        end_section(walker, core);
}

static bool counter_fell(uint32_t before, uint32_t after)
{
    return after - before > INT32_MAX;
}

/* If the first chunks of a boot were missed, the sequence may rise all the same. */
static bool follows_reboot(struct walker *walker, const struct core_position *core,
                           const struct chunk *chunk)
{
    const struct bareperf_chunk_header *before = &core->header;
    if (counter_fell(before->sequence + 1, chunk->header.sequence) ||
        counter_fell(before->stored, chunk->header.stored) ||
        counter_fell(before->lost, chunk->header.lost) ||
        counter_fell(before->lost_other, chunk->header.lost_other))
        return true;
    if (chunk->header.sequence == before->sequence + 1)
        return false;
    struct decoder *decoder = &walker->decoder;
    decoder_start(decoder, chunk);
    return decoder_next(decoder) && (counter_fell(core->context.run, decoder->context.run) ||
                                     decoder->time + core->wrap_ticks < core->ticks / 2);
}

static struct core_position *core_at(struct stream_position *position, unsigned cpu)
{
    while (position->cores.count <= cpu)
        vec_push(&position->cores, (struct core_position){0});
    return &position->cores.items[cpu];
}

void walker_enter(struct walker *walker, const struct chunk *chunk)
{
    struct stream_position *position = &walker->position;
    const struct bareperf_chunk_header *header = &chunk->header;
    struct core_position *core = core_at(position, header->cpu);
    if (core->is_seen && follows_reboot(walker, core, chunk)) {
        vec_each(old, &position->cores)
            release(walker, old);
        position->boot++;
        position->cores.count = 0;
        core = core_at(position, header->cpu);
    }
    walker->core = core;
    walker->is_core_new = !core->is_seen;
    walker->previous = core->header;
    if (!core->is_seen || core->has_hole || header->sequence != core->header.sequence + 1) {
        release(walker, core);
        core->has_gap = core->is_in_timeline;
    }
    core->has_hole = header->lost_other != core->header.lost_other;
    core->is_seen = true;
    core->header = *header;
    decoder_start(&walker->decoder, chunk);
}

/* The library extends a narrow clock, unless its port claims a wider one than it has. */
static void follow_clock(struct walker *walker)
{
    static const unsigned widths[] = {16, 24, 32};
    struct core_position *core = walker->core;
    uint64_t reading = walker->decoder.now;
    uint64_t fall = core->ticks - (reading + core->wrap_ticks);
    for (size_t i = 0; fall && fall <= 1ULL << 32 && i < COUNT_OF(widths); i++) {
        uint64_t range = 1ULL << widths[i];
        if (reading < range && fall > range / 2 && fall <= range) {
            core->wrap_ticks += range;
            walker->wrapped_bits = widths[i];
        }
    }
    core->ticks = reading + core->wrap_ticks;
}

struct owner walker_task(const struct walker *walker)
{
    const struct decoder *decoder = &walker->decoder;
    uint32_t fields = decoder->context.fields;
    struct owner owner = {fields & BAREPERF_FIELD_PROCESS ? decoder->process : NO_ID,
                          fields & BAREPERF_FIELD_TASK ? decoder->task : NO_ID};
    if (decoder->tag == BAREPERF_TAG_SWITCH || decoder->tag == BAREPERF_TAG_TIMELINE)
        owner.tid = decoder->timeline.subject;
    return owner;
}

static void note_sign_of_tasks(struct core_position *core)
{
    for (uint32_t level = 0; level < core->nesting; level++)
        core->handlers[level].signs_of_tasks++;
}

static void follow_switch(struct walker *walker, struct core_position *core)
{
    struct owner next = walker_task(walker);
    if (walker->decoder.tag == BAREPERF_TAG_SWITCH)
        note_sign_of_tasks(core);
    walker->has_switched = next.tid != core->task.tid || next.pid != core->task.pid;
    if (!walker->has_switched)
        return;
    end_run(walker, core, END_SEEN);
    core->task = next;
    core->task_since = core->ticks;
}

/* A handler neither interrupts itself nor outlasts one around it: either shows a missed exit. */
static void follow_handler(struct walker *walker, struct core_position *core, uint32_t number)
{
    uint32_t level = 0;
    while (level < core->nesting && core->handlers[level].number != number)
        level++;
    if (walker->decoder.tag == BAREPERF_TAG_IRQ_EXIT) {
        while (level < core->nesting) {
            uint32_t innermost = core->nesting - 1;
            end_handler(walker, core, innermost, innermost == level ? END_SEEN : END_MISSED);
        }
        return;
    }
    if (level < core->nesting)
        end_handler(walker, core, level, END_MISSED);
    else if (core->nesting == MAX_NESTED_INTERRUPTS)
        end_handler(walker, core, 0, END_MISSED);
    core->handlers[core->nesting++] = (struct open_handler){core->ticks, number, 0};
}

static void follow_sample(struct walker *walker, struct core_position *core)
{
    walker->context_samples++;
    if (!walker->decoder.irq)
        note_sign_of_tasks(core);
    if (walker->decoder.prefixes.is_fault)
        end_section(walker, core);
}

static void follow_timeline(struct walker *walker, struct core_position *core)
{
    enum bareperf_stream_tag tag = walker->decoder.tag;
    uint32_t subject = walker->decoder.timeline.subject;
    walker->ends_gap = core->has_gap;
    walker->gap_start = core->timeline_ticks;
    core->has_gap = false;
    core->is_in_timeline = true;
    core->timeline_ticks = core->ticks;
    if (tag == BAREPERF_TAG_SWITCH || tag == BAREPERF_TAG_TIMELINE)
        follow_switch(walker, core);
    else if ((tag == BAREPERF_TAG_IRQ_ENTER || tag == BAREPERF_TAG_IRQ_EXIT) && subject != NO_ID)
        follow_handler(walker, core, subject);
    else if (tag == BAREPERF_TAG_BLOCK)
        core->block_ticks = core->ticks;
}

bool walker_next(struct walker *walker)
{
    struct decoder *decoder = &walker->decoder;
    struct core_position *core = walker->core;
    if (!decoder_next(decoder)) {
        core->has_hole |= decoder->is_malformed;
        return false;
    }
    if (decoder->tag == BAREPERF_TAG_CONTEXT) {
        if (decoder->context.run != core->context.run)
            end_section(walker, core);
        core->context = decoder->context;
        walker->context_samples = 0;
    }
    follow_clock(walker);
    if (decoder->tag == BAREPERF_TAG_SAMPLE)
        follow_sample(walker, core);
    else if (decoder->tag == BAREPERF_TAG_STOP)
        end_section(walker, core);
    else if (decoder_has_timeline_record(decoder))
        follow_timeline(walker, core);
    return true;
}

uint32_t walker_time_nudge(const struct walker *walker)
{
    bool is_sample = walker->decoder.tag == BAREPERF_TAG_SAMPLE;
    if (walker->decoder.context.fields & BAREPERF_FIELD_TIME)
        return !is_sample && walker->context_samples;
    return walker->context_samples - is_sample;
}
