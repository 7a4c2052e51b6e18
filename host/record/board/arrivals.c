#include "record/board/arrivals.h"

#include "bareperf_stream.h"
#include "base/notice.h"
#include "read/classic/reader.h"
#include "record/clock.h"

#include <inttypes.h>

enum {
    PATIENCE_MS = 5000,
    /* How much of a link's start is searched for the classic format. */
    CLASSIC_SEARCH_BYTES = 256 * 1024,
    /* To see whether a link keeps to its baud rate, and what may have waited in its driver. */
    OBSERVATION_MS = 500,
    DRIVER_BYTES = 4096,
};

void arrivals_begin(struct arrivals *arrivals, const struct link *link,
                    const struct measure_options *options)
{
    *arrivals = (struct arrivals){.stream = live_stream_new(link->name),
                                  .link = link,
                                  .options = options,
                                  .start_ms = record_clock_ms()};
    flow_follow(&arrivals->flow, arrivals->stream, link->type->is_polled);
}

void arrivals_free(struct arrivals *arrivals)
{
    live_stream_free(arrivals->stream);
    out_abandon(&arrivals->beginning);
}

static void look_for_classic_format(struct arrivals *arrivals, struct bytes bytes)
{
    struct out *beginning = &arrivals->beginning;
    if (!bytes.size || arrivals_have_recording(arrivals) || beginning->size >= CLASSIC_SEARCH_BYTES)
        return;
    out_bytes(beginning, bytes.data, bytes.size);
    arrivals->is_classic =
        classic_reader.recognises((struct bytes){(uint8_t *)beginning->data, beginning->size});
}

static bool has_outrun_baud(const struct arrivals *arrivals)
{
    const struct flow *flow = &arrivals->flow;
    double stated = (double)arrivals->link->baud / BITS_PER_SERIAL_BYTE * 1.05;
    double seconds = (double)(arrivals->last_chunk_ms - arrivals->first_chunk_ms) / 1000;
    double bytes = (double)(arrivals->totals.bytes - arrivals->bytes_at_first_chunk);
    /* An emulator may run fast, so a full buffer's rate, in the board's time, counts for more. */
    const struct stretch *full = &flow->worst.between;
    if (full->seconds > 0 && full->chunks >= 2)
        return full->bytes > stated * full->seconds;
    return bytes > stated * seconds + DRIVER_BYTES;
}

static struct loss_evidence evidence_of(const struct arrivals *arrivals)
{
    double framing = arrivals->chunk_bytes >= BAREPERF_CHUNK_MAX
                         ? arrivals->link_bytes / arrivals->chunk_bytes
                         : (double)arrivals->totals.bytes / MAX(arrivals->flow.framed_bytes, 1);
    return (struct loss_evidence){&arrivals->flow, arrivals->link->baud, has_outrun_baud(arrivals),
                                  MAX(framing, 1), arrivals->options};
}

static void warn_of_rate(struct arrivals *arrivals)
{
    bool is_observed = arrivals->last_chunk_ms - arrivals->first_chunk_ms >= OBSERVATION_MS;
    if (arrivals->has_warned_of_rate || arrivals->totals.has_stopped ||
        arrivals->link->explains_losses || !(is_observed || arrivals->flow.worst.gaps))
        return;
    struct loss_evidence evidence = evidence_of(arrivals);
    struct out text = {0};
    arrivals->has_warned_of_rate = loss_foresee(&evidence, &arrivals->advice, &text);
    if (arrivals->has_warned_of_rate)
        notice_warning("%s: %s: %s", arrivals->link->name,
                       arrivals->flow.worst.gaps ? "samples are being lost"
                                                 : "samples will be lost if this rate lasts",
                       out_string(&text));
    out_abandon(&text);
}

void arrivals_add(struct arrivals *arrivals, struct bytes bytes, struct sink *sink)
{
    const char *name = arrivals->link->name;
    struct live_totals before = arrivals->totals;
    double framed_before = arrivals->flow.framed_bytes;
    live_stream_feed(arrivals->stream, bytes, sink);
    if (before.chunks && !before.has_stopped) {
        arrivals->link_bytes += (double)bytes.size;
        arrivals->chunk_bytes += arrivals->flow.framed_bytes - framed_before;
    }
    live_stream_recording(arrivals->stream)->loss_cause = flow_loss_cause(&arrivals->flow);
    arrivals->totals = live_stream_totals(arrivals->stream);
    const struct live_totals *totals = &arrivals->totals;
    look_for_classic_format(arrivals, bytes);
    if (totals->reboots > before.reboots)
        notice_warning("%s: the target has rebooted; recording goes on", name);
    /* Joining in the middle of a chunk is no fault of the link. */
    if (totals->samples && before.damaged < 2 && totals->damaged >= 2)
        notice_warning("%s: the link damages or drops chunks, whose samples are missing", name);
    if (totals->chunks == before.chunks)
        return;
    arrivals->last_chunk_ms = record_clock_ms();
    if (!before.chunks) {
        arrivals->first_chunk_ms = arrivals->last_chunk_ms;
        arrivals->bytes_at_first_chunk = totals->bytes;
    }
    warn_of_rate(arrivals);
}

const char *arrivals_advice(const struct arrivals *arrivals)
{
    const struct link_type *type = arrivals->link->type;
    if (arrivals->link->advice)
        return arrivals->link->advice;
    if (arrivals->totals.damaged)
        return "every chunk was damaged; a link that changes bytes needs text framing";
    return arrivals->totals.bytes ? type->noise_advice : type->silence_advice;
}

void arrivals_show_progress(struct arrivals *arrivals)
{
    const struct live_totals *totals = &arrivals->totals;
    uint64_t elapsed_ms = record_clock_ms() - arrivals->start_ms;
    if (!arrivals->options && !arrivals_have_recording(arrivals) && elapsed_ms > PATIENCE_MS &&
        !arrivals->has_told_of_silence) {
        arrivals->has_told_of_silence = true;
        notice_note("%s: still waiting: %s", arrivals->link->name, arrivals_advice(arrivals));
    }
    if (arrivals->is_classic)
        notice_status("%" PRIu64 " s: %" PRIu64 " bytes of the classic format; Ctrl-C stops",
                      elapsed_ms / 1000, totals->bytes);
    else
        notice_status("%" PRIu64 " s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64
                      " bytes; Ctrl-C stops",
                      elapsed_ms / 1000, totals->samples, totals->lost, totals->bytes);
}

static void explain_losses(const struct arrivals *arrivals)
{
    const struct flow *flow = &arrivals->flow;
    if (arrivals->totals.damaged)
        notice_warning("%s: damaged or missing chunks: %" PRIu64 ", which lost %" PRIu64
                       " samples between the board's buffer and here",
                       arrivals->link->name, arrivals->totals.damaged, flow->missing_samples);
    struct loss_evidence evidence = evidence_of(arrivals);
    struct out text = {0};
    if (flow->dropped || flow->dropped_other) {
        out_format(&text, "%" PRIu64 " samples", flow->dropped);
        if (flow->dropped_other)
            out_format(&text, " and %" PRIu64 " other records", flow->dropped_other);
        out_text(&text, " were lost: ");
        loss_explain(&evidence, arrivals->advice, &text);
        notice_warning("%s", out_string(&text));
    } else if (arrivals->has_warned_of_rate) {
        loss_explain_absence(&evidence, &text);
        notice_note("the board has reported no loss after all: %s", out_string(&text));
    }
    out_abandon(&text);
}

void arrivals_sum_up(const struct arrivals *arrivals, const struct dialogue *dialogue,
                     const char *file_name)
{
    struct live_totals totals = arrivals->totals;
    console_totals_warn(&dialogue->totals, arrivals->link->name);
    if (arrivals->is_classic) {
        /* That format counts nothing itself. */
        totals.samples = dialogue->totals.samples;
        totals.lost = dialogue->totals.lost;
        if (dialogue->loss_note)
            notice_warning("the board says: %s", dialogue->loss_note);
    } else if (!arrivals->link->explains_losses) {
        explain_losses(arrivals);
    }
    if (totals.lacks_description)
        notice_warning("%s: the firmware did not describe its measurement, so events, tasks and "
                       "callers are unknown; it does so every 16 chunks, so record for longer, or "
                       "from the measurement's start",
                       arrivals->link->name);
    if (!file_name)
        return;
    if (arrivals->is_classic && !dialogue->totals.bytes_sent)
        notice_note("wrote %" PRIu64 " bytes in the classic format to %s", totals.bytes, file_name);
    else
        notice_note("wrote %" PRIu64 " samples to %s, with %" PRIu64 " lost", totals.samples,
                    file_name, totals.lost);
}
