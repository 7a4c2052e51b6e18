#include "read/stream/memory_records.h"

#include "read/heap/ledger.h"
#include "read/stack_use.h"
#include "read/stream/publish.h"

/* `site` is NULL for a release. */
static void deliver_call(const struct memory_records *memory, const struct sample *site,
                         struct sink *sink)
{
    const struct recording *recording = memory->index->recording;
    uint32_t boot = memory->walker->position.boot;
    const struct ordered_call *ordered =
        heap_order_find(memory->index->heap_order, boot, memory->call.number);
    if (!ordered)
        return;
    struct heap_change mark = {HEAP_LOSS, boot, .time = ordered->time};
    struct heap_change change = mark;
    change.address = memory->call.block;
    change.kind = !site ? HEAP_RELEASE : change.address ? HEAP_ALLOCATION : HEAP_FAILURE;
    change.size = site ? site->value : 0;

    if (ordered->follows_loss)
        heap_yield(recording, sink, &mark, NULL);
    heap_yield(recording, sink, &change, site);
    if (ordered->precedes_loss)
        heap_yield(recording, sink, &mark, NULL);
    mark.kind = HEAP_END;
    if (ordered->precedes_reboot)
        heap_yield(recording, sink, &mark, NULL);
}

static void deliver_mark(const struct memory_records *memory, struct sink *sink)
{
    const struct walker *walker = memory->walker;
    const struct stream_run *run =
        stream_index_run(memory->index, walker->position.boot, walker->decoder.context.run);
    struct cursor body = walker->decoder.body;
    struct stack_use mark = {.pid = NO_ID, .tid = field_u32(&body)};
    mark.size = field_u32(&body);
    uint64_t unused = field_u32(&body);
    if (!run || body.overran || unused > mark.size)
        return;
    mark.used = mark.size - unused;
    /* The nudge is that of the name before it, which must hold by then. */
    mark.time = stream_time(memory->index, run, walker->core->ticks) + walker_time_nudge(walker);
    sink->stack_use(sink, &mark);
}

static void deliver_stack_use(const struct memory_records *memory, const struct sample *sample,
                              struct sink *sink)
{
    struct cursor body = memory->stack_use;
    struct owner owner = walker_task(memory->walker);
    uint64_t frame_pointers[UINT8_MAX];
    struct stack_use use = {owner.pid, owner.tid, sample->time, .sample = sample,
                            .frame_pointers = frame_pointers};
    use.used = field_u32(&body);
    use.size = field_u32(&body);
    for (uint64_t offset = 0; cursor_left(&body) && !body.overran;) {
        offset += field_u32(&body);
        frame_pointers[use.frame_pointer_count++] = offset;
    }
    if (!body.overran && owner.tid != NO_ID && (!use.size || use.used <= use.size))
        sink->stack_use(sink, &use);
}

void memory_deliver_record(struct memory_records *memory, struct sink *sink)
{
    const struct decoder *decoder = &memory->walker->decoder;
    if (memory->index->heap_order && heap_call_follow(&memory->call, decoder))
        deliver_call(memory, NULL, sink);
    else if (decoder->tag == BAREPERF_TAG_CONTEXT)
        memory->stack_use = (struct cursor){0};
    else if (decoder->tag == BAREPERF_TAG_STACK_USE && sink->stack_use)
        memory->stack_use = decoder->body;
    else if (decoder->tag == BAREPERF_TAG_STACK_MARK && sink->stack_use)
        deliver_mark(memory, sink);
}

bool memory_deliver_sample(struct memory_records *memory, const struct sample *sample,
                           struct sink *sink)
{
    if (memory->stack_use.size) {
        deliver_stack_use(memory, sample, sink);
        memory->stack_use = (struct cursor){0};
    }
    if (!memory->index->heap_order || !heap_call_follow(&memory->call, &memory->walker->decoder))
        return false;
    deliver_call(memory, sample, sink);
    return true;
}
