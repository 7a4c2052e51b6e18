#include "read/stream/heap_calls.h"

#include "bareperf_memory.h"
#include "base/notice.h"
#include "read/stream/publish.h"

#include <inttypes.h>

/* Numbers wrap, and cores overtake one another, so each boot's count from mid-range. */
#define FIRST_SEEN_KEY 0x80000000U

struct heap_boot {
    bool has_calls;
    uint32_t first_seen;
    /* Bit n: core n has lost records since its last call, and no later number can show which. */
    uint64_t cores_with_loss[(UINT8_MAX + 1) / 64];
};

struct heap_order {
    VEC(struct ordered_call) calls; /* by key */
    struct heap_boot *boots;
};

bool heap_call_follow(struct heap_call *call, const struct decoder *decoder)
{
    if (decoder->tag == BAREPERF_TAG_CONTEXT)
        *call = (struct heap_call){0};
    if (decoder->tag == BAREPERF_TAG_SAMPLE && call->awaits_sample) {
        call->awaits_sample = false;
        return true;
    }
    if (decoder->tag != BAREPERF_TAG_ALLOCATION && decoder->tag != BAREPERF_TAG_RELEASE)
        return false;
    struct cursor body = decoder->body;
    call->is_release = decoder->tag == BAREPERF_TAG_RELEASE;
    call->number += field_u32(&body);
    uint64_t folded = cursor_uleb128(&body);
    call->block = (call->block + ((folded >> 1) ^ (0 - (folded & 1)))) & decoder->word_mask;
    call->delay = call->is_release ? field_u32(&body) : 0;
    call->awaits_sample = !call->is_release && !body.overran;
    return call->is_release && !body.overran;
}

bool stream_event_is_heap(const struct stream_event *event)
{
    return event->type == PERF_EVENT_TYPE_SW && event->id == BAREPERF_HEAP_EVENT &&
           event->is_sampled;
}

static bool run_has_heap(const struct stream_index *index, const struct stream_run *run)
{
    for (uint32_t i = 0; run && i < PERF_MAX_EVENT; i++) {
        const struct stream_event *event = stream_index_event(index, run, i);
        if (event && stream_event_is_heap(event))
            return true;
    }
    return false;
}

static uint64_t key_of(const struct heap_order *order, uint32_t boot, uint32_t number)
{
    return id_pair(boot, number - order->boots[boot].first_seen + FIRST_SEEN_KEY);
}

static void set_loss(struct heap_boot *boot, unsigned cpu, bool has_loss)
{
    uint64_t *word = &boot->cores_with_loss[cpu / 64];
    *word = (*word & ~(1ULL << cpu % 64)) | (uint64_t)has_loss << cpu % 64;
}

static bool ends_with_loss(const struct heap_boot *boot)
{
    uint64_t any = 0;
    for (size_t i = 0; i < COUNT_OF(boot->cores_with_loss); i++)
        any |= boot->cores_with_loss[i];
    return any;
}

static void gather_chunk(struct heap_order *order, const struct stream_index *index,
                         struct walker *walker, const struct chunk *chunk)
{
    const struct bareperf_chunk_header *header = &chunk->header;
    const struct bareperf_chunk_header *previous = &walker->previous;
    walker_enter(walker, chunk);
    uint32_t boot_id = walker->position.boot;
    struct heap_boot *boot = &order->boots[boot_id];
    const struct stream_run *run = stream_index_run(index, boot_id, walker->core->context.run);
    if (!walker->is_core_new && header->sequence != previous->sequence + 1 &&
        run_has_heap(index, run))
        set_loss(boot, header->cpu, true);

    bool has_start = false;
    for (struct heap_call call = {0}; walker_next(walker);) {
        if (walker->decoder.tag == BAREPERF_TAG_CONTEXT) {
            run = stream_index_run(index, boot_id, walker->decoder.context.run);
            has_start |= walker->decoder.context.flags & BAREPERF_CONTEXT_START;
        }
        if (!heap_call_follow(&call, &walker->decoder) || !run)
            continue;
        if (!boot->has_calls)
            boot->first_seen = call.number;
        boot->has_calls = true;
        set_loss(boot, header->cpu, false);
        vec_push(&order->calls,
                 (struct ordered_call){
                     key_of(order, boot_id, call.number),
                     .time = stream_time(index, run, walker->core->ticks + call.delay)});
    }
    bool has_dropped = header->lost != previous->lost || header->lost_other != previous->lost_other;
    /* The counters run from boot, so those in a capture's first chunk are of earlier runs. */
    if (walker->is_core_new && header->sequence && has_start)
        has_dropped = false;
    if ((has_dropped || walker->decoder.is_malformed) && run_has_heap(index, run))
        set_loss(boot, header->cpu, true);
}

struct missing_calls {
    uint64_t before, during;
    bool may_be_more;
};

static struct missing_calls find_losses(struct heap_order *order)
{
    struct missing_calls missing = {0};
    const struct ordered_call *last = NULL;
    vec_each(call, &order->calls) {
        uint32_t boot_id = (uint32_t)(call->key >> 32);
        const struct heap_boot *boot = &order->boots[boot_id];
        if (last && last->key >> 32 == boot_id) {
            uint64_t skipped = MAX(call->key - last->key, 1) - 1;
            call->follows_loss = skipped;
            missing.during += skipped;
        } else {
            uint32_t number = (uint32_t)call->key - FIRST_SEEN_KEY + boot->first_seen;
            call->follows_loss = number;
            missing.before += number;
        }
        if (last)
            call->time = MAX(call->time, last->time + 1);
        bool is_last = call == vec_last(&order->calls);
        if (is_last || call[1].key >> 32 != boot_id) {
            call->precedes_loss = ends_with_loss(boot);
            call->precedes_reboot = !is_last;
            missing.may_be_more |= call->precedes_loss;
        }
        last = call;
    }
    return missing;
}

static void note_missing(const char *name, struct missing_calls missing)
{
    if (missing.before)
        notice_note("%s: the heap had %" PRIu64 " allocations and releases before this recording "
                    "began, so older blocks are in no figure, and a live block may only have "
                    "replaced one of them",
                    name, missing.before);
    if (missing.during)
        notice_note("%s: %s%" PRIu64 " allocations and releases are missing from the recording",
                    name, missing.may_be_more ? "at least " : "", missing.during);
    else if (missing.may_be_more)
        notice_note("%s: the records that were lost at its end may include releases", name);
}

static int compare_calls(const void *left, const void *right)
{
    const struct ordered_call *a = left;
    const struct ordered_call *b = right;
    return COMPARE(a->key, b->key);
}

void heap_order_build(struct stream_index *index, struct bytes chunks)
{
    bool has_heap = false;
    vec_each(event, &index->events)
        has_heap |= stream_event_is_heap(event);
    if (!has_heap)
        return;
    struct heap_order *order = index->heap_order = mem_new(struct heap_order);
    order->boots = mem_array(struct heap_boot, index->boots.count);
    struct walker *walker = mem_new(struct walker);
    struct cursor series = cursor_over(chunks.data, chunks.size, false);
    for (struct chunk chunk; chunk_take(&series, &chunk);)
        gather_chunk(order, index, walker, &chunk);
    stream_position_free(&walker->position);
    free(walker);

    vec_sort(&order->calls, compare_calls);
    note_missing(index->recording->name, find_losses(order));
    index->recording->has_heap = true;
}

void heap_order_free(struct heap_order *order)
{
    if (!order)
        return;
    vec_free(&order->calls);
    free(order->boots);
    free(order);
}

const struct ordered_call *heap_order_find(const struct heap_order *order, uint32_t boot,
                                           uint32_t number)
{
    if (!order->calls.count)
        return NULL;
    struct ordered_call wanted = {.key = key_of(order, boot, number)};
    return bsearch(&wanted, order->calls.items, order->calls.count, sizeof wanted, compare_calls);
}
