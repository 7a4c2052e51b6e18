#include "read/stream/walker.h"

#include "read/sample.h"

#define NOBODY ((struct owner){NO_ID, NO_ID})

struct stream_position stream_position_copy(const struct stream_position *position)
{
    struct stream_position copy = {.boot = position->boot};
    vec_append(&copy.cores, position->cores.items, position->cores.count);
    return copy;
}

void stream_position_free(struct stream_position *position)
{
    vec_free(&position->cores);
}

static struct owner owner_of(const struct core_position *core)
{
    return core->nesting ? (struct owner){NO_ID, core->interrupts[core->nesting - 1]} : core->task;
}

static void announce(struct walker *walker, const struct core_position *core, struct owner before)
{
    struct owner after = owner_of(core);
    if (!walker->owner_changed || (before.tid == after.tid && before.pid == after.pid))
        return;
    if (before.tid != NO_ID)
        walker->owner_changed(walker, core, before, true);
    if (after.tid != NO_ID)
        walker->owner_changed(walker, core, after, false);
}

static void release(struct walker *walker, struct core_position *core)
{
    struct owner before = core->is_seen ? owner_of(core) : NOBODY;
    core->task = NOBODY;
    core->nesting = 0;
    announce(walker, core, before);
}

void walker_release_cores(struct walker *walker)
{
    vec_each(core, &walker->position.cores)
        release(walker, core);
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
        walker_release_cores(walker);
        position->boot++;
        position->cores.count = 0;
        core = core_at(position, header->cpu);
    }
    walker->core = core;
    walker->is_core_new = !core->is_seen;
    walker->previous = core->header;
    if (!core->is_seen || core->has_hole || header->sequence != core->header.sequence + 1)
        release(walker, core);
    core->has_hole =
        (core->is_seen || header->sequence == 0) && header->lost_other != core->header.lost_other;
    core->is_seen = true;
    core->header = *header;
    decoder_start(&walker->decoder, chunk);
}

/* The library extends a narrow clock, unless its port claims a wider one than it has. */
static void follow_clock(struct walker *walker)
{
    static const unsigned widths[] = {16, 24, 32};
    struct core_position *core = walker->core;
    uint64_t reading = walker->decoder.time;
    uint64_t fall = core->ticks - (reading + core->wrap_ticks);
    for (size_t i = 0; fall <= 1ULL << 32 && i < COUNT_OF(widths); i++) {
        uint64_t range = 1ULL << widths[i];
        if (reading < range && fall > range / 2 && fall <= range) {
            core->wrap_ticks += range;
            walker->wrapped_bits = widths[i];
        }
    }
    core->ticks = reading + core->wrap_ticks;
}

static uint32_t interrupt_tid(const struct decoder *decoder)
{
    return FIRST_INTERRUPT_TID + MIN(decoder->irq - 1, INTERRUPT_TID_COUNT - 1);
}

struct owner walker_task(const struct walker *walker)
{
    const struct decoder *decoder = &walker->decoder;
    uint32_t fields = decoder->context.fields;
    bool has_task = fields & BAREPERF_FIELD_TASK || decoder->tag == BAREPERF_TAG_SWITCH;
    return (struct owner){fields & BAREPERF_FIELD_PROCESS ? decoder->process : NO_ID,
                          has_task ? decoder->task : NO_ID};
}

struct owner walker_owner(const struct walker *walker)
{
    const struct decoder *decoder = &walker->decoder;
    return decoder->irq ? (struct owner){NO_ID, interrupt_tid(decoder)} : walker_task(walker);
}

/* An exit ends the handlers inside it too, whose own exits were missed. */
static void leave_interrupt(struct core_position *core, uint32_t tid)
{
    for (uint32_t level = core->nesting; level--;) {
        if (core->interrupts[level] == tid) {
            core->nesting = level;
            return;
        }
    }
}

static void follow_timeline(struct walker *walker)
{
    const struct decoder *decoder = &walker->decoder;
    struct core_position *core = walker->core;
    struct owner before = owner_of(core);
    if (decoder->tag == BAREPERF_TAG_SWITCH) {
        core->task = walker_task(walker);
    } else if (decoder->irq) {
        leave_interrupt(core, interrupt_tid(decoder));
        if (decoder->tag == BAREPERF_TAG_IRQ_ENTER && core->nesting < MAX_NESTED_INTERRUPTS)
            core->interrupts[core->nesting++] = interrupt_tid(decoder);
    }
    announce(walker, core, before);
}

bool walker_next(struct walker *walker)
{
    struct decoder *decoder = &walker->decoder;
    struct core_position *core = walker->core;
    if (!decoder_next(decoder))
        return false;
    if (decoder->tag == BAREPERF_TAG_CONTEXT) {
        if (decoder->context.run != core->context.run)
            release(walker, core);
        core->context = decoder->context;
        walker->context_samples = 0;
    }
    follow_clock(walker);
    if (decoder->tag == BAREPERF_TAG_SAMPLE)
        walker->context_samples++;
    else if (decoder->tag == BAREPERF_TAG_STOP)
        release(walker, core);
    else if (decoder->tag < BAREPERF_TAG_FIRST_SIZED)
        follow_timeline(walker);
    return true;
}

uint32_t walker_time_nudge(const struct walker *walker)
{
    bool is_sample = walker->decoder.tag == BAREPERF_TAG_SAMPLE;
    if (walker->decoder.context.fields & BAREPERF_FIELD_TIME)
        return !is_sample && walker->context_samples;
    return walker->context_samples - is_sample;
}
