#include "read/stream/moments.h"

#include "bareperf_port.h"
#include "read/moment.h"
#include "read/stream/publish.h"

static const enum wait_kind wait_kinds[] = {
    [BAREPERF_WAIT_UNKNOWN] = WAIT_UNKNOWN,
    [BAREPERF_WAIT_MUTEX] = WAIT_MUTEX,
    [BAREPERF_WAIT_SEMAPHORE] = WAIT_SEMAPHORE,
    [BAREPERF_WAIT_QUEUE] = WAIT_QUEUE,
    [BAREPERF_WAIT_EVENT] = WAIT_EVENT,
    [BAREPERF_WAIT_NOTIFICATION] = WAIT_NOTIFICATION,
    [BAREPERF_WAIT_STREAM] = WAIT_STREAM,
    [BAREPERF_WAIT_DELAY] = WAIT_DELAY,
    [BAREPERF_WAIT_SUSPENSION] = WAIT_SUSPENSION,
    [BAREPERF_WAIT_FUTEX] = WAIT_FUTEX,
    [BAREPERF_WAIT_IO] = WAIT_IO,
    [BAREPERF_WAIT_JOIN] = WAIT_JOIN,
};

static struct moment moment_on(const struct core_position *core, enum moment_kind kind,
                               uint64_t time)
{
    return (struct moment){
        .time = time,
        .pid = NO_ID,
        .tid = NO_ID,
        .cpu = core->header.cpu,
        .section = core->context.section,
        .waker = NO_ID,
        .kind = (uint8_t)kind,
    };
}

static void deliver_gap(const struct stream_index *index, const struct stream_run *run,
                        const struct core_position *core, uint64_t since, struct sink *sink)
{
    struct moment loss = moment_on(core, MOMENT_LOSS, stream_time(index, run, since));
    loss.until = MAX(stream_time(index, run, core->ticks), loss.time);
    sink->moment(sink, &loss);
}

/* The index has met every name, and only looking is safe from many threads. */
static const char *find_label(const struct stream_index *index, struct bytes text)
{
    char name[UINT8_MAX + 1] = ""; /* longer than a record's body */
    memcpy(name, text.data, text.size);
    return index->labels.texts.items[names_find(&index->labels, name)];
}

/* A handler that the port knew of, or else whatever the other records say. */
static uint32_t actor_of(const struct decoder *decoder, struct moment *moment)
{
    moment->in_handler = decoder->irq;
    return decoder->irq ? decoder->irq - 1 : WHOEVER_RUNS;
}

static void deliver_profiler(const struct stream_moments *moments, const struct stream_run *run,
                             struct moment *moment, struct sink *sink)
{
    const struct timeline_record *record = &moments->walker->decoder.timeline;
    uint64_t start = moments->walker->core->ticks + record->start;
    moment->kind = MOMENT_PROFILER_ENTER;
    moment->time = stream_time(moments->index, run, start);
    sink->moment(sink, moment);
    moment->kind = MOMENT_PROFILER_EXIT;
    moment->time = stream_time(moments->index, run, start + record->length);
    sink->moment(sink, moment);
}

/* Returns false if the record is no moment. */
static bool describe(const struct stream_moments *moments, struct moment *moment)
{
    const struct walker *walker = moments->walker;
    const struct decoder *decoder = &walker->decoder;
    const struct timeline_record *record = &decoder->timeline;
    moment->tid = record->subject;
    switch (decoder->tag) {
    case BAREPERF_TAG_TIMELINE:
    case BAREPERF_TAG_SWITCH:
        moment->kind = MOMENT_SWITCH_IN;
        moment->pid = walker->core->task.pid;
        return walker->has_switched;
    case BAREPERF_TAG_IRQ_ENTER:
    case BAREPERF_TAG_IRQ_EXIT:
        moment->kind =
            decoder->tag == BAREPERF_TAG_IRQ_ENTER ? MOMENT_HANDLER_ENTER : MOMENT_HANDLER_EXIT;
        return record->subject != NO_ID;
    case BAREPERF_TAG_BEGIN:
    case BAREPERF_TAG_END:
        moment->kind = decoder->tag == BAREPERF_TAG_BEGIN ? MOMENT_SPAN_BEGIN : MOMENT_SPAN_END;
        moment->name = moments->span_names[record->subject];
        moment->tid = actor_of(decoder, moment);
        return true;
    case BAREPERF_TAG_READY:
        moment->kind = MOMENT_READY;
        moment->waker = actor_of(decoder, moment);
        return true;
    case BAREPERF_TAG_TASK_END:
        moment->kind = MOMENT_TASK_END;
        return true;
    case BAREPERF_TAG_BLOCK:
        moment->kind = MOMENT_BLOCK;
        moment->wait = (uint8_t)(record->wait < COUNT_OF(wait_kinds) ? wait_kinds[record->wait]
                                                                     : WAIT_UNKNOWN);
        moment->object = record->object;
        if (record->subject == walker->core->task.tid)
            moment->pid = walker->core->task.pid;
        return true;
    case BAREPERF_TAG_HOLDER:
        moment->kind = MOMENT_HOLDER;
        moment->object = record->object;
        return true;
    case BAREPERF_TAG_PRIORITY:
        moment->kind = MOMENT_PRIORITY;
        moment->priority.urgency = record->urgency;
        moment->priority.number = record->number;
        return true;
    case BAREPERF_TAG_OBJECT_NAME:
        moment->kind = MOMENT_OBJECT_NAME;
        moment->tid = NO_ID;
        moment->object = record->object;
        moment->name = find_label(moments->index, record->text);
        return *moment->name;
    default:
        return false;
    }
}

void moments_deliver_record(struct stream_moments *moments, const struct stream_run *run,
                            struct sink *sink)
{
    const struct walker *walker = moments->walker;
    const struct decoder *decoder = &walker->decoder;
    const struct core_position *core = walker->core;
    if (!decoder_has_timeline_record(decoder))
        return;
    struct moment moment =
        moment_on(core, MOMENT_STOP, stream_time(moments->index, run, core->ticks));
    if (walker->ends_gap)
        deliver_gap(moments->index, run, core, walker->gap_start, sink);
    if (decoder->tag == BAREPERF_TAG_SPAN_NAME)
        moments->span_names[decoder->timeline.subject] =
            find_label(moments->index, decoder->timeline.text);
    else if (decoder->tag == BAREPERF_TAG_PROFILER)
        deliver_profiler(moments, run, &moment, sink);
    else if (describe(moments, &moment))
        sink->moment(sink, &moment);
}

void moments_deliver_stop(const struct stream_moments *moments, const struct core_position *core,
                          struct sink *sink)
{
    const struct stream_index *index = moments->index;
    const struct stream_run *run =
        stream_index_run(index, moments->walker->position.boot, core->context.run);
    if (!run || !stream_clock_is_usable(index, run))
        return;
    struct moment stop = moment_on(core, MOMENT_STOP, stream_time(index, run, core->ticks));
    if (core->has_gap)
        deliver_gap(index, run, core, core->timeline_ticks, sink);
    sink->moment(sink, &stop);
}

void moments_deliver_reboot(const struct stream_moments *moments, struct sink *sink)
{
    const struct stream_boot *boot = &moments->index->boots.items[moments->walker->position.boot];
    struct moment reboot = moment_on(moments->walker->core, MOMENT_REBOOT, boot->start);
    reboot.cpu = NO_ID;
    sink->moment(sink, &reboot);
}
