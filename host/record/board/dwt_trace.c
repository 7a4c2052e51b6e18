#include "record/board/dwt_trace.h"

#include "base/notice.h"

#include <inttypes.h>

/* The trace shows no tasks. Without this one, handlers would seem to take all of the CPU. */
static const char THREAD_MODE[] = "thread mode";

static void begin_writing(struct dwt_trace *trace)
{
    struct stream_description *description = &trace->description;
    description->observer = BAREPERF_OBSERVER_SWO;
    description->arch = ARCH_CORTEX_M;
    description->cores = 1;
    description->clock_rate = trace->has_timestamps ? description->clock_rate : 0;
    description->has_timeline = description->clock_rate != 0;
    trace->writer = stream_writer_new(description);
}

/* Handlers that are open may have ended unseen. Holes with nothing between them are one. */
static void write_hole(struct dwt_trace *trace)
{
    if (trace->is_following)
        stream_writer_add_losses(trace->writer, 0, 0, 1);
    trace->is_following = false;
}

static void write_sample(struct dwt_trace *trace, const struct itm_packet *packet)
{
    bool is_asleep = packet->kind == ITM_SLEEP;
    bool is_in_handler = trace->exception != ITM_THREAD_MODE && !is_asleep;
    trace->samples++;
    stream_writer_add_sample(trace->writer,
                             &(struct observed_sample){
                                 .time = trace->time,
                                 .pc = packet->value,
                                 .lacks_pc = is_asleep,
                                 .is_asleep = is_asleep,
                                 .task_name = trace->is_following ? THREAD_MODE : NULL,
                                 .irq = is_in_handler ? trace->exception + 1 : 0,
                             });
}

/* Whether a handler's entry and exit share the timestamp, which leaves its length unknown. */
static bool has_twin(const struct dwt_trace *trace, size_t index)
{
    const struct itm_packet *edge = &trace->undated[index];
    bool is_entry = edge->kind == ITM_ENTER;
    size_t step = is_entry ? 1 : SIZE_MAX;
    for (size_t i = index + step; i < trace->undated_count; i += step) {
        const struct itm_packet *other = &trace->undated[i];
        if (other->kind == (is_entry ? ITM_EXIT : ITM_ENTER) && other->value == edge->value)
            return true;
    }
    return false;
}

static void write_edge(struct dwt_trace *trace, size_t index, const struct itm_packet *timestamp)
{
    const struct itm_packet *edge = &trace->undated[index];
    bool is_entry = edge->kind == ITM_ENTER;
    trace->entries += is_entry;
    if (!timestamp || !trace->description.has_timeline) {
        write_hole(trace);
    } else if (has_twin(trace, index)) {
        trace->unmeasured_entries += is_entry;
    } else {
        trace->edges++;
        trace->delayed_edges += timestamp->is_delayed;
        if (!trace->is_following)
            stream_writer_add_switch(trace->writer, 0, trace->time, 0, THREAD_MODE);
        trace->is_following = true;
        stream_writer_add_handler(trace->writer, 0, trace->time, edge->value, !is_entry);
    }
}

/* `timestamp` is NULL if none came for them. */
static void write_undated(struct dwt_trace *trace, const struct itm_packet *timestamp)
{
    if (!trace->writer && trace->undated_count)
        begin_writing(trace);
    for (size_t i = 0; i < trace->undated_count; i++) {
        const struct itm_packet *packet = &trace->undated[i];
        if (packet->kind == ITM_PC || packet->kind == ITM_SLEEP)
            write_sample(trace, packet);
        else if (packet->kind == ITM_ENTER || packet->kind == ITM_EXIT)
            write_edge(trace, i, timestamp);
        /* An exit is followed by a return, or by the next entry, before anything runs. */
        if (packet->kind == ITM_ENTER || packet->kind == ITM_RETURN)
            trace->exception = packet->value;
        if (packet->kind != ITM_OVERFLOW && packet->kind != ITM_MALFORMED)
            continue;
        /* The ITM does not say how many packets it dropped, or of what kind. */
        trace->exception = ITM_THREAD_MODE;
        stream_writer_add_losses(trace->writer, 0, trace->samples != 0, 0);
        write_hole(trace);
    }
    trace->undated_count = 0;
}

void dwt_trace_add(struct dwt_trace *trace, const struct itm_packet *packet)
{
    if (packet->kind == ITM_TIMESTAMP) {
        trace->has_timestamps = true;
        trace->time += packet->value;
        write_undated(trace, packet);
        return;
    }
    if (packet->kind == ITM_STIMULUS || packet->kind == ITM_OTHER)
        return;
    trace->overflows += packet->kind == ITM_OVERFLOW;
    trace->damages += packet->kind == ITM_MALFORMED;
    trace->undated[trace->undated_count++] = *packet;
    /* The timestamp of what came before a loss may be among the lost. */
    bool is_loss = packet->kind == ITM_OVERFLOW || packet->kind == ITM_MALFORMED;
    if (trace->undated_count == MOST_UNDATED_PACKETS || (is_loss && trace->writer))
        write_undated(trace, NULL);
}

void dwt_trace_flush(struct dwt_trace *trace, struct out *out)
{
    if (trace->samples || trace->edges)
        stream_writer_flush(trace->writer, trace->time, out);
}

void dwt_trace_finish(struct dwt_trace *trace, struct out *out)
{
    write_undated(trace, NULL);
    if (trace->samples || trace->edges)
        stream_writer_finish(trace->writer, trace->time, out);
}

static void tell_of_times(const struct dwt_trace *trace, const char *name)
{
    if (trace->has_timestamps && !trace->description.clock_rate)
        notice_warning("%s: the recording has no times; give the timestamps' rate with --swo-clock "
                       "HZ, and enable them before the capture starts",
                       name);
    else if (!trace->has_timestamps && trace->entries)
        notice_note("%s: %" PRIu64 " exceptions came without timestamps, so their lengths are "
                    "unknown; set TSENA in ITM_TCR, and give --swo-clock HZ",
                    name, trace->entries);
    if (trace->unmeasured_entries)
        notice_warning("%s: %" PRIu64 " of %" PRIu64 " exceptions ended before the ITM could "
                       "stamp their entry, and are left out; a higher baud rate catches more",
                       name, trace->unmeasured_entries, trace->entries);
    if (trace->delayed_edges)
        notice_warning("%s: %" PRIu64 " of %" PRIu64 " entries and exits were stamped late, so "
                       "their handlers' lengths are inexact; use a higher baud rate, or fewer PC "
                       "samples",
                       name, trace->delayed_edges, trace->edges);
}

void dwt_trace_sum_up(const struct dwt_trace *trace, const char *name)
{
    if (trace->overflows)
        notice_warning("%s: the ITM overflowed %" PRIu64 " times, and lost one packet or more each "
                       "time; use a higher baud rate, fewer PC samples, or no exception trace",
                       name, trace->overflows);
    if (trace->damages)
        notice_warning("%s: the trace is damaged in %" PRIu64 " places, where packets are missing "
                       "or wrong; check the baud rate, and that the probe keeps up",
                       name, trace->damages);
    tell_of_times(trace, name);
}

void dwt_trace_free(struct dwt_trace *trace)
{
    stream_writer_free(trace->writer);
}
