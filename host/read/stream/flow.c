#include "read/stream/flow.h"

#include "los_perf.h"
#include "read/stream/heap_calls.h"
#include "read/stream/publish.h"

enum {
    /* For each core: a reader that is too slow lets no more chunks pass between two gaps. */
    CHUNKS_WITHIN_OVERFLOW = 3,
    GAPS_TO_JUDGE = 3,
};

static void stretch_add(struct stretch *sum, const struct stretch *part)
{
    sum->seconds += part->seconds;
    sum->bytes += part->bytes;
    sum->samples += part->samples;
    sum->dropped += part->dropped;
    sum->chunks += part->chunks;
}

static void describe_run(struct flow *flow, const struct stream_index *index)
{
    const struct stream_run *run = vec_last(&index->runs);
    uint32_t sampled = 0;
    flow->has_heap = false;
    for (uint32_t i = 0; i < MIN(run->target.event_count, PERF_MAX_EVENT); i++) {
        const struct stream_event *event = stream_index_event(index, run, i);
        if (!event || !event->is_sampled)
            continue;
        flow->has_heap |= stream_event_is_heap(event);
        flow->is_timed = !sampled && event->type == PERF_EVENT_TYPE_TIMED;
        flow->period = sampled++ ? 0 : event->period;
    }
    flow->cores = MAX(run->target.cores, 1);
    const struct stream_context *context = &index->walker.core->context;
    flow->has_timeline = context->flags & BAREPERF_CONTEXT_TIMELINE;
    flow->has_slices =
        context->flags & BAREPERF_CONTEXT_SLICES && context->fields & BAREPERF_FIELD_STACK;
}

/* How far the newest chunk has moved its measurement's clock. */
static double take_seconds(struct flow *flow, const struct stream_index *index)
{
    if (flow->run_count != index->runs.count) {
        flow->run_count = index->runs.count;
        flow->run_seconds = 0;
        flow->last_dropped = 0;
        flow->present = (struct overflow){0};
    }
    const struct stream_run *run = vec_last(&index->runs);
    uint64_t rate = stream_run_target(index, run)->clock_rate;
    double before = flow->run_seconds;
    if (rate)
        flow->run_seconds = (double)(run->last_ticks - run->first_ticks) / (double)rate;
    return flow->run_seconds - before;
}

static void add_gap(struct flow *flow, const struct stretch *step, uint64_t dropped, size_t cores)
{
    struct overflow *present = &flow->present;
    if (present->gaps &&
        (flow->is_polled || flow->since_gap.chunks <= CHUNKS_WITHIN_OVERFLOW * cores))
        stretch_add(&present->between, &flow->since_gap);
    else
        *present = (struct overflow){.first = *step};
    present->gaps++;
    present->dropped += dropped;
    flow->since_gap = (struct stretch){0};
    if (present->dropped >= flow->worst.dropped)
        flow->worst = *present;
}

void flow_add_chunk(struct flow *flow, const struct stream_index *index)
{
    const struct stream_tally *tally = &index->tally;
    const struct bareperf_chunk_header *header = &index->walker.core->header;
    uint64_t dropped = tally->dropped - flow->dropped;
    uint64_t dropped_other = tally->dropped_other - flow->dropped_other;
    struct stretch step = {.bytes = header->length + BAREPERF_CHUNK_CRC_SIZE,
                           .samples = (double)(tally->samples - flow->samples),
                           .chunks = 1};
    bool follows_damage = tally->missing_samples != flow->missing_samples;
    flow->framed_bytes += step.bytes;
    flow->samples = tally->samples;
    flow->dropped = tally->dropped;
    flow->dropped_other = tally->dropped_other;
    flow->missing_samples = tally->missing_samples;
    flow->longest_gap = MAX(flow->longest_gap, follows_damage ? 0 : dropped);
    if (!index->runs.count)
        return;
    if (header->length == CHUNK_HEADER_SIZE) {
        flow->refusals += dropped && !(header->flags & BAREPERF_CHUNK_STOPPED);
        return;
    }
    describe_run(flow, index);
    step.seconds = take_seconds(flow, index);
    /* A chunk reports what was dropped after it, so that time passes with the next one. */
    step.dropped = (double)flow->last_dropped;
    flow->last_dropped = dropped;
    /* The missing chunks took time too, but their bytes are unknown. */
    if (!follows_damage) {
        stretch_add(&flow->all, &step);
        stretch_add(&flow->since_gap, &step);
    }
    if (dropped || dropped_other)
        add_gap(flow, &step, dropped + dropped_other, index->walker.position.cores.count);
}

struct flow_rates flow_rates(const struct flow *flow)
{
    const struct stretch *all = &flow->all;
    const struct stretch *full = &flow->worst.between;
    bool stayed_full = flow->worst.gaps >= GAPS_TO_JUDGE;
    /* A sender that is behind is sampled more, and its stack may be larger than the others. */
    struct flow_rates rates = {
        .sample_size = MAX(stretch_sample_size(all), stayed_full ? stretch_sample_size(full) : 0)};
    if (rates.sample_size > 0)
        rates.needed = stretch_sample_rate(all) * rates.sample_size;
    else if (all->seconds > 0 && !flow->dropped_other)
        rates.needed = all->bytes / all->seconds;
    if (stayed_full && full->seconds > 0)
        rates.carried = full->bytes / full->seconds;
    return rates;
}

enum loss_cause flow_loss_cause(const struct flow *flow)
{
    if (flow->missing_samples > flow->dropped)
        return LOSS_BY_DAMAGE;
    struct flow_rates rates = flow_rates(flow);
    if (rates.carried > 0 && rates.needed > rates.carried)
        return LOSS_BY_OVERLOAD;
    return flow->dropped ? LOSS_BY_FULL_BUFFER : LOSS_UNEXPLAINED;
}

static void see_chunk(struct chunk_observer *observer, const struct stream_index *index)
{
    flow_add_chunk((struct flow *)observer, index);
}

void flow_follow(struct flow *flow, struct live_stream *stream, bool is_polled)
{
    *flow = (struct flow){.observer.seen = see_chunk, .is_polled = is_polled};
    live_stream_observe(stream, &flow->observer);
}
