#include "record/board/loss_causes.h"

#include "bareperf_options.h"
#include "record/board/dialogue.h"
#include "record/board/link.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* Enough that the metadata of the first chunk does not pass for the size of samples. */
    CHUNKS_TO_JUDGE = 4
};

/*
 * Samples that lie further apart share less, and so are larger. An advised rate therefore takes
 * only part of the link, and counts on samples of at least these sizes.
 */
#define ADVISED_SHARE 0.6
#define LEAST_SLICE_BYTES 40
#define LEAST_CHAIN_BYTES 14

/* A sender that gets this much out of a link is held back by the link. */
#define SATURATED_SHARE 0.7
#define BURST_FACTOR 2
/* Advice that was given stands unless it is short by more than this, which its margin covers. */
#define REVISION_FACTOR 1.15

/* In bytes a second on the link, with its framing and its log lines. 0 is unknown. */
struct rates {
    double needed, stated;
    double carried; /* while the buffer was full */
    double sample_size;
};

static struct rates rates_of(const struct loss_evidence *evidence)
{
    struct flow_rates unframed = flow_rates(evidence->flow);
    struct rates rates = {
        .needed = unframed.needed * evidence->framing,
        .stated = (double)evidence->baud / BITS_PER_SERIAL_BYTE,
        .carried = unframed.carried * evidence->framing,
        .sample_size = unframed.sample_size * evidence->framing,
    };
    if (evidence->has_outrun_baud && rates.needed > rates.stated)
        rates.stated = 0;
    return rates;
}

/* To two digits, since these are estimates. */
static double rounded(double value, double (*direction)(double))
{
    double unit = pow(10, MAX(floor(log10(MAX(value, 1))) - 1, 0));
    return MAX(direction(value / unit) * unit, 1);
}

/* What the samples may need at this rate once the sender no longer fills the profile. */
static double relieved_need(const struct flow *flow, struct rates rates)
{
    double least_size = flow->has_slices ? LEAST_SLICE_BYTES : LEAST_CHAIN_BYTES;
    return rates.needed * (rates.sample_size > 0 ? MAX(least_size / rates.sample_size, 1) : 1);
}

/* For a flow with no one period, it is a factor for all of them. */
static double fitting_period(const struct flow *flow, double needed, double available)
{
    /* A busy processor takes fewer samples than its timer's period asks for. */
    double taken = stretch_sample_rate(&flow->all);
    double period = !flow->period                 ? 1
                    : flow->is_timed && taken > 0 ? 1e6 * flow->cores / taken
                                                  : (double)flow->period;
    return period * needed / (available * ADVISED_SHARE);
}

/* 0 if no common rate would do. */
static uint32_t fitting_baud(double needed)
{
    static const uint32_t common[] = {19200,  38400,  57600,   115200, 230400,
                                      460800, 921600, 2000000, 3000000};
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        if (common[i] * ADVISED_SHARE >= needed * BITS_PER_SERIAL_BYTE)
            return common[i];
    }
    return 0;
}

static void write_advice(const struct loss_evidence *evidence, struct rate_advice advice,
                         struct out *text)
{
    const struct flow *flow = evidence->flow;
    const struct measure_options *options = evidence->options;
    if (flow->has_timeline)
        out_text(text, "record without the timeline, or for no longer than the buffer lasts");
    else if (flow->has_heap)
        out_text(text, "no period thins out the heap's records, so record for no longer than the "
                       "buffer lasts");
    else if (!flow->period)
        out_format(text, "periods %.0f times as long should fit", rounded(advice.period, ceil));
    else if (options && flow->is_timed && !options->period && advice.period <= 1e6)
        out_format(text, "-F %.0f should fit", rounded(1e6 / advice.period, floor));
    else if (options)
        out_format(text, "-p %.0f should fit", rounded(advice.period, ceil));
    else
        out_format(text, "a period of %.0f%s should fit", rounded(advice.period, ceil),
                   flow->is_timed ? " microseconds" : "");
    if (advice.baud)
        out_format(text, ", or set both ends to %u baud", advice.baud);
}

/*
 * A sender that is behind fills the profile with its own stack, which repeats and so takes few
 * bytes. A lower need later on is therefore no reason to take back earlier advice.
 */
static void advise(const struct loss_evidence *evidence, struct rate_advice advice,
                   struct rate_advice *given, struct out *text)
{
    bool period_stands = advice.period <= given->period * REVISION_FACTOR;
    bool baud_stands = advice.baud && advice.baud <= given->baud;
    bool replaces = given->needed > 0 && (!period_stands || (given->baud && !baud_stands));
    out_text(text, replaces ? "; in place of the earlier advice, " : "; ");
    given->needed = advice.needed;
    given->period = period_stands ? given->period : advice.period;
    given->baud = baud_stands ? given->baud : advice.baud;
    write_advice(evidence, *given, text);
}

/* The stream needs more than can be sent. False if the rates do not show that. */
static bool explain_rate(const struct loss_evidence *evidence, struct rates rates,
                         struct rate_advice *given, struct out *text)
{
    bool exceeds_link = rates.stated > 0 && rates.needed > rates.stated;
    if (!exceeds_link && !(rates.carried > 0 && rates.needed > rates.carried))
        return false;
    bool is_sender_slow = rates.carried > 0 && rates.carried < rates.stated * SATURATED_SHARE;
    double available = rates.carried > 0 ? rates.carried : rates.stated;
    if (rates.stated > 0 && (exceeds_link || !is_sender_slow))
        out_text(text, "the link is too slow: ");
    else if (is_sender_slow)
        out_text(text, "the firmware sends too slowly, as when other tasks starve its sender: ");
    double needed = rounded(rates.needed, ceil);
    out_format(text, "the recording needs about %.0f bytes a second", needed);
    if (given->needed > 0 && given->needed != needed)
        out_format(text, " over its whole length (%.0f at first)", given->needed);
    out_text(text, ", and ");
    if (rates.stated > 0)
        out_format(text, "%" PRIu64 " baud carries %.0f", evidence->baud, rates.stated);
    if (is_sender_slow)
        out_format(text, ", but the firmware sent only %.0f", rounded(available, round));
    else if (rates.stated <= 0)
        out_format(text, "%s carried %.0f",
                   evidence->flow->is_polled ? "the debugger"
                                             : "the link, or the firmware's sending,",
                   rounded(available, floor));
    double relieved = relieved_need(evidence->flow, rates);
    struct rate_advice advice = {
        .needed = needed,
        .period = fitting_period(evidence->flow, relieved, available),
        .baud = rates.stated > 0 && !is_sender_slow ? fitting_baud(relieved) : 0,
    };
    advise(evidence, advice, given, text);
    return true;
}

static bool is_burst(const struct flow *flow)
{
    double mean = stretch_sample_rate(&flow->all);
    double peak =
        MAX(stretch_sample_rate(&flow->worst.first), stretch_sample_rate(&flow->worst.between));
    return !flow->is_timed && mean > 0 && peak > BURST_FACTOR * mean;
}

static void advise_buffer(const struct flow *flow, struct out *text)
{
    out_text(text, "enlarge the board's buffer");
    if (flow->all.samples > 0 && !flow->has_timeline)
        out_format(text, " by %.0f KB or more",
                   rounded((double)flow->worst.dropped * stretch_sample_size(&flow->all) /
                               SATURATED_SHARE / 1024,
                           ceil));
}

/* A gap shows that nothing left the buffer. Whose fault that is depends on the link. */
static void explain_pause(const struct flow *flow, struct rates rates, struct out *text)
{
    out_text(text, "nothing left the board's full buffer for ");
    if (flow->is_timed && flow->longest_gap)
        out_format(text, "%.0f ms", ceil((double)flow->longest_gap * (double)flow->period / 1000));
    else
        out_text(text, "a while");
    if (flow->is_polled)
        out_text(text, ", between two visits of the debugger; ");
    else if (rates.needed < rates.stated * SATURATED_SHARE)
        out_text(text, ", although the link is fast enough, so the firmware reads too seldom or "
                       "its reader is starved; read more often, or ");
    else
        out_text(text, ", so the firmware reads too seldom, its reader is starved, or the link is "
                       "slow or stalled; read more often, or ");
    advise_buffer(flow, text);
}

void loss_explain(const struct loss_evidence *evidence, struct rate_advice given, struct out *text)
{
    const struct flow *flow = evidence->flow;
    struct rates rates = rates_of(evidence);
    if (flow->refusals > 1) {
        out_text(text, "the board dropped them although its buffer had been emptied, as it does "
                       "with BAREPERF_KEEP_OLDEST once that has been full");
    } else if (explain_rate(evidence, rates, &given, text)) {
        return;
    } else if (is_burst(flow)) {
        out_text(text, "the buffer is too small for a burst of events; ");
        advise_buffer(flow, text);
    } else if (rates.needed > 0 || flow->is_polled) {
        explain_pause(flow, rates, text);
    } else {
        out_text(text, "the board's buffer was full, and the stream does not show why");
    }
}

void loss_explain_absence(const struct loss_evidence *evidence, struct out *text)
{
    struct rates rates = rates_of(evidence);
    if (rates.stated <= 0)
        out_text(text, "the link carries more than its baud rate says");
    else if (rates.needed > rates.stated)
        out_text(text, "the board's buffer held what the link could not carry, which it may not in "
                       "a longer recording");
    else
        out_format(text,
                   "later samples needed less, and the whole recording took %.0f%% of the link; "
                   "a polled UART takes as large a share of the CPU",
                   100 * rates.needed / rates.stated);
}

/* A short measurement may end before even the usual buffer is full. */
static bool fits_buffer(const struct loss_evidence *evidence, struct rates rates)
{
    double seconds = evidence->options ? dialogue_sleep_s(evidence->options) : 0;
    return seconds > 0 && !evidence->flow->worst.gaps &&
           (rates.needed - rates.stated) * seconds < BAREPERF_BUFFER_SIZE;
}

bool loss_foresee(const struct loss_evidence *evidence, struct rate_advice *given, struct out *text)
{
    const struct flow *flow = evidence->flow;
    struct rates rates = rates_of(evidence);
    if (flow->all.chunks < CHUNKS_TO_JUDGE || fits_buffer(evidence, rates))
        return false;
    return explain_rate(evidence, rates, given, text);
}
